#include "server/backup/restorer.h"

#include <algorithm>
#include <limits>

#include "backup/backup_record.pb.h"
#include "base/timestamp.h"
#include "index/text/analyzer.h"
#include "metric/model_file.h"
#include "server/calls/request_arena.h"
#include "server/embed/letters.h"
#include "server/jobs/queue.h"
#include "server/store/fields.h"
#include "server/store/judgement_records.h"
#include "server/store/model_records.h"
#include "server/store/records.h"
#include "server/store/validation.h"
#include "server/store/void_judgements.h"
#include "server/trials/feedback_log.h"

namespace nearbound::backup {
namespace {

// Leaves room for later versions in the API's 32 bits.
constexpr int64_t kMaxModelVersion = std::numeric_limits<int32_t>::max() / 2;

constexpr std::string_view kWork = "this restore";

absl::Status Malformed(const char* fault) {
  return InvalidArgument("the backup %s; nothing was restored", fault);
}

bool MayFollow(int kind, int last) {
  switch (kind) {
    case Record::kHeader:
      return last == Record::KIND_NOT_SET;
    case Record::kItems:
    case Record::kState:
      return last == Record::kHeader || last == Record::kItems;
    case Record::kJudgements:
      return last == Record::kState || last == Record::kJudgements;
    case Record::kFeedback:
      return last == Record::kFeedback || MayFollow(Record::kJudgements, last);
    case Record::kModel:
      return last == Record::kModel || MayFollow(Record::kFeedback, last);
    case Record::kEnd:
      return last == Record::kModel;
    default:
      return false;
  }
}

absl::Status StoreHeader(store::Connection& db, const Record::Header& header,
                         store::Head& head) {
  const std::string name = head.name.empty() ? header.name() : head.name;
  ASSIGN_OR_RETURN(
      const store::Schema schema,
      CheckSchema(name, header.dimension(), header.metric(), header.text()));
  if (schema.text != nullptr)
    RETURN_IF_ERROR(CheckLanguage(schema.text->language));
  if (schema.embeds() && schema.text->embedder == embed::kLetters &&
      schema.dimension != embed::kLettersDimension) {
    return Malformed("has the wrong dimension for its embedder");
  }
  RETURN_IF_ERROR(store::CheckNameIsFree(db, name));
  ASSIGN_OR_RETURN(head, store::DraftCollection(db, schema));
  return absl::OkStatus();
}

absl::Status StoreUpdates(store::Connection& db, const Record::Items& items,
                          const store::Head& head) {
  std::vector<std::string> metadata(items.updated_items_size());
  std::vector<store::ItemRow> rows;
  for (const v1::Item& item : items.updated_items()) {
    const Place place = {"updated_items", rows.size()};
    RETURN_IF_ERROR(CheckValues(item.metadata(), place));
    const std::string& encoded = metadata[rows.size()] =
        EncodeMetadata(item.metadata());
    RETURN_IF_ERROR(CheckMetadataSize(encoded, place));
    rows.push_back({.id = item.id(), .metadata = encoded});
  }
  return store::OverwriteMetadata(db, head.uid, rows);
}

absl::Status StoreItems(store::Connection& db, const Record::Items& items,
                        const store::Head& head, LearnedFields& fields) {
  RETURN_IF_ERROR(StoreUpdates(db, items, head));
  for (const auto* list : {&items.updated_items(), &items.items()}) {
    for (const v1::Item& item : *list) fields.Add(item.metadata());
  }
  ASSIGN_OR_RETURN(ItemBatch batch, ItemBatch::Check(head, items.items()));
  for (const std::string& id : items.deleted_ids()) {
    RETURN_IF_ERROR(CheckId(id, {"deleted_ids", batch.rows.size()}));
    batch.rows.push_back({id});
  }
  return store::WriteItems(db, head, batch.rows);
}

absl::Status StoreState(const Record::State& state, store::Head& head) {
  RETURN_IF_ERROR(CheckTrainingOptions(state.auto_training().options(), head));
  if (state.next_model() > kMaxModelVersion) {
    return Malformed("numbers its models too high");
  }
  head.auto_training = state.auto_training().SerializeAsString();
  head.auto_training_paused = state.auto_training_paused() ? 1 : 0;
  head.live_model = state.live_model();
  head.previous_model = state.previous_model();
  head.next_model = state.next_model();
  return absl::OkStatus();
}

absl::Status StoreJudgements(store::Connection& db,
                             const Record::Judgements& record,
                             store::Head& head) {
  if (record.vector_hashes_size() != 3 * record.judgements_size()) {
    return Malformed("has judgements without their hashes");
  }
  JudgementBatch batch;
  for (int hash = 0; const v1::Judgement& judgement : record.judgements()) {
    RETURN_IF_ERROR(batch.Add(head, judgement));
    batch.rows.back().time = absl::ToUnixMillis(
        ParseTimestamp(judgement.time()).value_or(absl::UnixEpoch()));
    for (store::End& end : batch.rows.back().all_ends) {
      if (!end.id.empty()) end.vector_hash = record.vector_hashes(hash);
      ++hash;
    }
  }
  return store::WriteJudgements(db, head, batch.rows, batch.vectors).status();
}

}  // namespace

Restorer::Restorer(store::Store& store, MemoryBudget& memory, std::string name)
    : store_(store), memory_(memory), buffer_(memory.Hold()) {
  head_.name = std::move(name);
}

Restorer::~Restorer() {
  if (head_.uid == 0) return;
  // If this fails, the draft expires.
  store_
      .Write(
          [&](store::Connection& db) {
            return store::DropDraft(db, head_.uid);
          },
          store::Access::kDelete)
      .IgnoreError();
}

absl::Status Restorer::Feed(std::string_view bytes) {
  // The buffer grows by doubling.
  if (const size_t needed = 2 * (frames_.pending_bytes() + bytes.size());
      needed > buffer_.bytes()) {
    RETURN_IF_ERROR(buffer_.Grow(needed - buffer_.bytes(),
                                 MemoryBudget::Purpose::kCall, kWork));
  }
  return frames_.Feed(bytes,
                      [&](std::string_view record) { return Accept(record); });
}

absl::Status Restorer::Accept(std::string_view bytes) {
  // For the message and the rows made from it.
  ASSIGN_OR_RETURN(
      MemoryBudget::Reservation memory,
      memory_.Reserve(3 * bytes.size(), MemoryBudget::Purpose::kCall, kWork));
  RequestArena arena(memory_);
  Record& record = *Record::default_instance().New(arena.get());
  RETURN_IF_ERROR(arena.Parse([&] {
    return record.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))
               ? absl::OkStatus()
               : Malformed("has a record that cannot be read");
  }));
  memory.Resize(2 * bytes.size() + arena.get()->SpaceAllocated());
  if (!MayFollow(record.kind_case(), last_kind_)) {
    return Malformed("has a record of an unknown kind, or out of order");
  }
  last_kind_ = record.kind_case();
  return store_.Write([&](store::Connection& db) { return Store(db, record); });
}

