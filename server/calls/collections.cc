#include "server/calls/collections.h"

#include <google/protobuf/util/field_mask_util.h>

#include "index/text/analyzer.h"
#include "server/calls/method.h"
#include "server/jobs/queue.h"
#include "server/runtime/log.h"
#include "server/store/fields.h"
#include "server/store/operations/collections.h"
#include "server/store/records.h"
#include "server/store/text.h"
#include "server/store/validation.h"

namespace nearbound {
namespace {

absl::Status DescribeHead(const store::Head& head,
                          v1::Collection& description) {
  RETURN_IF_ERROR(Decode(head.vector_columns, description));
  DescribeFields(*head.fields, *description.mutable_fields());
  if (!AreAllKnown(*head.fields))
    description.mutable_fields()->DeleteSubrange(0, 1);
  if (head.text != nullptr) {
    *description.mutable_text() = ToProto(*head.text);
    description.mutable_text()->clear_fingerprint();
  }
  description.set_name(head.name);
  description.set_uid(absl::StrFormat("%016x", head.uid));
  description.set_dimension(head.dimension);
  description.set_metric(ToProto(head.metric));
  description.set_auto_training_paused(head.auto_training_paused != 0);
  description.set_judgement_count(head.judgements);
  description.set_void_judgement_count(head.void_judgements);
  description.set_feedback_count(head.feedback);
  if (!head.trial.empty())
    RETURN_IF_ERROR(Decode(head.trial, *description.mutable_trial()));
  description.set_new_judgement_count(head.new_judgements);
  description.set_model_version(head.live_model);
  description.set_create_time(FormatTime(head.create_time));
  description.set_consistency_token(ConsistencyToken(head));
  return Decode(head.auto_training, *description.mutable_auto_training());
}

absl::Status Describe(const Pinned& pinned, v1::Collection& description) {
  const View& view = *pinned.view;
  const IndexStats stats = view.snapshot->stats();
  RETURN_IF_ERROR(DescribeHead(view.head, description));
  description.set_item_count(stats.items);
  description.set_unindexed_count(stats.unindexed_items);
  description.set_memory_bytes(stats.memory_bytes);
  if (stats.measured_recall) {
    description.set_measured_recall(*stats.measured_recall);
  }
  description.set_model_version(view.model_version);
  description.set_model_stale(view.model_is_stale());
  description.set_problem(std::string(pinned.collection->problem().message()));
  return absl::OkStatus();
}

template <typename Request>
operations::Mutation DescribingMutation(Context& context,
                                        const Request& request,
                                        v1::Collection& reply) {
  operations::Mutation mutation = MutationOf(context, request, reply);
  mutation.describe = [&reply](const store::Head& head) {
    return DescribeHead(head, reply);
  };
  return mutation;
}

// Fills in the defaults.
absl::Status CheckTextSettings(v1::TextSettings& text) {
  if (!text.query_prefix().empty() || !text.passage_prefix().empty() ||
      !text.fingerprint().empty()) {
    return InvalidArgument(
        "leave out the prefixes and the fingerprint; the server takes them "
        "from the embedder");
  }
  if (text.field().empty()) text.set_field("text");
  if (text.language().empty()) text.set_language("english");
  return CheckLanguage(text.language());
}

absl::StatusOr<store::Schema> SchemaFor(
    Context& context, const v1::CreateCollectionRequest& request) {
  v1::TextSettings text = request.text();
  if (request.has_text()) RETURN_IF_ERROR(CheckTextSettings(text));
  if (text.embedder().empty())
    return CheckSchema(request.collection(), request.dimension(),
                       request.metric(), text);
  ASSIGN_OR_RETURN(const size_t dimension,
                   context.embedders.Probe(text, context.workers));
  if (request.dimension() != 0 && request.dimension() != dimension) {
    return InvalidArgument(
        "the dimension is %d, but the embedder \"%s\" gives %d values. Leave "
        "the dimension out.",
        request.dimension(), text.embedder(), dimension);
  }
  return CheckSchema(request.collection(), dimension,
                     request.metric() == v1::BASE_METRIC_UNSPECIFIED
                         ? v1::COSINE
                         : request.metric(),
                     text);
}

absl::Status CreateCollection(Context& context,
                              const v1::CreateCollectionRequest& request,
                              v1::Collection& reply) {
  ASSIGN_OR_RETURN(const store::Schema schema, SchemaFor(context, request));
  RETURN_IF_ERROR(
      CheckTrainingOptions(request.auto_training().options(), schema));
  return operations::CreateCollection(
      DescribingMutation(context, request, reply), schema, request);
}

absl::StatusOr<store::Schema> SchemaOfCopy(
    Context& context, const v1::CopyCollectionRequest& request,
    const store::Head& source) {
  v1::TextSettings text =
      source.text ? ToProto(*source.text) : v1::TextSettings();
  v1::TextSettings asked = request.text();
  if (asked.field().empty()) asked.set_field(text.field());
  if (asked.language().empty()) asked.set_language(text.language());
  if (!asked.embedder().empty()) {
    v1::CreateCollectionRequest wanted;
    wanted.set_collection(request.destination());
    *wanted.mutable_text() = asked;
    return SchemaFor(context, wanted);
  }
  if (request.has_text()) {
    RETURN_IF_ERROR(CheckTextSettings(asked));
    if (source.embeds() && asked.field() != text.field()) {
      return InvalidArgument(
          "another text field needs other vectors; name the embedder too");
    }
    text.MergeFrom(asked);
  }
  return CheckSchema(request.destination(), source.dimension,
                     ToProto(source.metric), text);
}

absl::Status CopyCollection(Context& context,
                            const v1::CopyCollectionRequest& request,
                            v1::Job& reply) {
  RETURN_IF_ERROR(context.grants.Check(context.method, Role::kAdmin,
                                       request.destination()));
  ASSIGN_OR_RETURN(
      const store::Head source,
      context.runtime.store.Get(store::FindCollection, request.collection()));
  ASSIGN_OR_RETURN(const store::Schema schema,
                   SchemaOfCopy(context, request, source));
  if (schema.text != nullptr) {
    RETURN_IF_ERROR(CheckField(*source.fields, schema.text->field,
                               "the text field of the copy"));
  }
  v1::Copy copy;
  copy.set_source(source.name);
  copy.set_source_uid(absl::StrFormat("%016x", source.uid));
  copy.set_embeds(!request.text().embedder().empty());
  return operations::CreateCollection(
      MutationOf(context, request.destination(), request.request_id(), reply),
      schema, {},
      [&](store::Connection& db, store::Head& head) -> absl::Status {
        ASSIGN_OR_RETURN(reply, QueueCopy(db, head, copy));
        return absl::OkStatus();
      });
}

absl::Status GetCollection(Context& context,
                           const v1::GetCollectionRequest& request,
                           v1::Collection& reply) {
  ASSIGN_OR_RETURN(const Pinned pinned, Pin(context, request));
  return Describe(pinned, reply);
}

absl::Status ListCollections(Context& context,
                             const v1::ListCollectionsRequest& request,
                             v1::ListCollectionsResponse& reply) {
  ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size(), 1000));
  ASSIGN_OR_RETURN(
      const std::vector<store::Head> heads,
      context.runtime.store.Get(store::ListCollections, request.page_token(),
                                RowsToList(context, size)));
  PageBudget budget;
  for (const store::Head& head : heads) {
    if (!context.grants.RoleOn(head.name)) continue;
    v1::Collection description;
    const bool wanted = reply.collections_size() < size;
    if (wanted) RETURN_IF_ERROR(DescribeCollection(context, head, description));
    if (!wanted || !budget.Fits(description.ByteSizeLong())) {
      reply.set_next_page_token(reply.collections().rbegin()->name());
      break;
    }
    *reply.add_collections() = description;
  }
  return absl::OkStatus();
}

