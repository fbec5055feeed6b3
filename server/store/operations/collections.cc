#include "server/store/operations/collections.h"

#include "base/status.h"
#include "server/store/aliases.h"
#include "server/store/fields.h"
#include "server/store/job_records.h"
#include "server/store/model_records.h"
#include "server/store/operations/handover.h"
#include "server/store/text.h"
#include "server/store/validation.h"

namespace nearbound::operations {

namespace {

absl::Status CheckTextStaysText(const store::Schema& schema,
                                const FieldList& declared) {
  for (const v1::Field& field : declared) {
    if (std::ranges::count(field.types(), v1::Field::TEXT) < field.types_size())
      RETURN_IF_ERROR(CheckNotTextField(schema, field.name(), "a declaration"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CreateCollection(
    const Mutation& mutation, const store::Schema& schema,
    const v1::CreateCollectionRequest& request,
    const std::function<absl::Status(store::Connection&, store::Head&)>& then) {
  FieldList declared = request.fields();
  if (schema.text != nullptr) {
    RETURN_IF_ERROR(CheckTextStaysText(schema, declared));
    v1::Field& field = *declared.Add();
    field.set_name(schema.text->field);
    field.add_types(v1::Field::TEXT);
  }
  Fields fields;
  RETURN_IF_ERROR(DeclareFields(declared, fields));
  return mutation.Write(
      [&](store::Connection& db, store::Head& head) -> absl::Status {
        ASSIGN_OR_RETURN(head, store::DraftCollection(db, schema));
        head.auto_training = request.auto_training().SerializeAsString();
        RETURN_IF_ERROR(store::SaveFields(db, head, fields));
        RETURN_IF_ERROR(AdmitVectorColumns(db, head, request.vector_columns()));
        RETURN_IF_ERROR(AddBaseModel(db, head));
        if (then) RETURN_IF_ERROR(then(db, head));
        return store::PublishCollection(db, head);
      });
}

absl::Status UpdateCollection(
    const Mutation& mutation, const v1::UpdateCollectionRequest& request,
    const store::Head* unused_at,
    absl::FunctionRef<absl::Status(const store::Schema&, v1::AutoTraining&)>
        update_training) {
  const bool only_fields =
      !request.has_auto_training() && request.auto_training_fields().empty() &&
      request.fields_size() + request.forget_fields_size() > 0;
  const auto update = [&](store::Connection& db,
                          store::Head& head) -> absl::Status {
    if (unused_at != nullptr && head.version != unused_at->version + 1) {
      return absl::AbortedError(
          "the collection was written while its fields were being checked. "
          "Pause the writes, and try again.");
    }
    Fields fields = *head.fields;
    for (const std::string& name : request.forget_fields()) {
      RETURN_IF_ERROR(CheckNotTextField(head, name, "forget_fields"));
      fields.erase(name);
    }
    RETURN_IF_ERROR(CheckTextStaysText(head, request.fields()));
    RETURN_IF_ERROR(DeclareFields(request.fields(), fields));
    RETURN_IF_ERROR(store::SaveFields(db, head, std::move(fields)));
    if (only_fields) return absl::OkStatus();
    v1::AutoTraining setting;
    RETURN_IF_ERROR(Decode(head.auto_training, setting));
    RETURN_IF_ERROR(update_training(head, setting));
    head.auto_training = setting.SerializeAsString();
    head.auto_training_paused = 0;
    return absl::OkStatus();
  };
  return mutation.WriteVersion(update, {},
                               unused_at != nullptr ? unused_at->uid : 0);
}

absl::Status DeleteCollection(const Mutation& mutation) {
  return mutation.WriteVersion(
      [&](store::Connection& db, store::Head& head) -> absl::Status {
        RETURN_IF_ERROR(store::CheckHasNoAlias(db, head));
        RETURN_IF_ERROR(
            CancelUnfinishedJobs(db, head.uid, "the collection was deleted"));
        return store::DropCollection(db, head.uid);
      },
      {.access = store::Access::kDelete});
}

absl::Status SetAlias(
    const Mutation& mutation, const std::string& name,
    absl::FunctionRef<void(const store::Alias&, int64_t)> describe) {
  RETURN_IF_ERROR(CheckName(name));
  Handover handover;
  RETURN_IF_ERROR(
      handover.Begin(mutation.store, name, mutation.collection, mutation.stop));
  return mutation.WriteVersion([&](store::Connection& db,
                                   store::Head& head) -> absl::Status {
    RETURN_IF_ERROR(handover.Finish(db, head));
    ASSIGN_OR_RETURN(const store::Alias alias, store::SetAlias(db, name, head));
    describe(alias, head.version);
    return absl::OkStatus();
  });
}

absl::Status DeleteAlias(const Mutation& mutation, std::string_view name) {
  return mutation.Write([&](store::Connection& db, store::Head&) {
    return store::DeleteAlias(db, name);
  });
}

}  // namespace nearbound::operations
