#include "nearbound/v1/nearbound.pb.h"
#include "server/backup/restorer.h"
#include "server/backup/writer.h"
#include "server/calls/collections.h"
#include "server/calls/method.h"

namespace nearbound {
namespace {

constexpr size_t kChunkBytes = 1 << 20;

absl::Status Backup(Context& context, const v1::BackupRequest& request,
                    v1::BackupChunk& chunk) {
  return backup::WriteBackup(
      context.runtime.store, context.runtime.memory, request.collection(),
      [&](std::string_view bytes) -> absl::Status {
        for (size_t begin = 0; begin < bytes.size(); begin += kChunkBytes) {
          chunk.set_data(std::string(bytes.substr(begin, kChunkBytes)));
          RETURN_IF_ERROR(context.call.Write(chunk));
        }
        return absl::OkStatus();
      });
}

absl::Status Restore(Context& context, const v1::RestoreRequest&,
                     v1::Collection& reply) {
  v1::RestoreRequest piece;
  ASSIGN_OR_RETURN(bool more, context.call.Read(piece));
  RETURN_IF_ERROR(
      context.grants.Check(context.method, Role::kAdmin, piece.collection()));
  backup::Restorer restorer(context.runtime.store, context.runtime.memory,
                            piece.collection());
  while (more) {
    RETURN_IF_ERROR(restorer.Feed(piece.data()));
    piece.Clear();
    ASSIGN_OR_RETURN(more, context.call.Read(piece));
  }
  RETURN_IF_ERROR(context.call.Check());
  ASSIGN_OR_RETURN(const store::Head head,
                   restorer.Finish([&](size_t items, size_t dimension) {
                     return context.runtime.item_room
                         .ReserveLasting(items * Index::BytesFor(dimension),
                                         "the restored collection")
                         .status();
                   }));
  return DescribeCollection(context, head, reply);
}

}  // namespace

std::vector<Method> BackupMethods() {
  return {{"Backup", Role::kAdmin, Lane::kTransfer, Backup},
          {"Restore", Role::kAdmin, Lane::kTransfer, Restore}};
}

}  // namespace nearbound
