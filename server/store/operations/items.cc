#include "server/store/operations/items.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "base/status.h"
#include "server/store/fields.h"

namespace nearbound::operations {

namespace {

// One batch, on its way into a collection whose fields are known only inside
// the transaction.
class Upsert {
 public:
  Upsert(const v1::UpsertItemsRequest& request, ItemBatch batch)
      : request_(request), batch_(std::move(batch)) {
    for (const v1::Item& item : request.items()) {
      uses_.Add(item.metadata(), ids_.size());
      ids_.push_back(item.id());
    }
  }

  // Returns how many items it replaced.
  absl::StatusOr<size_t> Apply(store::Connection& db, store::Head& head) {
    RETURN_IF_ERROR(AdmitVectorColumns(db, head, request_.vector_columns()));
    ASSIGN_OR_RETURN(Fields fields, uses_.Admit(*head.fields, [&](size_t i) {
      return PlaceOf(i).ToString();
    }));
    RETURN_IF_ERROR(store::SaveFields(db, head, std::move(fields)));
    for (size_t i = 0; uses_.converts() && i < ids_.size(); ++i) {
      *holder_.mutable_metadata() = request_.items(i).metadata();
      uses_.Convert(*holder_.mutable_metadata());
      RETURN_IF_ERROR(StoreHolder(i));
    }
    size_t replaced = 0;
    absl::Status kept;
    RETURN_IF_ERROR(store::ReadItems(db, head.uid, ids_, store::Vectors::kOmit,
                                     [&](size_t i, const store::ItemRow& old) {
                                       ++replaced;
                                       kept.Update(KeepFields(i, old));
                                     }));
    RETURN_IF_ERROR(kept);
    for (const std::string& name : request_.keep_fields()) {
      if (replaced > 0 && !head.fields->contains(name))
        return NoSuchField(*head.fields, name, "keep_fields");
    }
    RETURN_IF_ERROR(store::WriteItems(db, head, batch_.rows));
    return replaced;
  }

 private:
  Place PlaceOf(size_t i) const { return {"items", i, "", ids_[i]}; }

  absl::Status StoreHolder(size_t i) {
    batch_.rows[i].metadata = batch_.metadata[i] = holder_.SerializeAsString();
    return CheckMetadataSize(batch_.metadata[i], PlaceOf(i));
  }

  absl::Status KeepFields(size_t i, const store::ItemRow& old) {
    if (keep_.empty() || old.metadata.empty()) return absl::OkStatus();
    v1::Item former;
    RETURN_IF_ERROR(Decode(old.metadata, former));
    RETURN_IF_ERROR(Decode(batch_.metadata[i], holder_));
    for (const auto& field : former.metadata()) {
      if (keep_.contains(field.first))
        holder_.mutable_metadata()->insert(field);
    }
    return StoreHolder(i);
  }

  const v1::UpsertItemsRequest& request_;
  const absl::flat_hash_set<std::string_view> keep_{
      request_.keep_fields().begin(), request_.keep_fields().end()};
  ItemBatch batch_;
  std::vector<std::string_view> ids_;
  FieldUses uses_;
  v1::Item holder_;
};

}  // namespace

absl::Status UpsertItems(const Mutation& mutation, const store::Schema& schema,
                         const v1::UpsertItemsRequest& request, ItemBatch batch,
                         v1::UpsertItemsResponse& reply) {
  const size_t count = batch.rows.size();
  Upsert upsert(request, std::move(batch));
  return mutation.WriteVersion(
      [&](store::Connection& db, store::Head& head) -> absl::Status {
        ASSIGN_OR_RETURN(const size_t replaced, upsert.Apply(db, head));
        reply.set_upserted_count(count);
        reply.set_added_count(count - replaced);
        reply.set_replaced_count(replaced);
        return absl::OkStatus();
      },
      {.small = count <= kSmallWriteRows}, schema.uid);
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
