#include "server/calls/context.h"

#include <google/protobuf/message.h>

#include "absl/strings/numbers.h"
#include "server/runtime/log.h"
#include "server/store/records.h"
#include "server/store/requests.h"

namespace nearbound {
namespace {

constexpr size_t kMaxRequestIdBytes = 128;
constexpr uint32_t kDefaultPageSize = 100;

}  // namespace

absl::StatusOr<Pinned> PinLatest(Context& context,
                                 std::string_view collection) {
  constexpr Token kEndOfTime = {Collection::kLatest, Collection::kLatest};
  return context.catalog.Pin(collection, {.writes = kEndOfTime});
}

absl::Status ReadCollection(Context& context, std::string_view collection,
                            HeadReader read) {
  return context.runtime.store.Read([&](store::Connection& db) -> absl::Status {
    ASSIGN_OR_RETURN(const store::Head head,
                     store::FindCollection(db, collection));
    return read(db, head);
  });
}

absl::StatusOr<std::string> Mutation::Key() const {
  if (request_id_.size() > kMaxRequestIdBytes) {
    return InvalidArgument("request_id has %d bytes, but the limit is %d",
                           request_id_.size(), kMaxRequestIdBytes);
  }
  if (request_id_.empty()) return "";
  return absl::StrFormat("%s\n%.200s\n%s", context_.method, collection_,
                         request_id_);
}

absl::StatusOr<bool> Mutation::WasMade() {
  ASSIGN_OR_RETURN(const std::string key, Key());
  if (key.empty()) return false;
  ASSIGN_OR_RETURN(const auto earlier,
                   context_.runtime.store.Get(store::FindReply, key));
  if (earlier) RETURN_IF_ERROR(Decode(*earlier, reply_));
  return earlier.has_value();
}

absl::Status Mutation::Write(store::Store::Body write) {
  ASSIGN_OR_RETURN(const std::string key, Key());
  return context_.runtime.store.Write(
      [&](store::Connection& db) -> absl::Status {
        if (!key.empty()) {
          ASSIGN_OR_RETURN(const auto earlier, store::ClaimRequest(db, key));
          if (earlier) return Decode(*earlier, reply_);
        }
        RETURN_IF_ERROR(write(db));
        // A client that has given up may since have written something newer.
        RETURN_IF_ERROR(context_.call.Check());
        return key.empty()
                   ? absl::OkStatus()
                   : store::SaveReply(db, key, reply_.SerializeAsString());
      });
}

absl::Status Mutation::WriteVersion(HeadWriter write, int64_t uid) {
  store::Head written;
  RETURN_IF_ERROR(Write([&](store::Connection& db) -> absl::Status {
    ASSIGN_OR_RETURN(written, store::WriteVersion(db, collection_, uid,
                                                  [&](store::Head& head) {
                                                    return write(db, head);
                                                  }));
    return absl::OkStatus();
  }));
  // The write is durable whatever happens here, and its token lets a reader
  // wait for it. A repeated request has no version of its own to wait for.
  const absl::Status applied = written.uid == 0
                                   ? PinLatest(context_, collection_).status()
                                   : context_.catalog.Apply(written);
  if (!applied.ok()) {
    Log(Level::kDebug, "a write is stored but not yet applied",
        {{"collection", std::string(collection_)}, {"error", applied}});
  }
  return absl::OkStatus();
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
