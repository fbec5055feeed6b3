#include "server/engine/follower.h"

#include <cstring>

#include "base/status.h"
#include "server/runtime/log.h"
#include "server/store/metadata.h"

namespace nearbound {
namespace {

constexpr std::chrono::seconds kPauseBeforeSaving{1};
constexpr std::chrono::minutes kLongestUnsaved{5};

absl::Status Collect(const store::ItemRow& row, size_t dimension,
                     Changes& changes) {
  if (row.deleted()) {
    changes.deleted.emplace_back(row.id);
    return absl::OkStatus();
  }
  if (row.vector.size() != dimension * sizeof(float)) {
    return Error(absl::StatusCode::kDataLoss,
                 "the stored vector of item \"%s\" is damaged", row.id);
  }
  changes.ids.emplace_back(row.id);
  changes.vectors.resize(changes.vectors.size() + dimension);
  std::memcpy(&*(changes.vectors.end() - dimension), row.vector.data(),
              row.vector.size());
  ASSIGN_OR_RETURN(changes.metadata.emplace_back(),
                   DecodeMetadata(row.metadata));
  return absl::OkStatus();
}

}  // namespace

Follower::Follower(Runtime& runtime, const store::Head& head,
                   const HashedModel& model)
    : runtime_(runtime),
      name_(head.name),
      graph_key_{head.uid, model.hash},
      memory_(runtime.memory.Hold()),
      index_(model.model),
      cursor_(head) {}

absl::Status Follower::CatchUp(const Workers& workers, MetadataCache* cache) {
  Changes changes;
  do {
    RETURN_IF_ERROR(workers.Check());
    changes.ids.clear();
    changes.vectors.clear();
    changes.metadata.clear();
    changes.deleted.clear();
    store::ItemCursor next = cursor_;
    absl::Status decoded;
    RETURN_IF_ERROR(runtime_.store.Read([&](store::Connection& db) {
      return next.Next(db, [&](const store::ItemRow& row) {
        decoded.Update(Collect(row, cursor_.head().dimension, changes));
        return true;
      });
    }));
    RETURN_IF_ERROR(decoded);

    if (const size_t rows = changes.ids.size() + changes.deleted.size()) {
      RETURN_IF_ERROR(
          CatchExceptions([&] { return index_.Apply(changes, workers); }));
      if (cache != nullptr) {
        cache->Forget(changes.ids);
        cache->Forget(changes.deleted);
      }
      const auto snapshot = index_.Pin();
      memory_.Resize(Index::EstimateMemory(
          snapshot->stats().items, snapshot->model().output_dimension()));
      unsaved_rows_ += rows;
      last_change_ = Clock::now();
    }
    cursor_ = std::move(next);
  } while (!cursor_.whole());
  return absl::OkStatus();
}

absl::Status Follower::StartGraph(const Snapshot* other,
                                  const Workers& workers) {
  const absl::StatusOr<std::string> saved = runtime_.graphs->Load(graph_key_);
  if (!saved.ok() || !saved->empty()) {
    const absl::Status adopted =
        saved.ok() ? index_.AdoptGraph(*saved, workers) : saved.status();
    if (adopted.ok()) {
      unsaved_rows_ = index_.Pin()->stats().unindexed_items;
      Log(Level::kInfo, "adopted a saved graph", {{"collection", name_}});
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(workers.Check());
    Log(Level::kWarning, "the saved graph is unusable and will be rebuilt",
        {{"collection", name_}, {"error", adopted}});
  }
  return other != nullptr ? index_.Relink(*other, workers) : absl::OkStatus();
}

absl::Status Follower::Maintain(const Workers& workers) {
  return CatchExceptions([&] { return index_.Maintain(workers); });
}

absl::Status Follower::MaintainUntilIdle(const Workers& workers) {
  while (NeedsMaintenance()) RETURN_IF_ERROR(Maintain(workers));
  return absl::OkStatus();
}

bool Follower::GraphIsWorthSaving() const {
  const Clock::time_point now = Clock::now();
  return unsaved_rows_ > index_.Pin()->stats().items / 10 &&
         (now - last_save_ > kLongestUnsaved ||
          (now - last_change_.load() > kPauseBeforeSaving &&
           !NeedsMaintenance()));
}

void Follower::SaveGraph() {
  const auto snapshot = index_.Pin();
  if (unsaved_rows_ <= snapshot->stats().items / 100) return;
  unsaved_rows_ = snapshot->stats().unindexed_items;
  last_save_ = Clock::now();
  const std::string graph = snapshot->SaveGraph();
  if (graph.empty()) return;
  if (const absl::Status saved = runtime_.graphs->Save(graph_key_, graph);
      saved.ok()) {
    Log(Level::kInfo, "saved the graph",
        {{"collection", name_}, {"bytes", graph.size()}});
  } else {
    Log(Level::kWarning, "cannot save the graph",
        {{"collection", name_}, {"error", saved}});
  }
}

}  // namespace nearbound
