#include "server/engine/follower.h"

#include <cstring>

#include "base/status.h"
#include "index/checkpoint.h"
#include "index/rows/bytes.h"
#include "server/runtime/log.h"
#include "server/store/metadata.h"

namespace nearbound {
namespace {

// A checkpoint's note.
struct Position {
  int64_t model_hash;
  int64_t version;
  int64_t stamp;
};

// Rows on their way from the store to an index.
class Batch {
 public:
  Batch(MemoryBudget& memory, size_t dimension)
      : dimension_(dimension),
        most_bytes_(IndexEnvironment::MaxTailBytes(memory)),
        memory_(memory.Hold()) {}

  const absl::Status& status() const { return status_; }
  const Changes& changes() const { return changes_; }
  size_t size() const {
    return changes_.ids.size() + changes_.deleted.size() +
           changes_.updated.size();
  }

  // ResourceExhausted unless what it holds was there to be had for `purpose`.
  absl::Status CheckMemory(MemoryBudget::Purpose purpose) {
    const size_t bytes = memory_.bytes();
    memory_.Resize(0);
    return memory_.Grow(bytes, purpose, "reading the collection's items");
  }

  // Says whether there is room for more.
  bool Add(const store::ItemRow& row) {
    status_.Update(Collect(row));
    // The vector is held raw and embedded. A short tag grows most, as a string
    // among the fields and again as a key to sort.
    constexpr size_t kRowBytes = 160;
    constexpr size_t kMetadataGrowth = 32;
    memory_.Resize(memory_.bytes() + kRowBytes +
                   2 * (row.id.size() + row.vector.size()) +
                   kMetadataGrowth * row.metadata.size());
    return status_.ok() && memory_.bytes() < most_bytes_;
  }

 private:
  absl::Status Collect(const store::ItemRow& row) {
    if (row.deleted()) {
      changes_.deleted.emplace_back(row.id);
      return absl::OkStatus();
    }
    if (row.updated) {
      changes_.updated.emplace_back(row.id);
      ASSIGN_OR_RETURN(changes_.updated_metadata.emplace_back(),
                       DecodeMetadata(row.metadata));
      return absl::OkStatus();
    }
    if (row.vector.size() != dimension_ * sizeof(float)) {
      return Error(absl::StatusCode::kDataLoss,
                   "the stored vector of item \"%s\" is damaged", row.id);
    }
    changes_.ids.emplace_back(row.id);
    std::vector<float>& vectors = changes_.vectors;
    vectors.resize(vectors.size() + dimension_);
    std::memcpy(&vectors[vectors.size() - dimension_], row.vector.data(),
                row.vector.size());
    ASSIGN_OR_RETURN(changes_.metadata.emplace_back(),
                     DecodeMetadata(row.metadata));
    return absl::OkStatus();
  }

