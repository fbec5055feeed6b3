#include "server/store/operations/items.h"

#include <algorithm>

#include "server/calls/method.h"
#include "server/engine/admission.h"
#include "server/store/records.h"
#include "server/store/validation.h"

namespace nearbound {
namespace {

absl::Status UpsertItems(Context& context,
                         const v1::UpsertItemsRequest& request,
                         v1::UpsertItemsResponse& reply) {
  // `pinned` is null for a collection that cannot be loaded.
  const auto upsert = [&](const store::Schema& schema,
                          const Pinned* pinned) -> absl::Status {
    ASSIGN_OR_RETURN(const ItemBatch batch,
                     ItemBatch::Check(schema, request.items()));
    const operations::Mutation mutation = MutationOf(context, request, reply);
    absl::StatusOr<ItemRoom::Share> room = ItemRoom::Share();
    if (pinned != nullptr) {
      room = AdmitItems(context.runtime, pinned->collection->live, batch.rows,
                        context.workers);
    }
    if (!room.ok())
      return mutation.WasMade().value_or(false) ? absl::OkStatus()
                                                : room.status();
    return operations::UpsertItems(mutation, schema, batch.rows, reply);
  };
  const auto known = context.catalog.Pin(request.collection(), {});
  if (absl::IsDataLoss(known.status())) {
    // Writing a damaged item again is its cure.
    ASSIGN_OR_RETURN(
        const store::Head head,
        context.runtime.store.Get(store::FindCollection, request.collection()));
    return upsert(head, nullptr);
  }
  RETURN_IF_ERROR(known.status());
  absl::Status status = upsert(known->collection->schema(), &*known);
  if (!absl::IsNotFound(status) && !absl::IsInvalidArgument(status)) {
    return status;
  }
  // Another server may just have created the collection anew.
  ASSIGN_OR_RETURN(const Pinned latest,
                   PinLatest(context, request.collection()));
  return latest.collection == known->collection
             ? status
             : upsert(latest.collection->schema(), &latest);
}

// Adds the items that exist to `page`, and returns the index of the first id
// that did not fit, or else the number of ids.
absl::StatusOr<size_t> ReadPage(
    Context& context, int64_t uid, std::span<const std::string_view> ids,
    bool omit_vectors, google::protobuf::RepeatedPtrField<v1::Item>& page) {
  size_t end = ids.size();
  PageBudget budget;
  const absl::Status status = store::VisitItems(
      context.runtime.store, uid, ids,
      omit_vectors ? store::Vectors::kOmit : store::Vectors::kInclude,
      context.workers, [&](size_t i, const store::ItemRow& row) {
        if (budget.Fits(row.id.size() + row.vector.size() +
                        row.metadata.size())) {
          return DecodeItem(row, *page.Add());
        }
        end = i;
        return absl::OutOfRangeError("the page is full");
      });
  if (end == ids.size()) RETURN_IF_ERROR(status);
  return end;
}

absl::Status GetItems(Context& context, const v1::GetItemsRequest& request,
                      v1::GetItemsResponse& reply) {
  ASSIGN_OR_RETURN(const int64_t first,
                   ParsePageToken(request.page_token(), 0));
  ASSIGN_OR_RETURN(
      const store::Head head,
      context.runtime.store.Get(store::FindCollection, request.collection()));
  const std::vector<std::string_view> ids(
      request.ids().begin() + std::min<int64_t>(first, request.ids_size()),
      request.ids().end());
  ASSIGN_OR_RETURN(const size_t end,
                   ReadPage(context, head.uid, ids, request.omit_vectors(),
                            *reply.mutable_items()));
  for (size_t i = 0; i < end && !request.allow_missing(); ++i) {
    if (i == reply.items_size() || reply.items(i).id() != ids[i]) {
      return NoSuchItem(head, ids[i], {"ids", first + i});
    }
  }
  if (end < ids.size()) reply.set_next_page_token(std::to_string(first + end));
  return absl::OkStatus();
}

// Every item lacks a field whose name is mistyped.
absl::Status CheckMissingFieldsExist(const Filter& filter, const Shard& shard) {
  for (const std::string& field : filter.FieldsMatchedWhenMissing()) {
    ASSIGN_OR_RETURN(const Filter having, Filter::Has(field));
    ASSIGN_OR_RETURN(const size_t count, shard.Count(having));
    if (count > 0) continue;
    return FailedPrecondition(
        "no item has the field \"%s\", so IS NULL is true of them all; nothing "
        "was deleted. Check the name, including its letter case, or leave that "
        "test out.",
        field);
  }
  return absl::OkStatus();
}

absl::Status DeleteItems(Context& context,
                         const v1::DeleteItemsRequest& request,
                         v1::DeleteItemsResponse& reply) {
  ASSIGN_OR_RETURN(const Filter filter, Filter::Parse(request.filter()));
  if (request.ids().empty() == filter.matches_all()) {
    return InvalidArgument(
        "give either ids or a filter. To delete everything, delete the "
        "collection.");
  }
  std::vector<std::string_view> ids(request.ids().begin(), request.ids().end());
  Pinned matched;
  std::vector<std::string> listed;
  MemoryBudget::Reservation memory;
  if (ids.empty()) {
    ASSIGN_OR_RETURN(matched, PinLatest(context, request.collection()));
    const Snapshot& snapshot = *matched.view->snapshot;
    ASSIGN_OR_RETURN(const size_t count, snapshot.Count(filter));
    if (count > 0) RETURN_IF_ERROR(CheckMissingFieldsExist(filter, snapshot));
    // Each id is listed, viewed and then made into a row of the store.
    constexpr size_t kBytesPerId = 192;
    ASSIGN_OR_RETURN(memory, ReserveScratch(context, count * kBytesPerId));
    ASSIGN_OR_RETURN(listed, snapshot.List(filter, "", count));
    ids.assign(listed.begin(), listed.end());
  }
  return operations::DeleteItems(MutationOf(context, request, reply), ids,
                                 request.allow_missing() || matched.view,
                                 matched.view ? &matched.view->head : nullptr,
                                 reply);
}

absl::Status ListItems(Context& context, const v1::ListItemsRequest& request,
                       v1::ListItemsResponse& reply) {
  ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size(), 10'000));
  ASSIGN_OR_RETURN(const Filter filter, Filter::Parse(request.filter()));
  ASSIGN_OR_RETURN(const Pinned pinned, Pin(context, request));
  ASSIGN_OR_RETURN(
      const std::vector<std::string> listed,
      pinned.view->snapshot->List(filter, request.page_token(), size + 1));
  const std::vector<std::string_view> ids(listed.begin(), listed.end());
  ASSIGN_OR_RETURN(
      const size_t end,
      ReadPage(context, pinned.view->head.uid,
               std::span(ids).first(std::min<size_t>(size, ids.size())),
               request.omit_vectors(), *reply.mutable_items()));
  if (end < ids.size()) reply.set_next_page_token(std::string(ids[end - 1]));
  return absl::OkStatus();
}

absl::Status CountItems(Context& context, const v1::CountItemsRequest& request,
                        v1::CountItemsResponse& reply) {
  ASSIGN_OR_RETURN(const Filter filter, Filter::Parse(request.filter()));
  ASSIGN_OR_RETURN(const Pinned pinned, Pin(context, request));
  ASSIGN_OR_RETURN(const size_t count, pinned.view->snapshot->Count(filter));
  reply.set_count(count);
  return absl::OkStatus();
}

}  // namespace

std::vector<Method> ItemMethods() {
  return {{"UpsertItems", Role::kWrite, Lane::kWrite, UpsertItems},
          {"GetItems", Role::kRead, Lane::kRead, GetItems},
          {"DeleteItems", Role::kWrite, Lane::kWrite, DeleteItems},
          {"ListItems", Role::kRead, Lane::kRead, ListItems},
          {"CountItems", Role::kRead, Lane::kMemory, CountItems}};
}

}  // namespace nearbound
