#include "index/index.h"

#include <algorithm>

#include "base/mutex.h"
#include "base/status.h"
#include "index/checkpoint.h"
#include "index/graph/saved_graph.h"
#include "index/merge_policy.h"
#include "index/state_snapshot.h"

namespace nearbound {
namespace {

// An audit rests for this many times as long as it took.
constexpr int kRestWhileUnsettled = 4;
constexpr int kRestOnceSettled = 100;
// After sealing has failed, as on a full disk, writes go without for this long.
constexpr std::chrono::seconds kSealingPause{1};

absl::Status CheckShape(const Changes& changes, size_t dimension) {
  const size_t count = changes.ids.size();
  if (changes.vectors.size() == count * dimension &&
      (changes.metadata.empty() || changes.metadata.size() == count)) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "%d ids came with %d values and %d sets of metadata; each needs %d "
      "values",
      count, changes.vectors.size(), changes.metadata.size(), dimension);
}

absl::StatusOr<Vectors> Embed(const Model& model, const Changes& changes,
                              const Workers& workers) {
  const size_t d = model.input_dimension();
  const size_t h = model.output_dimension();
  RETURN_IF_ERROR(CheckShape(changes, d));
  Array<float> embedded(changes.ids.size() * h);
  RETURN_IF_ERROR(workers.ParallelFor(
      changes.ids.size(), 192, [&](size_t begin, size_t end, int) {
        model.Embed({&changes.vectors[begin * d], (end - begin) * d},
                    &embedded[begin * h]);
      }));
  return Vectors(h, std::move(embedded));
}

absl::StatusOr<Postings> Analyze(const Changes& changes,
                                 const IndexEnvironment& environment,
                                 const Workers& workers) {
  if (environment.text_field.empty() || changes.metadata.empty())
    return Postings();
  std::vector<std::vector<Term>> texts(changes.metadata.size());
  RETURN_IF_ERROR(
      workers.ParallelFor(texts.size(), 64, [&](size_t begin, size_t end, int) {
        for (size_t row = begin; row < end; ++row) {
          texts[row] =
              TermsOf(TextIn(changes.metadata[row], environment.text_field),
                      environment.language);
        }
      }));
  return Postings(texts);
}

State WithLanguage(State state, const IndexEnvironment& environment) {
  state.language = environment.language;
  return state;
}

// Kills the rows that the changed items had.
void KillOldRows(const Changes& changes, State& state) {
  for (Part& part : state.parts) {
    RowSet killed;
    for (const auto* ids : {&changes.ids, &changes.deleted}) {
      for (const std::string& id : *ids) {
        if (const Row row = part.Find(id); row != kAbsent) killed.add(row);
      }
    }
    part.Kill(killed, state.last_write);
  }
}

void PatchRows(const Changes& changes, MemoryBudget& memory, State& state) {
  for (Part& part : state.parts) {
    std::vector<std::pair<Row, const Metadata*>> found;
    for (size_t i = 0; i < changes.updated.size(); ++i) {
      if (const Row row = part.Find(changes.updated[i]); row != kAbsent)
        found.emplace_back(row, &changes.updated_metadata.at(i));
    }
    if (found.empty()) continue;
    std::ranges::sort(found);
    std::vector<Row> rows;
    std::vector<const Metadata*> metadata;
    for (const auto& [row, fields] : found) {
      rows.push_back(row);
      metadata.push_back(fields);
    }
    part.Update(
        std::make_shared<Patch>(std::move(rows), Columns(metadata), memory),
        memory, state.last_write);
  }
}

std::vector<MergeInput> InputsOf(const State& state, const MergePlan& plan) {
  std::vector<MergeInput> inputs;
  inputs.reserve(plan.parts.size());
  for (const size_t i : plan.parts) {
    const Part& part = state.parts[i];
    inputs.push_back({part.segment, part.LiveRows(), part.patches});
  }
  if (plan.halves) {
    // Every other row, as patches are priced as if spread evenly.
    const std::vector<Row> rows = RowsOf(inputs[0].rows);
    for (size_t i = 0; i < rows.size(); i += 2) inputs[0].rows.remove(rows[i]);
  }
  return inputs;
}

// The unlinked rows for one merge from `predecessor`: all of them if they fit
// `allowance`, and otherwise as many as fit of those that it knows.
absl::StatusOr<std::vector<MergeInput>> ChooseInputs(
    const State& state, const Predecessor& predecessor, size_t allowance,
    const Workers& workers) {
  size_t all_bytes = 0;
  for (const Part& part : state.parts) {
    if (!part.linked()) all_bytes += MergeBytes(*part.segment, part.live);
  }
  std::vector<MergeInput> inputs;
  size_t bytes = 0;
  size_t count = 0;
  for (const Part& part : state.parts) {
    if (part.linked()) continue;
    RETURN_IF_ERROR(workers.Check());
    const Segment& segment = *part.segment;
    RowSet rows = part.LiveRows();
    if (all_bytes > allowance) {
      for (const Row row : RowsOf(rows)) {
        if (predecessor.find(segment.ids[row], segment.vectors[row]) == kAbsent)
          rows.remove(row);
      }
    }
    if (rows.isEmpty()) continue;
    if ((bytes += MergeBytes(segment, rows.cardinality())) > allowance) break;
    count += rows.cardinality();
    inputs.push_back({part.segment, std::move(rows), part.patches});
  }
  if (count < kMinGraphRows) inputs.clear();
  return inputs;
}

}  // namespace

