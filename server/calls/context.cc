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