absl::Status MergeAutoTraining(const v1::UpdateCollectionRequest& request,
                               const store::Schema& schema,
                               v1::AutoTraining& setting) {
  using google::protobuf::util::FieldMaskUtil;
  google::protobuf::FieldMask mask;
  for (const std::string& path : request.auto_training_fields()) {
    if (!FieldMaskUtil::IsValidPath<v1::AutoTraining>(path)) {
      return InvalidArgument(
          "auto_training_fields has \"%.200s\"; name after_judgements, "
          "label_field, options, or one of the options as in options.loss",
          path);
    }
    mask.add_paths(path);
  }
  if (!mask.paths().empty()) {
    FieldMaskUtil::MergeOptions replacing;
    replacing.set_replace_message_fields(true);
    FieldMaskUtil::MergeMessageTo(request.auto_training(), mask, replacing,
                                  &setting);
  } else if (request.has_auto_training()) {
    setting = request.auto_training();
  } else {
    return absl::OkStatus();
  }
  return CheckTrainingOptions(setting.options(), schema);
}

absl::Status CheckUnused(const View& view, const std::string& field) {
  if (field.empty()) return InvalidArgument("forget_fields has an empty name");
  RETURN_IF_ERROR(CheckField(*view.head.fields, field, "forget_fields"));
  ASSIGN_OR_RETURN(const Filter having, Filter::Has(field));
  ASSIGN_OR_RETURN(const size_t count, view.snapshot->Count(having));
  if (count == 0) return absl::OkStatus();
  return FailedPrecondition(
      "%d items have the field \"%.200s\". Unset it in them first.", count,
      field);
}

