#include "server/store/operations/items.h"

#include <algorithm>

#include "base/status.h"
#include "server/store/validation.h"

namespace nearbound::operations {

absl::Status UpsertItems(const Mutation& mutation, const store::Schema& schema,
                         std::span<const store::ItemRow> rows,
                         v1::UpsertItemsResponse& reply) {
  reply.set_upserted_count(rows.size());
  return mutation.WriteVersion(
      [&](store::Connection& db, store::Head& head) {
        return store::WriteItems(db, head, rows);
      },
      {.small = rows.size() <= kSmallWriteRows}, schema.uid);
}

absl::Status DeleteItems(const Mutation& mutation,
                         std::span<const std::string_view> ids,
                         bool allow_missing, const store::Head* chosen_at,
                         v1::DeleteItemsResponse& reply) {
  const auto remove = [&](store::Connection& db,
                          store::Head& head) -> absl::Status {
    std::vector<store::ItemRow> deletions;
    std::vector<bool> exists(ids.size());
    const auto choose = [&](size_t i, const store::ItemRow& row) {
      exists[i] = true;
      if (chosen_at == nullptr || row.version <= chosen_at->version) {
        deletions.push_back({ids[i]});
      }
    };
    RETURN_IF_ERROR(
        store::ReadItems(db, head.uid, ids, store::Vectors::kOmit, choose));
    for (size_t i = 0; i < ids.size() && !allow_missing; ++i) {
      if (!exists[i]) return NoSuchItem(head, ids[i], {"ids", i});
    }
    std::ranges::sort(deletions, {}, &store::ItemRow::id);
    deletions.erase(
        std::unique(deletions.begin(), deletions.end(),
                    [](const auto& a, const auto& b) { return a.id == b.id; }),
        deletions.end());
    reply.set_deleted_count(deletions.size());
    return store::WriteItems(db, head, deletions);
  };
  return mutation.WriteVersion(
      remove, {ids.size() <= kSmallWriteRows, store::Access::kDelete},
      chosen_at != nullptr ? chosen_at->uid : 0);
}

}  // namespace nearbound::operations
