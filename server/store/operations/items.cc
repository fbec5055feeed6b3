#include "server/store/operations/items.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "base/status.h"
#include "server/store/fields.h"
#include "server/store/void_judgements.h"

namespace nearbound::operations {

absl::Status WriteRows(store::Connection& db, store::Head& head,
                       std::span<const store::ItemRow> rows, int64_t earlier) {
  RETURN_IF_ERROR(store::FollowItemChanges(db, head, rows));
  head.last_item_write = head.version;
  return store::WriteItems(db, head, rows, earlier);
}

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
    const size_t step = keep_.empty() ? ids_.size() : kItemsPerStep;
    for (size_t first = 0; first < ids_.size(); first += step)
      RETURN_IF_ERROR(
          Step(db, head, first, std::min(step, ids_.size() - first)));
    for (const std::string& name : request_.keep_fields()) {
      if (replaced_ > 0)
        RETURN_IF_ERROR(CheckField(*head.fields, name, "keep_fields"));
    }
    return replaced_;
  }

 private:
  absl::Status Step(store::Connection& db, store::Head& head, size_t first,
                    size_t count) {
    absl::Status kept;
    RETURN_IF_ERROR(store::ReadItems(
        db, head.uid, std::span(ids_).subspan(first, count),
        store::Vectors::kOmit, [&](size_t i, const store::ItemRow& old) {
          ++replaced_;
          kept.Update(KeepFields(first + i, old));
        }));
    RETURN_IF_ERROR(kept);
    RETURN_IF_ERROR(WriteRows(
        db, head, std::span(batch_.rows).subspan(first, count), first));
    for (size_t i = first; i < first + count; ++i)
      std::string().swap(batch_.metadata[i]);
    return absl::OkStatus();
  }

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
  size_t replaced_ = 0;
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
                         const v1::DeleteItemsRequest& request,
                         const Matched* matched,
                         v1::DeleteItemsResponse& reply) {
  std::vector<std::string_view> ids(request.ids().begin(), request.ids().end());
  if (matched != nullptr) ids.assign(matched->ids.begin(), matched->ids.end());
  const bool allow_missing = request.allow_missing() || matched != nullptr;
  const auto remove = [&](store::Connection& db,
                          store::Head& head) -> absl::Status {
    std::vector<store::ItemRow> deletions;
    std::vector<bool> exists(ids.size());
    absl::Status decoded;
    const auto choose = [&](size_t i, const store::ItemRow& row) {
      exists[i] = true;
      const absl::StatusOr<bool> wanted =
          matched == nullptr ? true : matched->Holds(row);
      decoded.Update(wanted.status());
      if (wanted.value_or(false)) deletions.push_back({ids[i]});
    };
    RETURN_IF_ERROR(
        store::ReadItems(db, head.uid, ids, store::Vectors::kOmit, choose));
    RETURN_IF_ERROR(decoded);
    for (size_t i = 0; i < ids.size() && !allow_missing; ++i) {
      if (!exists[i]) return NoSuchItem(head, ids[i], {"ids", i});
    }
    std::ranges::sort(deletions, {}, &store::ItemRow::id);
    deletions.erase(
        std::unique(deletions.begin(), deletions.end(),
                    [](const auto& a, const auto& b) { return a.id == b.id; }),
        deletions.end());
    reply.set_deleted_count(deletions.size());
    return WriteRows(db, head, deletions);
  };
  return mutation.WriteVersion(
      remove, {ids.size() <= kSmallWriteRows, store::Access::kDelete},
      matched != nullptr ? matched->at.uid : 0);
}

}  // namespace nearbound::operations