absl::Status Restorer::Store(store::Connection& db, const Record& record) {
  if (record.has_header()) return StoreHeader(db, record.header(), head_);
  RETURN_IF_ERROR(store::KeepDraft(db, head_.uid));
  ++head_.version;
  if (record.has_items()) return StoreItems(db, record.items(), head_, fields_);
  if (record.has_state()) {
    new_judgements_ = record.state().new_judgements();
    // Format 2 lists them, and format 1 does not.
    Fields fields;
    AddFields(record.state().fields(), fields);
    if (fields.empty()) fields = std::move(fields_).Take();
    RETURN_IF_ERROR(store::SaveFields(db, head_, std::move(fields)));
    RETURN_IF_ERROR(
        AdmitVectorColumns(db, head_, record.state().vector_columns()));
    return StoreState(record.state(), head_);
  }
  if (record.has_judgements()) {
    return StoreJudgements(db, record.judgements(), head_);
  }
  if (record.has_feedback()) {
    v1::AddFeedbackResponse counts;
    return LogFeedback(db, head_, record.feedback().feedback(), counts)
        .status();
  }
  if (!record.has_model()) return absl::OkStatus();

  const int64_t version = record.model().version();
  if (version <= last_model_ || version >= head_.next_model ||
      (last_model_ < 0 && version != 0)) {
    return Malformed("has its models out of order");
  }
  last_model_ = version;
  ASSIGN_OR_RETURN(const auto model, ReadModelFile(record.model().file()));
  if (version == 0 &&
      model->parameters() !=
          Model::Untrained(head_.dimension, head_.metric)->parameters()) {
    return Malformed("has a model 0 that is not its base metric");
  }
  return AddModel(db, head_, version, *model, record.model().description());
}

absl::StatusOr<store::Head> Restorer::Finish(Admit admit) {
  if (last_kind_ != Record::kEnd || !frames_.at_boundary()) {
    return Malformed(last_kind_ == Record::kEnd ? "has bytes after its end"
                                                : "is incomplete");
  }
  RETURN_IF_ERROR(store_.Write([&](store::Connection& db) -> absl::Status {
    RETURN_IF_ERROR(store::KeepDraft(db, head_.uid));
    const int64_t live = head_.live_model;
    for (const int64_t version : {head_.previous_model, live}) {
      const absl::Status activated = ActivateModel(db, head_, version);
      if (absl::IsNotFound(activated)) return Malformed("lacks a model");
      RETURN_IF_ERROR(activated);
    }
    ASSIGN_OR_RETURN(const HashedModel model, LoadModel(db, head_, live));
    ASSIGN_OR_RETURN(const int64_t items, store::CountItems(db, head_.uid));
    RETURN_IF_ERROR(admit(items, model.model->output_dimension()));
    head_.new_judgements =
        std::min(new_judgements_, head_.judgements + head_.feedback);
    RETURN_IF_ERROR(store::MarkVoidJudgements(db, head_));
    return store::PublishCollection(db, head_);
  }));
  return head_;
}

}  // namespace nearbound::backup
