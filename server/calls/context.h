// What handlers are given, and the steps that many of them share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"
#include "server/api.h"
#include "server/engine/catalog.h"
#include "server/engine/runtime.h"

namespace nearbound {

// A page of a listing ends here, well inside gRPC's default limit of 4 MiB.
inline constexpr size_t kMaxPageBytes = 3 << 20;

struct Context {
  Runtime& runtime;
  Catalog& catalog;
  Call& call;
  std::string_view method;
  Role role;
  Workers workers;  // They stop when the call does.
};

template <typename Request>
absl::StatusOr<Tokens> TokensOf(const Request& request) {
  Tokens tokens;
  ASSIGN_OR_RETURN(tokens.writes, Token::Parse(request.consistency_token()));
  if constexpr (requires { request.model_token(); }) {
    ASSIGN_OR_RETURN(tokens.model, Token::Parse(request.model_token()));
  }
  return tokens;
}

// A view of the request's collection that is as new as its tokens.
template <typename Request>
absl::StatusOr<Pinned> Pin(Context& context, const Request& request) {
  ASSIGN_OR_RETURN(const Tokens tokens, TokensOf(request));
  return context.catalog.Pin(request.collection(), tokens);
}

// A view that has every write acknowledged so far, by any server.
absl::StatusOr<Pinned> PinLatest(Context& context, std::string_view collection);

inline std::string ConsistencyToken(const store::Head& head) {
  return Token{head.uid, head.version}.ToString();
}

template <typename Request>
int64_t VersionOrLive(const Request& request, const store::Head& head) {
  return request.has_version() ? request.version() : head.live_model;
}

using HeadReader =
    absl::FunctionRef<absl::Status(store::Connection&, const store::Head&)>;
using HeadWriter =
    absl::FunctionRef<absl::Status(store::Connection&, store::Head&)>;

// One read of the store, on a collection that exists.
absl::Status ReadCollection(Context& context, std::string_view collection,
                            HeadReader read);

// A change that takes effect once, however often its request is sent.
class Mutation {
 public:
  template <typename Request>
  Mutation(Context& context, const Request& request, Message& reply)
      : context_(context),
        collection_(request.collection()),
        request_id_(request.request_id()),
        reply_(reply) {}

  // Whether it was made already; if so, the reply is now the earlier one. Only
  // for skipping work ahead of the write, which checks again.
  absl::StatusOr<bool> WasMade();

  // Runs `write`, which must fill in the reply, in one transaction.
  absl::Status Write(store::Store::Body write);

  // The same as the collection's next version, which this server then applies.
  // If `uid` is not 0, the collection must have it.
  absl::Status WriteVersion(HeadWriter write, int64_t uid = 0);

 private:
  absl::StatusOr<std::string> Key() const;

  Context& context_;
  std::string_view collection_;
  std::string_view request_id_;
  Message& reply_;
};

// `requested`, or 100 for 0. InvalidArgument above `most`.
absl::StatusOr<int64_t> PageSize(uint32_t requested, uint32_t most,
                                 const char* field = "page_size");

// A page token that holds a number; `first` if it is empty.
absl::StatusOr<int64_t> ParsePageToken(const std::string& token, int64_t first);

// Counts a page's entries against kMaxPageBytes. The first always fits.
class PageBudget {
 public:
  bool Fits(size_t bytes) {
    const bool first = used_ == 0;
    used_ += bytes + kFraming;
    return first || used_ <= kMaxPageBytes;
  }

 private:
  static constexpr size_t kFraming = 8;
  size_t used_ = 0;
};

}  // namespace nearbound