class Index::Impl {
 public:
  Impl(State state, IndexEnvironment environment)
      : environment_(std::move(environment)),
        model_(state.model),
        latest_(std::make_shared<StateSnapshot>(
            WithLanguage(std::move(state), environment_), *environment_.memory,
            sampler_)) {}

  std::shared_ptr<const StateSnapshot> Pin() const
      ABSL_LOCKS_EXCLUDED(latest_mutex_) {
    const MutexLock lock(latest_mutex_);
    return latest_;
  }

  absl::Status Apply(const Changes& changes, const Workers& workers) {
    ASSIGN_OR_RETURN(Vectors vectors, Embed(*model_, changes, workers));
    ASSIGN_OR_RETURN(Postings postings,
                     Analyze(changes, environment_, workers));
    const MutexLock lock(write_mutex_);
    State state = Pin()->state();
    state.last_write = Now();
    const SegmentBuilder builder = BuilderFor(state, workers);
    KillOldRows(changes, state);
    PatchRows(changes, *environment_.memory, state);
    if (!changes.ids.empty()) {
      ASSIGN_OR_RETURN(
          auto segment,
          builder.FromItems(changes.ids, std::move(vectors), changes.metadata,
                            std::move(postings)));
      state.parts.emplace_back(std::move(segment));
    }
    state.Tidy();
    if (const auto plan = PlanTailMerge(state, environment_);
        plan && state.last_write >= next_sealing_) {
      const std::vector<MergeInput> inputs = InputsOf(state, *plan);
      if (const auto merged = builder.Merge(inputs, plan->form); merged.ok()) {
        state.Install(inputs, *merged, *environment_.memory, state.last_write);
      } else {
        // The rows can wait in memory, and Maintain will report the cause.
        next_sealing_ = state.last_write + kSealingPause;
      }
    }
    Publish(std::move(state));
    return absl::OkStatus();
  }

  void Serve() { standby_ = false; }

  absl::Status Warm(const Workers& workers) const {
    while (const auto cold = FindCold(Pin()->state()))
      RETURN_IF_ERROR(cold->Warm(workers));
    return absl::OkStatus();
  }

  Clock::Duration SinceLastWrite() const {
    return Now() - Pin()->state().last_write;
  }

  bool NeedsMaintenance(Pace pace) const {
    const auto snapshot = Pin();
    return FindCold(snapshot->state()) != nullptr ||
           Plan(snapshot->state(), pace).has_value();
  }

  absl::Status Maintain(const Workers& workers, Pace pace) {
    if (FindCold(Pin()->state())) return Warm(workers);
    std::vector<MergeInput> inputs;
    SegmentForm form = SegmentForm::kTail;
    {
      const MutexLock lock(write_mutex_);
      State state = Pin()->state();
      const std::optional<MergePlan> plan = Plan(state, pace);
      if (!plan) return absl::OkStatus();
      inputs = InputsOf(state, *plan);
      form = plan->form;
      rewrite_first_ = !plan->clears_dead_rows;
      for (const size_t i : plan->parts) state.parts[i].merging = true;
      Publish(std::move(state));
    }
    // The first input is the largest that has a graph, if any has.
    const Segment& first = *inputs[0].segment;
    return MergeMarked(
        inputs, form,
        first.graph.linked() ? AsPredecessor(first, true) : Predecessor(),
        workers);
  }

