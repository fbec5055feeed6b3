// What handlers are given, and the steps that many of them share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"
#include "server/api.h"
#include "server/calls/request_arena.h"
#include "server/calls/target.h"
#include "server/embed/embedders.h"
#include "server/engine/catalog.h"
#include "server/engine/runtime.h"
#include "server/store/operations/mutation.h"

namespace nearbound {

// A page of a listing ends here, well inside gRPC's default limit of 4 MiB.
inline constexpr size_t kMaxPageBytes = 3 << 20;

struct Context {
  Runtime& runtime;
  Catalog& catalog;
  Call& call;
  std::string_view method;
  const Grants& grants;
  Role role;  // On the request's collection.
  const Target& target;
  Workers workers;      // They stop when the call does.
  RequestArena& arena;  // Holds the request and the reply.
  embed::Embedders& embedders;
  int64_t embedded_for;  // The uid that the request's texts were embedded for,
                         // or 0.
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
  absl::StatusOr<Pinned> pinned =
      context.catalog.Pin(request.collection(), tokens);
  if (pinned.ok() && context.embedded_for != 0 &&
      context.embedded_for != pinned->view->head.uid) {
    return absl::UnavailableError("the collection was created anew; try again");
  }
  return pinned;
}

// A view that has every write acknowledged so far, by any server.
absl::StatusOr<Pinned> PinLatest(Context& context, std::string_view collection);

// Each holds its input against the collection's fields, unless it has no items.
// `user` is the member of the request that names the field.
absl::StatusOr<Filter> ParseFilter(const View& view, std::string_view text);
absl::Status CheckSingleValued(const View& view, const std::string& field,
                               const char* user);

// InvalidArgument unless `value` is from 1 to `most`.
absl::StatusOr<size_t> CheckRange(const char* name, int value, int most);

inline std::string ConsistencyToken(const store::Head& head) {
  return Token{head.uid, head.version}.ToString();
}

template <typename Request>
std::optional<int64_t> VersionOf(const Request& request) {
  return request.has_version() ? std::optional<int64_t>(request.version())
                               : std::nullopt;
}

template <typename Request>
int64_t VersionOrLive(const Request& request, const store::Head& head) {
  return VersionOf(request).value_or(head.live_model);
}

// The change that a call asks for. This server applies it before it replies.
operations::Mutation MutationOf(Context& context, std::string_view collection,
                                std::string_view request_id, Message& reply);

// The same for `request`. It sets the reply's consistency token, if it has one.
template <typename Request, typename Reply>
operations::Mutation MutationOf(Context& context, const Request& request,
                                Reply& reply) {
  operations::Mutation mutation =
      MutationOf(context, request.collection(), request.request_id(), reply);
  if constexpr (requires { reply.consistency_token(); }) {
    mutation.describe = [&reply](const store::Head& head) {
      reply.set_consistency_token(ConsistencyToken(head));
      return absl::OkStatus();
    };
  }
  return mutation;
}

// The same for a change of items, judgements or feedback.
template <typename Request, typename Reply>
operations::Mutation ContentMutationOf(Context& context, const Request& request,
                                       Reply& reply) {
  operations::Mutation mutation = MutationOf(context, request, reply);
  mutation.changes_contents = true;
  mutation.embedded_for = context.embedded_for;
  return mutation;
}

// For what a handler holds beside its messages, in proportion to its input.
inline absl::StatusOr<MemoryBudget::Reservation> ReserveScratch(
    Context& context, size_t bytes) {
  return context.runtime.memory.Reserve(bytes, MemoryBudget::Purpose::kCall,
                                        "this call");
}

// `requested`, or 100 for 0. InvalidArgument above `most`.
absl::StatusOr<int64_t> PageSize(uint32_t requested, uint32_t most,
                                 const char* field = "page_size");

// How many rows to read for a page of `size` names, and to know if more follow.
// A key that is limited to some collections sees only some of them.
int64_t RowsToList(const Context& context, int64_t size);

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
