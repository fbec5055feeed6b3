#include "server/backup/writer.h"

#include <algorithm>
#include <deque>
#include <limits>

#include "backup/backup_record.pb.h"
#include "server/backup/framing.h"
#include "server/store/feedback.h"
#include "server/store/fields.h"
#include "server/store/items.h"
#include "server/store/judgement_records.h"
#include "server/store/models.h"
#include "server/store/records.h"
#include "server/store/text.h"

namespace nearbound::backup {
namespace {

constexpr size_t kRecordBytes = 1 << 20;
// A record is held as a message, encoded, and framed.
constexpr size_t kCopies = 3;
// How much larger metadata can be in a message than encoded.
constexpr size_t kMetadataGrowth = 16;
constexpr size_t kMessageBytes = 128;
constexpr std::string_view kWork = "this backup";

using Emit = absl::FunctionRef<absl::Status(std::string_view)>;

absl::Status AddItem(const store::ItemRow& row, Record::Items& items) {
  if (row.updated) return DecodeItem(row, *items.add_updated_items());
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
  DescribeFields(*head.fields, *state.mutable_fields());
  v1::Collection holder;
  RETURN_IF_ERROR(Decode(head.vector_columns, holder));
  *state.mutable_vector_columns() = holder.vector_columns();
  return Decode(head.auto_training, *state.mutable_auto_training());
}

class Writer {
 public:
  Writer(store::Store& store, MemoryBudget& memory, const store::Head& first,
         Emit emit)
      : store_(store),
        budget_(memory),
        memory_(memory.Hold()),
        cursor_(first),
        emit_(emit) {}

  // NotFound if something that belongs in the backup has been deleted since.
  absl::Status Write() {
    RETURN_IF_ERROR(Hold(2 * kCopies * kRecordBytes));
    record_.mutable_header()->set_name(head().name);
    record_.mutable_header()->set_dimension(head().dimension);
    record_.mutable_header()->set_metric(ToProto(head().metric));
    if (head().text)
      *record_.mutable_header()->mutable_text() = ToProto(*head().text);
    RETURN_IF_ERROR(Flush());
    while (!cursor_.whole()) RETURN_IF_ERROR(WriteItems());
    RETURN_IF_ERROR(SetState(head(), *record_.mutable_state()));
    RETURN_IF_ERROR(Flush());
    while (!judgements_.empty()) RETURN_IF_ERROR(WriteJudgements());
    for (int64_t written = head().last_feedback - head().feedback;
         written < head().last_feedback;)
      RETURN_IF_ERROR(WriteFeedback(written));
    for (const store::ModelRow& model : models_) {
      RETURN_IF_ERROR(WriteModel(model.version));
    }
    record_.mutable_end();
    return Flush();
  }

 private:
  const store::Head& head() const { return cursor_.head(); }

  absl::Status Hold(size_t bytes) {
    return memory_.Grow(bytes, MemoryBudget::Purpose::kCall, kWork);
  }

  absl::Status Flush() {
    const std::string bytes = frames_.Frame(record_.SerializeAsString());
    record_.Clear();
    return emit_(bytes);
  }

  absl::Status WriteItems() {
    Record::Items& items = *record_.mutable_items();
    RETURN_IF_ERROR(store_.Read([&](store::Connection& db) -> absl::Status {
      absl::Status decoded;
      size_t bytes = 0;
      RETURN_IF_ERROR(cursor_.Next(db, [&](const store::ItemRow& row) {
        decoded = AddItem(row, items);
        bytes += kMessageBytes + row.id.size() + row.vector.size() +
                 kMetadataGrowth * row.metadata.size() / kCopies;
        return decoded.ok() && bytes < kRecordBytes;
      }));
      RETURN_IF_ERROR(decoded);
      return cursor_.whole() ? ListTheRest(db) : absl::OkStatus();
    }));
    return Flush();
  }

  // These have no tombstones to replay, and so are listed at one moment. Their
  // inline vectors and files never change, and are read a piece at a time.
  absl::Status ListTheRest(store::Connection& db) {
    absl::Status held;
    RETURN_IF_ERROR(
        store::VisitJudgements(db, head().uid, [&](store::JudgementRow row) {
          size_t bytes = sizeof(row) + row.judge.capacity();
          for (const store::End& end : row.ends()) bytes += end.id.capacity();
          held = Hold(bytes);
          judgements_.push_back(std::move(row));
          return held.ok();
        }));
    RETURN_IF_ERROR(held);
    ASSIGN_OR_RETURN(models_,
                     store::ListModels(db, head().uid, -1,
                                       std::numeric_limits<int64_t>::max()));
    return absl::OkStatus();
  }

