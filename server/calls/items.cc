#include "server/store/operations/items.h"

#include <algorithm>

#include "index/filter/table.h"
#include "server/calls/method.h"
#include "server/engine/admission.h"
#include "server/store/metadata.h"
#include "server/store/operations/updates.h"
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
    ASSIGN_OR_RETURN(ItemBatch batch,
                     ItemBatch::Check(schema, request.items()));
    const operations::Mutation mutation =
        ContentMutationOf(context, request, reply);
    absl::StatusOr<ItemRoom::Share> room = ItemRoom::Share();
    if (pinned != nullptr) {
      room = AdmitItems(context.runtime, pinned->collection->live, batch.rows,
                        context.workers);
    }
    if (!room.ok())
      return mutation.WasMade().value_or(false) ? absl::OkStatus()
                                                : room.status();
    return operations::UpsertItems(mutation, schema, request, std::move(batch),
                                   reply);
  };
  auto known = context.catalog.Pin(request.collection(), {});
  if (absl::IsDataLoss(known.status())) {
    // Writing a damaged item again is its cure.
    ASSIGN_OR_RETURN(
        const store::Head head,
        context.runtime.store.Get(store::FindCollection, request.collection()));
    return upsert(head, nullptr);
  }
  RETURN_IF_ERROR(known.status());
  // It would keep alive the very segments that a wait for room waits to see go.
  known->view.reset();
  absl::Status status = upsert(known->collection->schema(), &*known);
  if (!absl::IsNotFound(status) && !absl::IsInvalidArgument(status)) {
    return status;
  }
  // Another server may just have created the collection anew.
  ASSIGN_OR_RETURN(Pinned latest, PinLatest(context, request.collection()));
  latest.view.reset();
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

// The items that a change by filter is for, as of every acknowledged write. It
// holds no snapshot, which would keep replaced segments alive.
class Chosen {
 public:
  absl::Status By(Context& context, std::string_view collection,
                  std::string_view text) {
    ASSIGN_OR_RETURN(const Pinned pinned, PinLatest(context, collection));
    ASSIGN_OR_RETURN(const Filter filter, ParseFilter(*pinned.view, text));
    const Snapshot& snapshot = *pinned.view->snapshot;
    ASSIGN_OR_RETURN(const size_t count, snapshot.Count(filter));
    // Each id is listed, viewed and then made into a row of the store.
    constexpr size_t kBytesPerId = 192;
    ASSIGN_OR_RETURN(memory_, ReserveScratch(context, count * kBytesPerId));
    ASSIGN_OR_RETURN(ids_, snapshot.List(filter, "", count));
    matched_ = {
        pinned.view->head, ids_,
        [filter = filter](const store::ItemRow& row) -> absl::StatusOr<bool> {
          ASSIGN_OR_RETURN(const Metadata metadata,
                           DecodeMetadata(row.metadata));
          return Satisfies(filter, std::string(row.id), metadata);
        }};
    return absl::OkStatus();
  }

  size_t size() const { return ids_.size(); }
  // Null unless By was called.
  const operations::Matched* matched() const {
    return matched_ ? &*matched_ : nullptr;
  }

 private:
  MemoryBudget::Reservation memory_;
  std::vector<std::string> ids_;
  std::optional<operations::Matched> matched_;
};

absl::Status DeleteItems(Context& context,
                         const v1::DeleteItemsRequest& request,
                         v1::DeleteItemsResponse& reply) {
  ASSIGN_OR_RETURN(const Filter filter, Filter::Parse(request.filter()));
  if (request.ids().empty() == filter.matches_all()) {
    return InvalidArgument(
        "give either ids or a filter. To delete everything, delete the "
        "collection.");
  }
  Chosen chosen;
  if (!filter.matches_all())
    RETURN_IF_ERROR(chosen.By(context, request.collection(), request.filter()));
  return operations::DeleteItems(ContentMutationOf(context, request, reply),
                                 request, chosen.matched(), reply);
}

// What the request adds to the index's columns, at most.
size_t NewColumnBytes(const v1::UpdateItemsRequest& request, size_t count) {
  const auto bytes_of = [](const ValueMap& values) {
    return Columns::BytesFor(MetadataOf(values));
  };
  size_t bytes = count * bytes_of(request.set());
  for (const v1::ItemUpdate& update : request.updates())
    bytes += bytes_of(update.set());
  return bytes;
}

absl::Status UpdateItems(Context& context,
                         const v1::UpdateItemsRequest& request,
                         v1::UpdateItemsResponse& reply) {
  ASSIGN_OR_RETURN(const Filter filter, Filter::Parse(request.filter()));
  if (!request.ids().empty() + !request.updates().empty() +
          !filter.matches_all() !=
      1) {
    return InvalidArgument(
        "give one of ids, a filter and updates. To update every item, use the "
        "filter `_id IS NOT NULL`.");
  }
  Chosen chosen;
  if (!filter.matches_all())
    RETURN_IF_ERROR(chosen.By(context, request.collection(), request.filter()));
  ASSIGN_OR_RETURN(Pinned pinned,
                   context.catalog.Pin(request.collection(), {}));
  const IndexStats stats = std::exchange(pinned, {}).view->snapshot->stats();
  const operations::Mutation mutation =
      ContentMutationOf(context, request, reply);
  const size_t count =
      request.ids_size() + request.updates_size() + chosen.size();
  const auto room =
      AdmitUpdates(context.runtime, stats, count,
                   NewColumnBytes(request, count), context.workers);
  if (!room.ok())
    return mutation.WasMade().value_or(false) ? absl::OkStatus()
                                              : room.status();
  return operations::UpdateItems(mutation, request, chosen.matched(), reply);
}

absl::Status ListItems(Context& context, const v1::ListItemsRequest& request,
                       v1::ListItemsResponse& reply) {
  ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size(), 10'000));
  ASSIGN_OR_RETURN(const Pinned pinned, Pin(context, request));
  ASSIGN_OR_RETURN(const Filter filter,
                   ParseFilter(*pinned.view, request.filter()));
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
  ASSIGN_OR_RETURN(const Pinned pinned, Pin(context, request));
  ASSIGN_OR_RETURN(const Filter filter,
                   ParseFilter(*pinned.view, request.filter()));
  ASSIGN_OR_RETURN(const size_t count, pinned.view->snapshot->Count(filter));
  reply.set_count(count);
  return absl::OkStatus();
}

}  // namespace

std::vector<Method> ItemMethods() {
  return {{"UpsertItems", Role::kWrite, Lane::kWrite, UpsertItems},
          {"UpdateItems", Role::kWrite, Lane::kWrite, UpdateItems},
          {"GetItems", Role::kRead, Lane::kRead, GetItems},
          {"DeleteItems", Role::kWrite, Lane::kWrite, DeleteItems},
          {"ListItems", Role::kRead, Lane::kRead, ListItems},
          {"CountItems", Role::kRead, Lane::kMemory, CountItems}};
}

}  // namespace nearbound
