#include "server/backup/writer.h"

#include <algorithm>
#include <limits>

#include "backup/backup_record.pb.h"
#include "server/backup/framing.h"
#include "server/calls/judgements.h"
#include "server/store/items.h"
#include "server/store/models.h"
#include "server/store/records.h"

namespace nearbound::backup {
namespace {

constexpr int64_t kAll = std::numeric_limits<int64_t>::max();
constexpr size_t kJudgementsPerRecord = 256;

// What has no tombstones to replay, and so is read at one moment.
struct Remainder {
  absl::Status Read(store::Connection& db, const store::Head& head) {
    ASSIGN_OR_RETURN(judgements, store::NewestJudgements(db, head.uid, kAll));
    std::ranges::reverse(judgements);
    ASSIGN_OR_RETURN(vectors,
                     store::ReadQueryVectors(db, head.uid, judgements));
    ASSIGN_OR_RETURN(models, store::ListModels(db, head.uid, -1, kAll));
    for (store::ModelRow& model : models) {
      ASSIGN_OR_RETURN(model, store::ReadModel(db, head, model.version,
                                               store::ModelFile::kInclude));
    }
    return absl::OkStatus();
  }

  std::vector<store::JudgementRow> judgements;
  store::QueryVectors vectors;
  std::vector<store::ModelRow> models;
};

absl::Status AddItem(const store::ItemRow& row, Record::Items& items) {
  if (!row.deleted()) return DecodeItem(row, *items.add_items());
  items.add_deleted_ids(std::string(row.id));
  return absl::OkStatus();
}

absl::Status SetState(const store::Head& head, Record::State& state) {
  state.set_auto_training_paused(head.auto_training_paused != 0);
  state.set_live_model(head.live_model);
  state.set_previous_model(head.previous_model);
  state.set_next_model(head.next_model);
  state.set_new_judgements(head.new_judgements);
  return Decode(head.auto_training, *state.mutable_auto_training());
}

}  // namespace

absl::Status WriteBackup(
    store::Store& store, std::string_view collection,
    absl::FunctionRef<absl::Status(std::string_view)> emit) {
  FrameWriter frames;
  Record record;
  const auto flush = [&] {
    const std::string bytes = frames.Frame(record.SerializeAsString());
    record.Clear();
    return emit(bytes);
  };

  ASSIGN_OR_RETURN(const store::Head first,
                   store.Get(store::FindCollection, collection));
  record.mutable_header()->set_name(first.name);
  record.mutable_header()->set_dimension(first.dimension);
  record.mutable_header()->set_metric(ToProto(first.metric));
  RETURN_IF_ERROR(flush());

  store::ItemCursor cursor(first);
  Remainder remainder;
  while (!cursor.whole()) {
    Record::Items& items = *record.mutable_items();
    RETURN_IF_ERROR(store.Read([&](store::Connection& db) -> absl::Status {
      absl::Status decoded;
      RETURN_IF_ERROR(cursor.Next(db, [&](const store::ItemRow& row) {
        decoded.Update(AddItem(row, items));
        return true;
      }));
      RETURN_IF_ERROR(decoded);
      return cursor.whole() ? remainder.Read(db, cursor.head())
                            : absl::OkStatus();
    }));
    RETURN_IF_ERROR(flush());
  }

  RETURN_IF_ERROR(SetState(cursor.head(), *record.mutable_state()));
  RETURN_IF_ERROR(flush());
  for (const store::JudgementRow& row : remainder.judgements) {
    Record::Judgements& judgements = *record.mutable_judgements();
    DescribeJudgement(row, remainder.vectors, *judgements.add_judgements());
    for (const store::End& end : row.all_ends) {
      judgements.add_vector_hashes(end.vector_hash);
    }
    if (judgements.judgements_size() == kJudgementsPerRecord ||
        &row == &remainder.judgements.back()) {
      RETURN_IF_ERROR(flush());
    }
  }
  for (store::ModelRow& row : remainder.models) {
    Record::Model& model = *record.mutable_model();
    model.set_version(row.version);
    model.set_file(std::move(row.file));
    RETURN_IF_ERROR(Decode(row.description, *model.mutable_description()));
    RETURN_IF_ERROR(flush());
  }
  record.mutable_end();
  return flush();
}

}  // namespace nearbound::backup
