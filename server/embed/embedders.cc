#include "server/embed/embedders.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "server/embed/endpoint.h"
#include "server/embed/letters.h"
#include "server/store/text.h"

namespace nearbound::embed {
namespace {

// Stored fingerprints depend on it.
constexpr char kProbe[] = "Seven red boats";
constexpr size_t kFingerprintSize = 64;
// Rounding a model's weights to 8 bits keeps it above this.
constexpr double kMinFingerprintCosine = 0.98;

constexpr size_t kFewQueries = 8;
constexpr size_t kMaxBatchBytes = 256 << 10;
// Beside its caller's own. While one reply is read, the others keep the
// endpoint busy.
constexpr int kFurtherRequests = 3;

bool HasFingerprint(std::span<const float> vector,
                    std::span<const float> fingerprint) {
  double product = 0;
  double ours = 0;
  double theirs = 0;
  for (size_t i = 0; i < std::min(vector.size(), fingerprint.size()); ++i) {
    product += double{vector[i]} * fingerprint[i];
    ours += double{fingerprint[i]} * fingerprint[i];
    theirs += double{vector[i]} * vector[i];
  }
  return product >= kMinFingerprintCosine * std::sqrt(ours * theirs);
}

std::string CacheKey(const store::Schema& schema, std::string_view text) {
  return absl::StrFormat("%x %s", schema.uid, text);
}

// An endpoint's own fault is none of this server's.
absl::StatusCode CodeOfEndpoint(const absl::Status& failure) {
  if (absl::IsInvalidArgument(failure))
    return absl::StatusCode::kFailedPrecondition;
  return absl::IsInternal(failure) ? absl::StatusCode::kUnavailable
                                   : failure.code();
}

void Fill(const Slot& slot, const std::vector<float>& vector) {
  CopyVector(VectorBytes(vector), *slot.vector);
}

}  // namespace

struct Embedders::Remote {
  explicit Remote(const EndpointSettings& settings) : endpoint(settings) {}

  Endpoint endpoint;
  // Apart, so that no import or batch of queries holds up a search.
  ThreadPool query_calls{8, Priority::kForeground, 256};
  ThreadPool batch_calls{4, Priority::kForeground, 64};
  ThreadPool item_calls{2, Priority::kForeground, 64};
  ThreadPool helpers{kFurtherRequests};
};

// The requests of one call to Embed.
class Embedders::Batches {
 public:
  Batches(Endpoint& endpoint, const store::Schema& schema, Kind kind,
          const Workers& workers)
      : endpoint_(endpoint),
        schema_(schema),
        prefix_(kind == Kind::kQuery ? schema.text->query_prefix
                                     : schema.text->passage_prefix),
        workers_(workers) {}

  absl::Status Run(std::span<const Slot> slots, ThreadPool& helpers) {
    std::vector<std::span<const Slot>> batches;
    while (!slots.empty()) {
      size_t count = 0;
      for (size_t bytes = 0;
           count < std::min(slots.size(), Endpoint::kMaxInputs - 1) &&
           bytes < kMaxBatchBytes;
           ++count)
        bytes += slots[count].text.size();
      batches.push_back(slots.first(count));
      slots = slots.subspan(count);
    }
    LastOutcome outcome;
    const Workers senders(&helpers, [&] { return outcome.Get(); });
    RETURN_IF_ERROR(
        senders.ParallelFor(batches.size(), 1, [&](size_t i, size_t, int) {
          if (const absl::Status status = Send(batches[i]); !status.ok())
            outcome.Set(status);
        }));
    return outcome.Get();
  }

 private:
  absl::StatusOr<Embeddings> Ask(std::span<const Slot> slots) {
    std::vector<std::string> inputs;
    for (const Slot& slot : slots)
      inputs.push_back(prefix_ + std::string(slot.text));
    inputs.emplace_back(kProbe);
    return endpoint_.Embed(inputs, workers_);
  }

