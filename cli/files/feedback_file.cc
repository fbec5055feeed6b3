#include "cli/files/feedback_file.h"

#include "absl/container/flat_hash_set.h"
#include "base/status.h"
#include "cli/files/item_file.h"
#include "cli/files/item_reader.h"
#include "cli/files/json_table.h"
#include "cli/files/judgement_file.h"
#include "cli/files/list_cell.h"

namespace nearbound {
namespace {

constexpr int kMaxShown = 100;

constexpr const char* kExample =
    R"({"id": "5", "shown": ["7", "3"], "clicked": ["3"]})";

absl::Status ReadIds(const char* name, Cell cell,
                     google::protobuf::RepeatedPtrField<std::string>& ids) {
  if (cell.blank()) return absl::OkStatus();
  auto entries =
      cell.form == Cell::kLiteral ? SplitList(cell.text) : std::nullopt;
  if (!entries) {
    return InvalidArgument(
        R"(%s is %s; give a list of ids, such as ["7", "3"])", name,
        Quoted(cell.text));
  }
  for (ListEntry& entry : *entries) {
    const Cell id = {entry.text, entry.quoted ? Cell::kString : Cell::kLiteral};
    if (const absl::Status status = CheckIdCell(id); !status.ok()) {
      return At(std::string("in ") + name, status);
    }
    ids.Add(std::move(entry.text));
  }
  return absl::OkStatus();
}

absl::Status CheckResults(const v1::Feedback& feedback) {
  if (feedback.shown_size() > kMaxShown) {
    return InvalidArgument("shown has %d ids; give the first %d at most",
                           feedback.shown_size(), kMaxShown);
  }
  absl::flat_hash_set<std::string_view> shown;
  for (const std::string& id : feedback.shown()) {
    if (shown.insert(id).second) continue;
    return InvalidArgument("shown has the id %s twice; give each result once",
                           Quoted(id));
  }
  for (const std::string& id : feedback.clicked()) {
    if (shown.contains(id)) continue;
    return InvalidArgument(
        "clicked has the id %s, which is not in shown; give the ids of the "
        "results that were clicked, not their positions",
        Quoted(id));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<FeedbackFile> FeedbackFile::Open(const std::string& path,
                                                const std::string& encoding,
                                                v1::Collection collection) {
  FeedbackFile file;
  file.collection_ = std::move(collection);
  ASSIGN_OR_RETURN(file.source_, Source::Open(path, encoding));
  if (file.source_->format != FileFormat::kJsonLines) {
    return InvalidArgument(
        "%s is not JSON Lines; give a line such as %s for each search",
        file.source_->file.name(), kExample);
  }
  ASSIGN_OR_RETURN(file.table_, OpenJsonTable(*file.source_->text));
  RETURN_IF_ERROR(file.CheckAll());
  return file;
}

absl::Status FeedbackFile::CheckAll() {
  for (v1::Feedback feedback;; ++size_) {
    ASSIGN_OR_RETURN(const bool found, Next(feedback));
    if (!found) break;
  }
  const std::string& name = source_->file.name();
  if (size_ == 0) {
    return InvalidArgument(
        "%s has no search with results; give a line such as %s for each", name,
        kExample);
  }
  // Clicks under another name would otherwise be logged as no clicks.
  if (columns_.clicked < 0) {
    return InvalidArgument(
        "no line of %s has the member clicked; give the clicks that name, with "
        "[] for none",
        name);
  }
  skipped_count_ = 0;
  return table_->Rewind();
}

void FeedbackFile::FindColumns() {
  known_names_ = table_->names().size();
  columns_ = {.id = table_->Find("id"),
              .vector = table_->Find("vector"),
              .text = table_->Find("text"),
              .shown = table_->Find("shown"),
              .clicked = table_->Find("clicked"),
              .model_version = table_->Find("model_version"),
              .trial_token = table_->Find("trial_token")};
}

absl::StatusOr<bool> FeedbackFile::Next(v1::Feedback& feedback) {
  for (;; ++skipped_count_) {
    ASSIGN_OR_RETURN(const bool found, table_->Next());
    if (!found) return false;
    if (table_->names().size() > known_names_) FindColumns();
    feedback.Clear();
    const absl::Status status = Read(feedback);
    if (!status.ok()) return At(Place(), status);
    if (!feedback.shown().empty()) return true;
  }
}

absl::Status FeedbackFile::Read(v1::Feedback& feedback) const {
  RETURN_IF_ERROR(ReadQuery(*feedback.mutable_query()));
  if (CellAt(columns_.shown).blank()) {
    return InvalidArgument("the member shown is missing; write a line as %s",
                           kExample);
  }
  RETURN_IF_ERROR(
      ReadIds("shown", CellAt(columns_.shown), *feedback.mutable_shown()));
  RETURN_IF_ERROR(ReadIds("clicked", CellAt(columns_.clicked),
                          *feedback.mutable_clicked()));
  ASSIGN_OR_RETURN(const std::optional<int> version,
                   ParseModelVersion(CellAt(columns_.model_version).text));
  if (version) feedback.set_model_version(*version);
  feedback.set_trial_token(std::string(CellAt(columns_.trial_token).text));
  return CheckResults(feedback);
}

absl::Status FeedbackFile::ReadQuery(v1::Point& query) const {
  const Cell id = CellAt(columns_.id);
  const Cell vector = CellAt(columns_.vector);
  // Beside an id, a text is only there for people to read.
  if (const Cell text = CellAt(columns_.text);
      id.blank() && !Trimmed(text.text).empty() && !text.blank()) {
    ASSIGN_OR_RETURN(*query.mutable_text(), QueryText(text));
    if (vector.blank()) return absl::OkStatus();
  }
  if (id.blank() == vector.blank()) {
    return InvalidArgument(
        "the line has %s; give the query as one of them: a stored item's id, "
        "a list of numbers or a text",
        id.blank() ? "neither id nor vector nor text" : "both id and vector");
  }
  if (vector.blank()) {
    query.set_id(std::string(id.text));
    return CheckIdCell(id);
  }
  ASSIGN_OR_RETURN(const std::vector<double> values, ParseVector(vector.text));
  RETURN_IF_ERROR(SetVector(values, *query.mutable_vector()->mutable_values()));
  return CheckVector(collection_, query.vector().values());
}

}  // namespace nearbound
