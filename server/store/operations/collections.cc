#include "server/store/operations/collections.h"

#include "base/status.h"
#include "server/store/job_records.h"
#include "server/store/model_records.h"
#include "server/store/records.h"

namespace nearbound::operations {

absl::Status CreateCollection(const Mutation& mutation,
                              const store::Schema& schema,
                              const v1::AutoTraining& auto_training) {
  return mutation.Create(
      [&](store::Connection& db, store::Head& head) -> absl::Status {
        ASSIGN_OR_RETURN(head, store::DraftCollection(db, schema));
        head.auto_training = auto_training.SerializeAsString();
        RETURN_IF_ERROR(AddBaseModel(db, head));
        return store::PublishCollection(db, head);
      });
}

absl::Status UpdateAutoTraining(
    const Mutation& mutation,
    absl::FunctionRef<absl::Status(const store::Schema&, v1::AutoTraining&)>
        update) {
  return mutation.WriteVersion(
      [&](store::Connection&, store::Head& head) -> absl::Status {
        v1::AutoTraining setting;
        RETURN_IF_ERROR(Decode(head.auto_training, setting));
        RETURN_IF_ERROR(update(head, setting));
        head.auto_training = setting.SerializeAsString();
        head.auto_training_paused = 0;
        return absl::OkStatus();
      });
}

absl::Status DeleteCollection(const Mutation& mutation) {
  return mutation.WriteVersion(
      [&](store::Connection& db, store::Head& head) -> absl::Status {
        RETURN_IF_ERROR(
            CancelUnfinishedJobs(db, head.uid, "the collection was deleted"));
        return store::DropCollection(db, head.uid);
      },
      {.access = store::Access::kDelete});
}

}  // namespace nearbound::operations