  absl::Status Send(std::span<const Slot> slots) {
    absl::StatusOr<Embeddings> vectors = Ask(slots);
    if (vectors.ok()) return Accept(slots, *vectors);
    RETURN_IF_ERROR(workers_.Check());
    const absl::Status& failure = vectors.status();
    if (!absl::IsInvalidArgument(failure) && !absl::IsInternal(failure))
      return Blame(slots[0], failure.code(), failure.message());
    // Halving finds the text that it cannot take, or a size that it can.
    if (slots.size() > 1) {
      RETURN_IF_ERROR(Send(slots.first(slots.size() / 2)));
      return Send(slots.subspan(slots.size() / 2));
    }
    if (!Ask({}).ok())
      return Blame(slots[0], CodeOfEndpoint(failure), failure.message());
    vectors = Ask(slots);
    if (vectors.ok()) return Accept(slots, *vectors);
    return Blame(
        slots[0], absl::StatusCode::kInvalidArgument,
        absl::StrFormat("takes other texts, but not this one of %d bytes, "
                        "which may be too long. It %s",
                        slots[0].text.size(), vectors.status().message()));
  }

  absl::Status Accept(std::span<const Slot> slots, const Embeddings& vectors) {
    if (vectors.back().size() != schema_.dimension ||
        !HasFingerprint(vectors.back(), schema_.text->fingerprint)) {
      return Blame(slots[0], absl::StatusCode::kFailedPrecondition,
                   absl::StrFormat(
                       "now serves another model than the one that made the "
                       "vectors of collection \"%s\". Bring that one back, or "
                       "move to the new one with `nearbound collections copy`",
                       schema_.name));
    }
    for (size_t i = 0; i < slots.size(); ++i) {
      if (!CheckVector(schema_, vectors[i], slots[i].place).ok()) {
        return Blame(
            slots[i], absl::StatusCode::kFailedPrecondition,
            "gave a vector of the wrong length, of zeros or with a huge value");
      }
      // Their arena is thread-safe.
      Fill(slots[i], vectors[i]);
    }
    return absl::OkStatus();
  }

  absl::Status Blame(const Slot& slot, absl::StatusCode code,
                     absl::string_view cause) const {
    return Error(code, "%s could not be embedded: the embedder \"%s\" %s",
                 slot.place.ToString(), schema_.text->embedder, cause);
  }