  absl::Status AdoptGraph(std::string bytes, const Workers& workers) {
    // The links, and a hash table of about a fifth as much.
    ASSIGN_OR_RETURN(
        const MemoryBudget::Reservation memory,
        environment_.memory->Reserve(bytes.size() + bytes.size() / 4,
                                     MemoryBudget::Purpose::kBackground,
                                     "reading a saved graph"));
    ASSIGN_OR_RETURN(const SavedGraph saved, ReadGraph(bytes, *model_));
    std::string().swap(bytes);
    return LinkFrom(saved.AsPredecessor(), workers);
  }

  absl::Status Relink(const Snapshot& other, const Workers& workers) {
    for (const Part& part : StateSnapshot::StateOf(other).parts) {
      if (!part.linked()) break;
      RETURN_IF_ERROR(part.segment->Warm(workers));
      RETURN_IF_ERROR(LinkFrom(AsPredecessor(*part.segment, false), workers));
    }
    return absl::OkStatus();
  }

  bool NeedsAudit() const {
    return !sampler_->empty() && Now() >= next_audit_.load();
  }

  absl::Status AuditRecall(const Workers& workers) {
    const Clock::Time start = Now();
    State audited = Pin()->state();
    RETURN_IF_ERROR(
        audit_.Check(sampler_->Take(), audited, *environment_.memory, workers));
    next_audit_ =
        Now() + (Now() - start) * (audit_.unsettled() ? kRestWhileUnsettled
                                                      : kRestOnceSettled);
    const MutexLock lock(write_mutex_);
    State state = Pin()->state();
    state.effort_factor = audited.effort_factor;
    state.audited_recall = audited.audited_recall;
    Publish(std::move(state));
    return absl::OkStatus();
  }

 private:
  Clock::Time Now() const { return environment_.clock->Now(); }

  SegmentBuilder BuilderFor(const State& state, const Workers& workers) const {
    IndexEnvironment environment = environment_;
    environment.standby = standby_;
    // Items are admitted at a byte a coordinate, so only an index that is small
    // beside the limit may take four.
    const size_t vector_bytes =
        Pin()->stats().items * model_->output_dimension() * sizeof(float);
    return {*model_, std::move(environment), state.TailCodec(),
            vector_bytes <=
                IndexEnvironment::MaxMergeBytes(*environment_.memory) / 2,
            workers};
  }

  std::shared_ptr<const Segment> FindCold(const State& state) const {
    if (standby_) return nullptr;
    for (const Part& part : state.parts) {
      if (!part.segment->warm()) return part.segment;
    }
    return nullptr;
  }

  std::optional<MergePlan> Plan(const State& state, Pace pace) const {
    const Clock::Duration pause = pace == Pace::kThorough
                                      ? Clock::Duration::max()
                                      : Now() - state.last_write;
    // The two take turns, so that neither starves if the other fails or never
    // ends.
    const auto first = (rewrite_first_ ? PlanRewrite : PlanLinking)(
        state, environment_, pause);
    return first ? first
                 : (rewrite_first_ ? PlanLinking : PlanRewrite)(
                       state, environment_, pause);
  }

  absl::Status LinkFrom(const Predecessor& predecessor,
                        const Workers& workers) {
    ASSIGN_OR_RETURN(std::vector<MergeInput> inputs,
                     ChooseInputs(Pin()->state(), predecessor,
                                  MergeAllowance(environment_), workers));
    {
      const MutexLock lock(write_mutex_);
      State state = Pin()->state();
      // A write may meanwhile have moved the rows of the tail.
      std::erase_if(inputs, [&](const MergeInput& input) {
        const auto part =
            std::ranges::find(state.parts, input.segment, &Part::segment);
        if (part == state.parts.end()) return true;
        part->merging = true;
        return false;
      });
      if (inputs.empty()) return absl::OkStatus();
      Publish(std::move(state));
    }
    return MergeMarked(inputs, SegmentForm::kLinked, predecessor, workers);
  }