  absl::Status WriteJudgements() {
    const size_t most_bytes =
        3 * (head().dimension * sizeof(float) + 4 * kMessageBytes);
    const auto end =
        judgements_.begin() +
        std::min(judgements_.size(), kRecordBytes / most_bytes + 1);
    const std::vector<store::JudgementRow> rows(judgements_.begin(), end);
    ASSIGN_OR_RETURN(
        const store::QueryVectors vectors,
        store_.Get(
            [&](store::Connection& db) -> absl::StatusOr<store::QueryVectors> {
              RETURN_IF_ERROR(store::ReadHead(db, head()).status());
              return store::ReadQueryVectors(db, head().uid, rows);
            }));
    Record::Judgements& record = *record_.mutable_judgements();
    // Texts can make them far larger.
    for (size_t bytes = 0; const store::JudgementRow& row : rows) {
      if (bytes > kRecordBytes) break;
      judgements_.pop_front();
      if (!HasItsVectors(row, vectors)) {
        return absl::NotFoundError("a judgement was deleted");
      }
      DescribeJudgement(row, vectors, *record.add_judgements());
      bytes += record.judgements().rbegin()->ByteSizeLong();
      for (const store::End& point : row.all_ends) {
        record.add_vector_hashes(point.vector_hash);
      }
    }
    return Flush();
  }

  // What the log drops meanwhile is left out, as it soon would be anyway.
  absl::Status WriteFeedback(int64_t& written) {
    constexpr int64_t kRowsPerRead = 256;
    const int64_t after = std::exchange(written, head().last_feedback);
    auto& feedback = *record_.mutable_feedback()->mutable_feedback();
    absl::Status decoded;
    size_t bytes = 0;
    RETURN_IF_ERROR(store_.Read([&](store::Connection& db) {
      return store::VisitFeedbackAfter(
          db, head().uid, after, kRowsPerRead,
          [&](const store::FeedbackRow& row) {
            if (row.number > head().last_feedback) return false;
            written = row.number;
            decoded = Decode(row.record, *feedback.Add());
            return decoded.ok() &&
                   (bytes += kCopies * row.record.size()) < kRecordBytes;
          });
    }));
    RETURN_IF_ERROR(decoded);
    return Flush();
  }

  absl::Status WriteModel(int64_t version) {
    ASSIGN_OR_RETURN(store::ModelRow row,
                     store_.Get(store::ReadModel, head(), version,
                                store::ModelFile::kInclude));
    ASSIGN_OR_RETURN(const MemoryBudget::Reservation copies,
                     budget_.Reserve(kCopies * row.file.size(),
                                     MemoryBudget::Purpose::kCall, kWork));
    Record::Model& model = *record_.mutable_model();
    model.set_version(version);
    model.set_file(std::move(row.file));
    RETURN_IF_ERROR(Decode(row.description, *model.mutable_description()));
    return Flush();
  }

  store::Store& store_;
  MemoryBudget& budget_;
  MemoryBudget::Reservation memory_;
  store::ItemCursor cursor_;
  Emit emit_;
  FrameWriter frames_;
  Record record_;
  std::deque<store::JudgementRow> judgements_;
  std::vector<store::ModelRow> models_;  // Without their files.
};

}  // namespace

absl::Status WriteBackup(
    store::Store& store, MemoryBudget& memory, std::string_view collection,
    absl::FunctionRef<absl::Status(std::string_view)> emit) {
  ASSIGN_OR_RETURN(const store::Head first,
                   store.Get(store::FindCollection, collection));
  absl::Status written = Writer(store, memory, first, emit).Write();
  if (absl::IsAborted(written)) {
    return Error(written.code(), "%s. Try again.", written.message());
  }
  if (!absl::IsNotFound(written)) return written;
  return Error(
      absl::StatusCode::kAborted,
      "collection \"%s\", or one of its models or judgements, was "
      "deleted during the backup, which is therefore incomplete. Try again.",
      first.name);
}

}  // namespace nearbound::backup