  Endpoint& endpoint_;
  const store::Schema& schema_;
  const std::string& prefix_;
  const Workers& workers_;
};

Embedders::Embedders(Runtime& runtime,
                     const std::vector<EndpointSettings>& endpoints)
    : runtime_(runtime),
      timeout_(endpoints.empty() ? std::chrono::milliseconds()
                                 : endpoints[0].timeout) {
  for (const EndpointSettings& settings : endpoints)
    remotes_[settings.name] = std::make_unique<Remote>(settings);
}

Embedders::~Embedders() = default;

absl::StatusOr<Embedders::Remote*> Embedders::Find(const std::string& name) {
  if (const auto found = remotes_.find(name); found != remotes_.end())
    return found->second.get();
  std::vector<std::string> names = {kLetters};
  for (const auto& [known, remote] : remotes_) names.push_back(known);
  return FailedPrecondition(
      "this server has no embedder \"%.200s\", only %s. Its operator can add "
      "one with --embedder.",
      name, absl::StrJoin(names, ", "));
}

absl::StatusOr<size_t> Embedders::Probe(v1::TextSettings& text,
                                        const Workers& workers) {
  if (text.embedder() == kLetters) return kLettersDimension;
  ASSIGN_OR_RETURN(Remote* const remote, Find(text.embedder()));
  const std::string probe = kProbe;
  const absl::StatusOr<Embeddings> vectors =
      remote->endpoint.Embed({&probe, 1}, workers);
  RETURN_IF_ERROR(workers.Check());
  if (!vectors.ok()) {
    return Error(CodeOfEndpoint(vectors.status()), "the embedder \"%s\" %s",
                 text.embedder(), vectors.status().message());
  }
  const std::vector<float>& vector = vectors->front();
  if (vector.size() > kMaxDimension ||
      std::ranges::count(vector, 0) == vector.size()) {
    return FailedPrecondition(
        "the embedder \"%s\" gives vectors of %d values, but they must have "
        "from 1 to %d, and not only zeros",
        text.embedder(), vector.size(), kMaxDimension);
  }
  text.mutable_fingerprint()->Assign(
      vector.begin(),
      vector.begin() + std::min(vector.size(), kFingerprintSize));
  text.set_query_prefix(remote->endpoint.settings().query_prefix);
  text.set_passage_prefix(remote->endpoint.settings().passage_prefix);
  return vector.size();
}

ThreadPool* Embedders::PoolFor(const store::Schema& schema, Kind kind,
                               size_t texts) {
  const auto found = remotes_.find(schema.text->embedder);
  if (found == remotes_.end()) return nullptr;
  Remote& remote = *found->second;
  if (kind == Kind::kPassage) return &remote.item_calls;
  return texts > kFewQueries ? &remote.batch_calls : &remote.query_calls;
}

void Embedders::TakeFromCache(const store::Schema& schema,
                              std::vector<Slot>& slots) {
  if (schema.text->embedder == kLetters) return;
  std::erase_if(slots, [&](const Slot& slot) {
    const auto cached =
        runtime_.embedded_queries.Find(CacheKey(schema, slot.text));
    if (cached) CopyVector(*cached, *slot.vector);
    return cached.has_value();
  });
}

absl::Status Embedders::Embed(const store::Schema& schema, Kind kind,
                              std::span<const Slot> slots,
                              const Workers& workers) {
  if (slots.empty()) return absl::OkStatus();
  if (schema.text->embedder == kLetters) {
    return workers.ParallelFor(slots.size(), 32,
                               [&](size_t begin, size_t end, int) {
                                 for (size_t i = begin; i < end; ++i)
                                   Fill(slots[i], EmbedLetters(slots[i].text));
                               });
  }
  ASSIGN_OR_RETURN(Remote* const remote, Find(schema.text->embedder));
  std::vector<Slot> distinct;
  absl::flat_hash_map<std::string_view, const Slot*> firsts;
  for (const Slot& slot : slots) {
    if (firsts.try_emplace(slot.text, &slot).second) distinct.push_back(slot);
  }
  // A reply is held as text, and parsed.
  const size_t in_flight = std::min(
      distinct.size() + 1, (1 + kFurtherRequests) * Endpoint::kMaxInputs);
  ASSIGN_OR_RETURN(
      const MemoryBudget::Reservation memory,
      runtime_.memory.Reserve(
          in_flight * schema.dimension * 2 * Endpoint::kMaxBytesPerValue,
          MemoryBudget::Purpose::kCall, "embedding these texts"));
  RETURN_IF_ERROR(Batches(remote->endpoint, schema, kind, workers)
                      .Run(distinct, remote->helpers));
  for (const Slot& slot : slots) {
    if (const Slot* const first = firsts[slot.text]; first != &slot) {
      *slot.vector = *first->vector;
    } else if (kind == Kind::kQuery) {
      RecentCache& cache = runtime_.embedded_queries;
      cache.Insert(CacheKey(schema, slot.text), VectorBytes(*slot.vector),
                   cache.epoch());
    }
  }
  return absl::OkStatus();
}

absl::Status KeepUnchanged(store::Store& store, const store::Schema& schema,
                           std::vector<Slot>& slots, const Workers& workers) {
  std::vector<std::string_view> ids;
  ids.reserve(slots.size());
  for (const Slot& slot : slots) ids.push_back(slot.place.id);
  v1::Item stored;
  absl::Status read = store::VisitItems(
      store, schema.uid, ids, store::Vectors::kInclude, workers,
      [&](size_t i, const store::ItemRow& row) -> absl::Status {
        RETURN_IF_ERROR(Decode(row.metadata, stored));
        if (TextOf(schema, stored) == slots[i].text)
          CopyVector(row.vector, *slots[i].vector);
        return absl::OkStatus();
      });
  std::erase_if(slots, [](const Slot& slot) { return !slot.vector->empty(); });
  // Writing a damaged item again is its cure.
  return absl::IsDataLoss(read) ? absl::OkStatus() : read;
}

}  // namespace nearbound::embed
