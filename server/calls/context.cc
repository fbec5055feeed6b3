#include "server/calls/context.h"

#include <google/protobuf/message.h>

#include "absl/strings/numbers.h"
#include "server/runtime/log.h"

namespace nearbound {
namespace {

constexpr uint32_t kDefaultPageSize = 100;

}  // namespace

absl::StatusOr<Pinned> PinLatest(Context& context,
                                 std::string_view collection) {
  constexpr Token kEndOfTime = {LiveIndex::kLatest, LiveIndex::kLatest};
  return context.catalog.Pin(collection, {.writes = kEndOfTime});
}

absl::StatusOr<Filter> ParseFilter(const View& view, std::string_view text) {
  return view.snapshot->stats().items == 0
             ? Filter::Parse(text)
             : Filter::Parse(text, *view.head.fields);
}

absl::Status CheckSingleValued(const View& view, const std::string& field,
                               const char* user) {
  if (view.snapshot->stats().items == 0) return absl::OkStatus();
  const Fields& fields = *view.head.fields;
  const auto found = fields.find(field);
  if (found == fields.end()) return CheckField(fields, field, user);
  if (!found->second.HasAny(kListTypes)) return absl::OkStatus();
  return InvalidArgument(
      "%s names the field \"%.200s\", which holds %s. Choose one that has a "
      "single value for each item.",
      user, field, found->second.ToString());
}

absl::StatusOr<size_t> CheckRange(const char* name, int value, int most) {
  if (value >= 1 && value <= most) return value;
  return InvalidArgument("%s is %d, but must be from 1 to %d", name, value,
                         most);
}

int64_t RowsToList(const Context& context, int64_t size) {
  return context.grants.RoleOnAll() ? size + 1
                                    : std::numeric_limits<int64_t>::max();
}

operations::Mutation MutationOf(Context& context, std::string_view collection,
                                std::string_view request_id, Message& reply) {
  // The write is durable whatever happens here, and its token lets a reader
  // wait for it. A repeated request has no version of its own to wait for.
  const auto apply = [&context, collection](const store::Head* written) {
    const absl::Status applied = written == nullptr
                                     ? PinLatest(context, collection).status()
                                     : context.catalog.Apply(*written);
    if (!applied.ok()) {
      Log(Level::kDebug, "a write is stored but not yet applied",
          {{"collection", std::string(collection)}, {"error", applied}});
    }
  };
  return {.store = context.runtime.store,
          .method = context.method,
          .collection = collection,
          .named = context.target.alias() ? context.target.alias()->name
                                          : collection,
          .request_id = request_id,
          .reply = reply,
          .stop = [&context] { return context.call.Check(); },
          .committed = apply};
}

absl::StatusOr<int64_t> PageSize(uint32_t requested, uint32_t most,
                                 const char* field) {
  if (requested > most) {
    return InvalidArgument("%s is %d, but the limit is %d", field, requested,
                           most);
  }
  return requested == 0 ? kDefaultPageSize : requested;
}

absl::StatusOr<int64_t> ParsePageToken(const std::string& token,
                                       int64_t first) {
  if (token.empty()) return first;
  if (int64_t number = 0; absl::SimpleAtoi(token, &number) && number >= 0) {
    return number;
  }
  return InvalidArgument(
      "page_token is not the next_page_token of a reply to this call");
}

}  // namespace nearbound
