// The operations of this folder are what handlers ask of the store. Each is a
// whole transaction, on input that may come from anyone.
#pragma once

#include <google/protobuf/message_lite.h>

#include <functional>
#include <string>
#include <string_view>

#include "base/workers.h"
#include "server/store/store.h"

namespace nearbound::operations {

// A change that takes effect once, however often its request is sent.
struct Mutation {
  using Change =
      absl::FunctionRef<absl::Status(store::Connection&, store::Head&)>;

  // Whether it was made already; if so, the reply is now the earlier one. Only
  // for skipping work ahead of the write, which checks again.
  absl::StatusOr<bool> WasMade() const;

  // Runs `change` as the collection's next version, perhaps on another thread.
  // If `uid` is not 0, the collection must have it. For a repeated request,
  // `change` may run and be undone.
  absl::Status WriteVersion(Change change,
                            const store::WriteOptions& options = {},
                            int64_t uid = 0) const;

  // The same for a `change` to no collection that exists. If it makes one, it
  // must fill in the head.
  absl::Status Write(Change change) const;

  store::Store& store;
  std::string_view method;
  std::string_view collection;
  std::string_view named;       // As the request had it, which may be an alias.
  std::string_view request_id;  // Empty if no retry will come.
  google::protobuf::MessageLite& reply;

  // Asked last thing before the commit whether anyone still wants it.
  Workers::StopCheck stop;
  // If set, completes the reply from the head that the change leaves.
  std::function<absl::Status(const store::Head&)> describe;
  // Called after the commit with that head, or with null for a repeat.
  std::function<void(const store::Head*)> committed;

  // Whether it changes items, judgements or feedback, which a copy follows.
  bool changes_contents = false;
  // If not 0, the collection that the request's texts were embedded for.
  int64_t embedded_for = 0;
};

// The most rows that a write may change and still share a transaction.
inline constexpr size_t kSmallWriteRows = 16;

using HeadReader =
    absl::FunctionRef<absl::Status(store::Connection&, const store::Head&)>;

// One read, on a collection that exists.
absl::Status ReadCollection(store::Store& store, std::string_view collection,
                            HeadReader read);

}  // namespace nearbound::operations