absl::Status UpdateCollection(Context& context,
                              const v1::UpdateCollectionRequest& request,
                              v1::Collection& reply) {
  const operations::Mutation mutation =
      DescribingMutation(context, request, reply);
  Pinned unused_at;
  if (!request.forget_fields().empty()) {
    if (mutation.WasMade().value_or(false)) return absl::OkStatus();
    ASSIGN_OR_RETURN(unused_at, PinLatest(context, request.collection()));
    for (const std::string& field : request.forget_fields())
      RETURN_IF_ERROR(CheckUnused(*unused_at.view, field));
  }
  RETURN_IF_ERROR(operations::UpdateCollection(
      mutation, request, unused_at.view ? &unused_at.view->head : nullptr,
      [&](const store::Schema& schema, v1::AutoTraining& setting) {
        return MergeAutoTraining(request, schema, setting);
      }));
  context.runtime.job_queued.Raise();
  const auto pinned = context.catalog.TryPin(request.collection(), {});
  return pinned ? Describe(*pinned, reply) : absl::OkStatus();
}

absl::Status DeleteCollection(Context& context,
                              const v1::DeleteCollectionRequest& request,
                              v1::DeleteCollectionResponse& reply) {
  if (const store::Alias* alias = context.target.alias()) {
    return FailedPrecondition(
        "\"%s\" is an alias of collection \"%s\". Delete the alias, or name "
        "the collection itself.",
        alias->name, alias->collection);
  }
  RETURN_IF_ERROR(
      operations::DeleteCollection(MutationOf(context, request, reply)));
  Log(Level::kInfo, "deleted the collection",
      {{"collection", request.collection()}});
  return absl::OkStatus();
}

}  // namespace

absl::Status DescribeCollection(Context& context, const store::Head& head,
                                v1::Collection& description) {
  const auto pinned =
      context.catalog.Pin(head.name, {.writes = {head.uid, head.version}});
  if (pinned.ok()) return Describe(*pinned, description);
  RETURN_IF_ERROR(DescribeHead(head, description));
  description.set_problem(std::string(pinned.status().message()));
  return absl::OkStatus();
}

std::vector<Method> CollectionMethods() {
  Method create("CreateCollection", Role::kAdmin, Lane::kWrite,
                CreateCollection);
  create.follows_aliases = false;
  return {create,
          {"CopyCollection", Role::kAdmin, Lane::kWrite, CopyCollection},
          {"GetCollection", Role::kRead, Lane::kMemory, GetCollection},
          {"ListCollections", Role::kRead, Lane::kRead, ListCollections},
          {"UpdateCollection", Role::kAdmin, Lane::kWrite, UpdateCollection},
          {"DeleteCollection", Role::kAdmin, Lane::kWrite, DeleteCollection}};
}

}  // namespace nearbound
