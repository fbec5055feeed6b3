#include "server/store/store.h"

namespace nearbound::store {

absl::Status Store::Write(Body body, Access access) {
  if (database_->shared()) return pool_.Transact(access, body);
  return Write("", {.access = access},
               [&](Connection& db, VersionBatch&) { return body(db); });
}

absl::Status Store::Write(std::string_view collection,
                          const WriteOptions& options, WriteQueue::Body body) {
  // SQLite has one writer, so all its writes share a queue, and their syncs.
  return writes_.Write(database_->shared() ? collection : "", options, body);
}

}  // namespace nearbound::store
