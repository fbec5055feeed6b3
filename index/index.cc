#include "index/index.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include "base/status.h"
#include "index/graph_build.h"
#include "index/saved_graph.h"
#include "index/state_snapshot.h"

namespace nearbound {
namespace {

// Gives the rows of the tail from `first` on their codes.
void EncodeTail(const State& state, Row first) {
  if (!state.graph) return;
  state.tail_codes->Reserve(state.tail_size());
  for (Row row = first; row < state.table.size(); ++row) {
    state.graph->space.codec().Encode(
        state.table.vector(row), (*state.tail_codes)[row - state.tail_begin()]);
  }
}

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

}  // namespace

class Index::Impl {
 public:
  explicit Impl(std::shared_ptr<const Model> model) {
    Table table(model->output_dimension());
    latest_ = std::make_shared<StateSnapshot>(
        State{std::move(model), std::move(table)});
  }

  std::shared_ptr<const StateSnapshot> Pin() const {
    const std::lock_guard lock(latest_mutex_);
    return latest_;
  }

  absl::Status Apply(const Changes& changes, const Workers& workers) {
    const std::shared_ptr<const Model> model = Pin()->state().model;
    const size_t d = model->input_dimension();
    const size_t h = model->output_dimension();
    RETURN_IF_ERROR(CheckShape(changes, d));
    std::vector<float> embedded(changes.ids.size() * h);
    RETURN_IF_ERROR(workers.ParallelFor(
        changes.ids.size(), 192, [&](size_t begin, size_t end, int) {
          model->Embed({&changes.vectors[begin * d], (end - begin) * d},
                       &embedded[begin * h]);
        }));

    const std::lock_guard lock(write_mutex_);
    State state = Pin()->state();
    const Row first = state.table.size();
    if (first + changes.ids.size() > kMaxRows) {
      return Error(absl::StatusCode::kResourceExhausted,
                   "a collection holds at most %d items; split it", kMaxRows);
    }
    state.table.Write(changes.ids, embedded, changes.metadata, changes.deleted);
    EncodeTail(state, first);
    Publish(std::move(state));
    return absl::OkStatus();
  }

  absl::Status Maintain(const Workers& workers) {
    const State state = Pin()->state();
    const Predecessor own{state.graph.get(), &state.table};
    if (state.NeedsCompaction()) {
      Table::Compaction compaction(state.table);
      std::optional<Graph> graph;
      // Half the usual size will do, so that a graph does not come and go.
      if (state.table.live_count() >= kMinGraphRows / (state.graph ? 2 : 1)) {
        ASSIGN_OR_RETURN(
            graph, BuildGraph(compaction.table(), state.model->distance(), own,
                              workers));
      }
      Install(std::move(graph), &compaction);
    } else if (state.NeedsRefit() || (!state.graph && state.NeedsLinking())) {
      return Build(state, own, workers);
    } else if (state.NeedsLinking()) {
      ASSIGN_OR_RETURN(Graph graph,
                       ExtendGraph(*state.graph, state.table, workers));
      Install(std::move(graph));
    }
    return absl::OkStatus();
  }

  absl::Status AdoptGraph(std::string_view bytes, const Workers& workers) {
    ASSIGN_OR_RETURN(const State state, StateWithoutGraph());
    if (bytes.empty()) return absl::OkStatus();
    ASSIGN_OR_RETURN(const SavedGraph saved, ReadGraph(bytes, *state.model));
    ASSIGN_OR_RETURN(
        std::optional<Graph> graph,
        RestoreGraph(saved, state.table, state.model->distance(), workers));
    Install(std::move(graph));
    return absl::OkStatus();
  }

  absl::Status Relink(const Snapshot& other, const Workers& workers) {
    ASSIGN_OR_RETURN(const State state, StateWithoutGraph());
    const auto* known = dynamic_cast<const StateSnapshot*>(&other);
    if (known == nullptr || !known->state().graph || !state.NeedsLinking()) {
      return absl::OkStatus();
    }
    return Build(state,
                 {known->state().graph.get(), &known->state().table, false},
                 workers);
  }

 private:
  absl::StatusOr<State> StateWithoutGraph() const {
    State state = Pin()->state();
    if (state.graph) return FailedPrecondition("the index has a graph already");
    return state;
  }

  absl::Status Build(const State& state, const Predecessor& predecessor,
                     const Workers& workers) {
    ASSIGN_OR_RETURN(
        Graph graph,
        BuildGraph(state.table, state.model->distance(), predecessor, workers));
    Install(std::move(graph));
    return absl::OkStatus();
  }

  // Replaces the graph. Rows written while it was made become its tail.
  void Install(std::optional<Graph> graph,
               Table::Compaction* compaction = nullptr) {
    const std::lock_guard lock(write_mutex_);
    State state = Pin()->state();
    if (compaction != nullptr)
      state.table = std::move(*compaction).Finish(state.table);
    state.graph = nullptr;
    state.tail_codes = nullptr;
    if (graph) {
      state.tail_codes = std::make_shared<StableArray<uint8_t>>(
          graph->space.codec().code_size());
      state.graph = std::make_shared<Graph>(*std::move(graph));
      EncodeTail(state, state.tail_begin());
    }
    Publish(std::move(state));
  }

  // Needs write_mutex_. Nothing can fail once the table is committed.
  void Publish(State state) {
    auto snapshot = std::make_shared<StateSnapshot>(std::move(state));
    snapshot->Commit();
    std::shared_ptr<const StateSnapshot> previous;  // Freed outside the lock.
    const std::lock_guard lock(latest_mutex_);
    previous = std::exchange(latest_, std::move(snapshot));
  }

  std::mutex write_mutex_;  // Held from reading latest_ to replacing it.
  mutable std::mutex latest_mutex_;
  std::shared_ptr<const StateSnapshot> latest_;
};

Index::Index(std::shared_ptr<const Model> model)
    : impl_(std::make_unique<Impl>(std::move(model))) {}

Index::~Index() = default;

size_t Index::EstimateMemory(size_t items, size_t output_dimension) {
  // The vector; its code, twice while nodes are reordered; its links, twice
  // while Faiss has them; its id and the tables that lead to it.
  constexpr size_t kBookkeeping = 160;
  return items * (output_dimension * sizeof(float) +
                  2 * (output_dimension + kCodeAlignment / 2) +
                  2 * Links::kBaseDegree * sizeof(Node) + kBookkeeping);
}

std::shared_ptr<const Snapshot> Index::Pin() const { return impl_->Pin(); }

absl::Status Index::Apply(const Changes& changes, const Workers& workers) {
  return CatchExceptions([&] { return impl_->Apply(changes, workers); });
}

bool Index::NeedsMaintenance() const {
  const auto snapshot = impl_->Pin();
  const State& state = snapshot->state();
  return state.NeedsLinking() || state.NeedsCompaction() || state.NeedsRefit();
}

absl::Status Index::Maintain(const Workers& workers) {
  return CatchExceptions([&] { return impl_->Maintain(workers); });
}

absl::Status Index::AdoptGraph(std::string_view saved, const Workers& workers) {
  return CatchExceptions([&] { return impl_->AdoptGraph(saved, workers); });
}

absl::Status Index::Relink(const Snapshot& other, const Workers& workers) {
  return CatchExceptions([&] { return impl_->Relink(other, workers); });
}

}  // namespace nearbound
