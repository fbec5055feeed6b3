#include "server/store/operations/jobs.h"

#include "base/status.h"
#include "server/store/job_records.h"
#include "server/store/records.h"

namespace nearbound::operations {

absl::StatusOr<store::JobRow> ReadJob(store::Store& store,
                                      std::string_view collection, int64_t id) {
  return store.Get([&](store::Connection& db) -> absl::StatusOr<store::JobRow> {
    ASSIGN_OR_RETURN(const store::Head head,
                     store::FindCollection(db, collection));
    return store::ReadJob(db, head, id);
  });
}

absl::Status ListJobs(store::Store& store, std::string_view collection,
                      int64_t before, int64_t size,
                      v1::ListJobsResponse& page) {
  const auto list = [&](store::Connection& db,
                        const store::Head& head) -> absl::Status {
    ASSIGN_OR_RETURN(const auto rows,
                     store::ListJobs(db, head.uid, before, size + 1));
    for (const store::JobRow& row : rows) {
      if (page.jobs_size() == size) {
        page.set_next_page_token(std::to_string(rows[size - 1].id));
        break;
      }
      v1::Job& job = *page.add_jobs();
      RETURN_IF_ERROR(Decode(row.status, job));
      job.clear_report();
    }
    return absl::OkStatus();
  };
  return ReadCollection(store, collection, list);
}

absl::Status CancelJob(const Mutation& mutation, int64_t id, v1::Job& reply) {
  return mutation.WriteVersion(
      [&](store::Connection& db, store::Head& head) -> absl::Status {
        ASSIGN_OR_RETURN(store::JobRow row, store::ReadJob(db, head, id));
        if (!row.ended) {
          RETURN_IF_ERROR(nearbound::CancelJob(db, row, "a user cancelled it"));
          ASSIGN_OR_RETURN(row, store::ReadJob(db, head, id));
        }
        return Decode(row.status, reply);
      });
}

}  // namespace nearbound::operations
