#include "server/store/operations/mutation.h"

#include "base/status.h"
#include "server/store/operations/handover.h"
#include "server/store/records.h"
#include "server/store/requests.h"

namespace nearbound::operations {
namespace {

constexpr size_t kMaxRequestIdBytes = 128;

// Empty without a request id.
absl::StatusOr<std::string> KeyOf(const Mutation& mutation) {
  if (mutation.request_id.size() > kMaxRequestIdBytes) {
    return InvalidArgument("request_id has %d bytes, but the limit is %d",
                           mutation.request_id.size(), kMaxRequestIdBytes);
  }
  if (mutation.request_id.empty()) return "";
  return absl::StrFormat("%s\n%.200s\n%s", mutation.method, mutation.named,
                         mutation.request_id);
}

absl::Status WriteOnce(const Mutation& mutation,
                       const store::WriteOptions& options,
                       absl::FunctionRef<absl::StatusOr<store::Head>(
                           store::Connection&, store::VersionBatch&)>
                           write) {
  ASSIGN_OR_RETURN(const std::string key, KeyOf(mutation));
  store::Head written;
  absl::Status status = mutation.store.Write(
      mutation.collection, options,
      [&](store::Connection& db,
          store::VersionBatch& versions) -> absl::Status {
        ASSIGN_OR_RETURN(written, write(db, versions));
        if (mutation.describe) RETURN_IF_ERROR(mutation.describe(written));
        // A client that has given up may since have written something newer.
        RETURN_IF_ERROR(mutation.stop());
        return key.empty() ? absl::OkStatus()
                           : store::SaveReply(
                                 db, key, mutation.reply.SerializeAsString());
      });
  if (status.ok()) {
    mutation.committed(&written);
    return status;
  }
  // A repeat fails in SaveReply, or sooner because of its own first effect.
  if (absl::IsUnavailable(status)) return status;
  ASSIGN_OR_RETURN(const bool repeated, mutation.WasMade());
  if (!repeated) return status;
  mutation.committed(nullptr);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<bool> Mutation::WasMade() const {
  ASSIGN_OR_RETURN(const std::string key, KeyOf(*this));
  if (key.empty()) return false;
  ASSIGN_OR_RETURN(const auto earlier, store.Get(store::FindReply, key));
  if (earlier) RETURN_IF_ERROR(Decode(*earlier, reply));
  return earlier.has_value();
}

absl::Status Mutation::WriteVersion(Change change,
                                    const store::WriteOptions& options,
                                    int64_t uid) const {
  return WriteOnce(*this, options,
                   [&](store::Connection& db, store::VersionBatch& versions) {
                     return versions.Write(
                         db, collection, embedded_for != 0 ? embedded_for : uid,
                         [&](store::Head& head) -> absl::Status {
                           if (uid != 0 && uid != head.uid)
                             return store::NoSuchCollection(collection);
                           if (changes_contents)
                             RETURN_IF_ERROR(CheckWritable(db, head, named));
                           return change(db, head);
                         });
                   });
}

absl::Status Mutation::Write(Change change) const {
  return WriteOnce(*this, {},
                   [&](store::Connection& db,
                       store::VersionBatch&) -> absl::StatusOr<store::Head> {
                     store::Head head;
                     RETURN_IF_ERROR(change(db, head));
                     return head;
                   });
}

absl::Status ReadCollection(store::Store& store, std::string_view collection,
                            HeadReader read) {
  return store.Read([&](store::Connection& db) -> absl::Status {
    ASSIGN_OR_RETURN(const store::Head head,
                     store::FindCollection(db, collection));
    return read(db, head);
  });
}

}  // namespace nearbound::operations