  // Merges parts that are marked as merging, while writes go on.
  absl::Status MergeMarked(std::span<const MergeInput> inputs, SegmentForm form,
                           const Predecessor& predecessor,
                           const Workers& workers) {
    const Clock::Time start = Now();
    Merged merged;
    absl::Status status = CatchExceptions([&]() -> absl::Status {
      const SegmentBuilder builder = BuilderFor(Pin()->state(), workers);
      ASSIGN_OR_RETURN(merged, builder.Merge(inputs, form, predecessor));
      return absl::OkStatus();
    });
    const MutexLock lock(write_mutex_);
    State state = Pin()->state();
    if (status.ok()) {
      state.Install(inputs, merged, *environment_.memory, start);
      // The last check was of another graph.
      if (2 * merged.segment->size() > Pin()->stats().items)
        next_audit_ = start;
    }
    for (Part& part : state.parts) part.merging = false;
    state.Tidy();
    Publish(std::move(state));
    return status;
  }

  void Publish(State state) ABSL_EXCLUSIVE_LOCKS_REQUIRED(write_mutex_) {
    std::shared_ptr<const StateSnapshot> snapshot =
        std::make_shared<StateSnapshot>(std::move(state), *environment_.memory,
                                        sampler_);
    // The one that it replaces is freed outside the lock.
    const MutexLock lock(latest_mutex_);
    latest_.swap(snapshot);
  }

  const IndexEnvironment environment_;
  const std::shared_ptr<const Model> model_;
  const std::shared_ptr<QuerySampler> sampler_ =
      std::make_shared<QuerySampler>();

  std::atomic<bool> standby_ = environment_.standby;
  std::atomic<bool> rewrite_first_ = true;

  // The auditing thread's.
  RecallAudit audit_;
  std::atomic<Clock::Time> next_audit_ = Clock::Time();

  // Held from reading latest_ to replacing it.
  Mutex write_mutex_ ABSL_ACQUIRED_BEFORE(latest_mutex_);
  Clock::Time next_sealing_ ABSL_GUARDED_BY(write_mutex_);

  mutable Mutex latest_mutex_;
  std::shared_ptr<const StateSnapshot> latest_ ABSL_GUARDED_BY(latest_mutex_);
};

Index::Index(std::shared_ptr<const Model> model, IndexEnvironment environment)
    : Index(std::make_unique<Impl>(State{std::move(model)},
                                   std::move(environment))) {}

Index::Index(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Index::~Index() = default;

absl::StatusOr<std::unique_ptr<Index>> Index::Open(
    const Checkpoint& checkpoint, std::shared_ptr<const Model> model,
    IndexEnvironment environment) {
  ASSIGN_OR_RETURN(State state, checkpoint.Open(std::move(model), environment));
  return std::unique_ptr<Index>(new Index(
      std::make_unique<Impl>(std::move(state), std::move(environment))));
}

size_t Index::BytesFor(size_t output_dimension, std::string_view id,
                       const Metadata& metadata) {
  return LinkedRowBytes(output_dimension) + Ids::kBytesPerId + id.size() +
         Columns::BytesFor(metadata);
}

std::shared_ptr<const Snapshot> Index::Pin() const { return impl_->Pin(); }

absl::Status Index::Apply(const Changes& changes, const Workers& workers) {
  return CatchExceptions([&] { return impl_->Apply(changes, workers); });
}

void Index::Serve() { impl_->Serve(); }

absl::Status Index::Warm(const Workers& workers) {
  return CatchExceptions([&] { return impl_->Warm(workers); });
}

Clock::Duration Index::SinceLastWrite() const {
  return impl_->SinceLastWrite();
}

bool Index::NeedsMaintenance(Pace pace) const {
  return impl_->NeedsMaintenance(pace);
}

absl::Status Index::Maintain(const Workers& workers, Pace pace) {
  return CatchExceptions([&] { return impl_->Maintain(workers, pace); });
}

absl::Status Index::AdoptGraph(std::string saved, const Workers& workers) {
  return CatchExceptions(
      [&] { return impl_->AdoptGraph(std::move(saved), workers); });
}

absl::Status Index::Relink(const Snapshot& other, const Workers& workers) {
  return CatchExceptions([&] { return impl_->Relink(other, workers); });
}

bool Index::NeedsAudit() const { return impl_->NeedsAudit(); }

absl::Status Index::AuditRecall(const Workers& workers) {
  return CatchExceptions([&] { return impl_->AuditRecall(workers); });
}

}  // namespace nearbound