  size_t dimension_;
  size_t most_bytes_;
  MemoryBudget::Reservation memory_;
  Changes changes_;
  absl::Status status_;
};

}  // namespace

Follower::Follower(Runtime& runtime, const store::Head& head,
                   const HashedModel& model,
                   const IndexEnvironment& environment)
    : Follower(runtime, store::ItemCursor(head), model.hash,
               std::make_unique<Index>(model.model, environment), environment) {
}

Follower::Follower(Runtime& runtime, store::ItemCursor cursor,
                   int64_t model_hash, std::unique_ptr<Index> index,
                   IndexEnvironment environment)
    : runtime_(runtime),
      schema_(static_cast<const store::Schema&>(cursor.head())),
      model_hash_(model_hash),
      environment_(std::move(environment)),
      index_(std::move(index)),
      cursor_(std::move(cursor)) {}

absl::StatusOr<std::shared_ptr<Follower>> Follower::Resume(
    Runtime& runtime, const store::Schema& schema, const HashedModel& model,
    const IndexEnvironment& environment, const Workers& workers) {
  SegmentFolder& folder = *environment.folder;
  if (!folder.lasting()) return nullptr;
  const auto give_up = [&](const absl::Status& reason) {
    if (!reason.ok()) {
      Log(Level::kWarning,
          "the saved segments are unusable and will be rebuilt",
          {{"collection", schema.name}, {"reason", reason}});
    }
    folder.DropCheckpoint();
    folder.RemoveLeftovers();
    return nullptr;
  };

  const auto read = Checkpoint::Read(folder);
  if (!read.ok() || !read->has_value()) return give_up(read.status());
  const Checkpoint& checkpoint = **read;
  Position position{};
  std::string_view note = checkpoint.note;
  if (!Take(note, std::span(&position, 1)) ||
      position.model_hash != model.hash) {
    return give_up(absl::AbortedError("another model has become live"));
  }
  auto index = Index::Open(checkpoint, model.model, environment);

  if (!index.ok()) return give_up(index.status());
  folder.RemoveLeftovers();

  std::shared_ptr<Follower> follower(new Follower(
      runtime,
      store::ItemCursor::Resume(schema, position.version, position.stamp),
      model.hash, *std::move(index), environment));
  RETURN_IF_ERROR(
      follower->Reread(checkpoint.tail_ids, store::Vectors::kInclude, workers));
  RETURN_IF_ERROR(
      follower->Reread(checkpoint.updated_ids, store::Vectors::kOmit, workers));
  const absl::Status status =
      follower->CatchUp(workers, MemoryBudget::Purpose::kBackground);
  if (absl::IsAborted(status)) return give_up(status);
  RETURN_IF_ERROR(status);
  Log(Level::kInfo, "mapped the saved segments",
      {{"collection", schema.name}, {"segments", checkpoint.segments.size()}});
  return follower;
}

// The items may have changed since the checkpoint. Catching up covers that.
absl::Status Follower::Reread(std::span<const std::string> ids,
                              store::Vectors vectors, const Workers& workers) {
  const std::vector<std::string_view> views(ids.begin(), ids.end());
  for (std::span<const std::string_view> rest = views; !rest.empty();) {
    Batch batch(runtime_.memory, schema_.dimension);
    size_t read = rest.size();
    const absl::Status status =
        store::VisitItems(runtime_.store, schema_.uid, rest, vectors, workers,
                          [&](size_t i, store::ItemRow row) {
                            row.updated = vectors == store::Vectors::kOmit;
                            if (batch.Add(row)) return absl::OkStatus();
                            read = i + 1;
                            return absl::OutOfRangeError("the batch is full");
                          });
    if (!absl::IsOutOfRange(status)) RETURN_IF_ERROR(status);
    RETURN_IF_ERROR(batch.status());
    RETURN_IF_ERROR(index_->Apply(batch.changes(), workers));
    rest = rest.subspan(read);
  }
  return absl::OkStatus();
}

absl::Status Follower::WriteCheckpoint(const Whole& whole) const {
  if (!environment_.folder->lasting()) return absl::OkStatus();
  std::string note;
  Append(Position{model_hash_, whole.head.version, whole.head.stamp}, note);
  return Checkpoint::Write(*whole.snapshot, note, environment_);
}

std::optional<Follower::Whole> Follower::PinWhole() const {
  const MutexLock lock(mutex_);
  if (!whole_at_) return std::nullopt;
  return Whole{index_->Pin(), *whole_at_};
}

absl::Status Follower::CatchUp(const Workers& workers,
                               MemoryBudget::Purpose purpose,
                               RecentCache* cache) {
  const MutexLock reading(reading_);
  do {
    RETURN_IF_ERROR(workers.Check());
    Batch batch(runtime_.memory, schema_.dimension);
    store::ItemCursor next = cursor_;
    RETURN_IF_ERROR(runtime_.store.Read([&](store::Connection& db) {
      return next.Next(
          db, [&](const store::ItemRow& row) { return batch.Add(row); });
    }));
    RETURN_IF_ERROR(batch.status());
    const Changes& changes = batch.changes();
    // Deletions pass, as they are the cure.
    if (batch.size() > changes.deleted.size())
      RETURN_IF_ERROR(batch.CheckMemory(purpose));
    if (batch.size() > 0) {
      {
        const MutexLock lock(mutex_);
        whole_at_.reset();
      }
      RETURN_IF_ERROR(index_->Apply(changes, workers));
      if (cache != nullptr) {
        cache->Forget(changes.ids);
        cache->Forget(changes.deleted);
        cache->Forget(changes.updated);
      }
      changes_ += changes.ids.size() + changes.deleted.size();
    }
    cursor_ = std::move(next);
  } while (!cursor_.whole());
  const MutexLock lock(mutex_);
  whole_at_ = cursor_.head();
  return absl::OkStatus();
}

}  // namespace nearbound
