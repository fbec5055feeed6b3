#include "cli/files/judgement_file.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "base/status.h"
#include "cli/files/cells.h"
#include "cli/files/csv_table.h"
#include "cli/files/item_reader.h"
#include "cli/files/json_lines.h"
#include "cli/files/npy.h"

namespace nearbound {
namespace {

// The columns of a file that does not name them.
const std::vector<std::string>& PairColumns() {
  static const std::vector<std::string> columns = {"a", "b", "similar"};
  return columns;
}

// Whether a spreadsheet might rewrite the id, as it does 007, 7e0, 1-2, true
// and numbers of over 11 digits. Leading apostrophes are looked past, so that
// the guard can be undone.
bool IsFragile(std::string_view id) {
  id.remove_prefix(std::min(id.find_first_not_of("' "), id.size()));
  const bool plain = std::ranges::all_of(id, absl::ascii_isdigit) &&
                     id.size() <= 11 && !IsZeroPadded(id);
  return !plain && (id.find_first_of("0123456789.") == 0 ||
                    KeyOf(id) == "true" || KeyOf(id) == "false");
}

bool IsHeader(const CsvRow& row) {
  const auto has = [&](const std::string& name) {
    return std::ranges::any_of(row.cells, [&](const std::string& cell) {
      const std::string key = KeyOf(cell);
      return key == name || key == name + "_vector" || key == "#_" + name;
    });
  };
  // "a,b,yes" is a pair of the items a and b.
  const bool labelled = row.Extent() == 3 && ParseLabel(row.cells[2]) &&
                        KeyOf(row.cells[2]) != "similar";
  return has("anchor") || (has("a") && has("b") && !labelled);
}

class CsvRecords : public RecordReader {
 public:
  explicit CsvRecords(CsvTable table) : table_(std::move(table)) {
    table_.AllowShortRows();
    for (const std::string& name : table_.names()) keys_.push_back(KeyOf(name));
  }

  absl::StatusOr<bool> Next(Record& record) override {
    ASSIGN_OR_RETURN(const bool found, table_.Next());
    if (!found) return false;
    if (keys_.empty() && table_.width() > 3) {
      return InvalidArgument(
          "%s: there is no header with the columns a, b and similar; add one",
          Place());
    }
    const std::vector<std::string>& keys =
        keys_.empty() ? PairColumns() : keys_;
    for (size_t column = 0; column < table_.width(); ++column) {
      record[keys[column]] = Unguarded(table_.cell(column));
    }
    if (!record.contains("distance") ||
        KeyOf(record["source"]) != "suggested") {
      return true;
    }
    for (const char* point : {"a", "b"}) {
      std::string& id = record[point];
      if (id.starts_with('\'') && IsFragile(id)) id.erase(0, 1);
    }
    return true;
  }

  absl::Status Rewind() override { return table_.Rewind(); }
  std::string Place() const override { return table_.Place(); }

 private:
  CsvTable table_;
  std::vector<std::string> keys_;
};

// Rows of two row numbers and perhaps a label.
class NpyRecords : public RecordReader {
 public:
  explicit NpyRecords(NpyReader reader) : reader_(std::move(reader)) {}

  absl::StatusOr<bool> Next(Record& record) override {
    ASSIGN_OR_RETURN(const std::span<const double> row, reader_.NextRow());
    for (size_t column = 0; column < row.size(); ++column) {
      const double value = row[column];
      if (column >= 3 || value != std::floor(value) ||
          std::abs(value) >= 0x1p53) {
        return InvalidArgument(
            "%s: a row must be the whole numbers a, b and similar, each below "
            "2^53",
            Place());
      }
      record[PairColumns()[column]] = absl::StrFormat("%.0f", value);
    }
    return !row.empty();
  }

  absl::Status Rewind() override {
    reader_.Rewind();
    return absl::OkStatus();
  }

  std::string Place() const override { return reader_.Place(); }

 private:
  NpyReader reader_;
};

absl::StatusOr<std::unique_ptr<RecordReader>> OpenRecords(Source& source) {
  if (source.format == FileFormat::kJsonLines) {
    return OpenJsonRecords(*source.text);
  }
  if (source.format == FileFormat::kNpy) {
    ASSIGN_OR_RETURN(NpyReader reader, NpyReader::Open(source.file));
    return std::make_unique<NpyRecords>(std::move(reader));
  }
  ASSIGN_OR_RETURN(
      CsvTable table,
      CsvTable::Open(*source.text, [](std::span<const CsvRow> rows) {
        return IsHeader(rows[0]);
      }));
  return std::make_unique<CsvRecords>(std::move(table));
}

absl::Status ReadPoint(Record& record, const std::string& name,
                       v1::Point& point) {
  const std::string& id = record[name];
  const std::string& vector = record[name + "_vector"];
  if (id.empty() == vector.empty()) {
    return InvalidArgument(
        "the row needs either an id in the column %s or a list of numbers in "
        "%s_vector",
        name, name);
  }
  if (!id.empty()) {
    point.set_id(id);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::vector<double> values, ParseVector(vector));
  return SetVector(values, *point.mutable_vector()->mutable_values());
}

absl::Status ReadProvenance(Record& record, v1::Judgement& judgement) {
  // A user's own column of this name may mean something else.
  v1::Judgement::Source source = v1::Judgement::UPLOADED;
  v1::Judgement::Source_Parse(absl::AsciiStrToUpper(KeyOf(record["source"])),
                              &source);
  judgement.set_source(source);

  const std::string& text = record["model_version"];
  if (Trimmed(text).empty()) return absl::OkStatus();
  const double version = ParseNumber(text).value_or(-1);
  if (!(version >= 0 && version < 1e9) || version != std::floor(version)) {
    return InvalidArgument("the model_version %s is not a model's number",
                           Quoted(text));
  }
  judgement.set_model_version(static_cast<int>(version));
  return absl::OkStatus();
}

// A blank label is left unset.
absl::Status ReadLabel(Record& record, v1::Pair& pair) {
  const char* column = record.contains("similar") ? "similar" : "label";
  if (!record.contains(column)) {
    return InvalidArgument(
        "there is no column named similar; a pairs file has the columns a, b "
        "and similar");
  }
  if (Trimmed(record[column]).empty()) return absl::OkStatus();
  const std::optional<bool> similar = ParseLabel(record[column]);
  if (!similar) {
    return InvalidArgument(
        "the label %s is not 1, 0, yes, no, true or false; correct it, or if "
        "this is the header, name the columns a, b and similar",
        Quoted(record[column]));
  }
  pair.set_similar(*similar);
  return absl::OkStatus();
}

absl::Status ReadJudgement(Record& record, bool labelled,
                           v1::Judgement& judgement) {
  RETURN_IF_ERROR(ReadProvenance(record, judgement));
  if (record.contains("anchor") || record.contains("anchor_vector")) {
    v1::Triplet& triplet = *judgement.mutable_triplet();
    RETURN_IF_ERROR(ReadPoint(record, "anchor", *triplet.mutable_anchor()));
    RETURN_IF_ERROR(ReadPoint(record, "nearer", *triplet.mutable_nearer()));
    return ReadPoint(record, "farther", *triplet.mutable_farther());
  }
  v1::Pair& pair = *judgement.mutable_pair();
  if (labelled) RETURN_IF_ERROR(ReadLabel(record, pair));
  RETURN_IF_ERROR(ReadPoint(record, "a", *pair.mutable_a()));
  return ReadPoint(record, "b", *pair.mutable_b());
}

}  // namespace

absl::StatusOr<JudgementFile> JudgementFile::Open(const std::string& path,
                                                  const std::string& encoding,
                                                  bool labelled) {
  JudgementFile file;
  file.labelled_ = labelled;
  ASSIGN_OR_RETURN(file.source_, Source::Open(path, encoding));
  ASSIGN_OR_RETURN(file.records_, OpenRecords(*file.source_));
  return file;
}

absl::StatusOr<bool> JudgementFile::Next(v1::Judgement& judgement) {
  while (true) {
    Record record;
    ASSIGN_OR_RETURN(const bool found, records_->Next(record));
    if (!found) return false;
    judgement.Clear();
    const absl::Status status = ReadJudgement(record, labelled_, judgement);
    if (!status.ok()) return At(Place(), status);
    if (!labelled_ || !judgement.has_pair() || judgement.pair().has_similar()) {
      return true;
    }
    ++blank_count_;
  }
}

absl::Status JudgementFile::Rewind() {
  blank_count_ = 0;
  return records_->Rewind();
}

absl::StatusOr<std::vector<v1::Pair>> ReadAllPairs(const std::string& path,
                                                   const std::string& encoding,
                                                   bool labelled) {
  ASSIGN_OR_RETURN(JudgementFile file,
                   JudgementFile::Open(path, encoding, labelled));
  std::vector<v1::Pair> pairs;
  for (v1::Judgement judgement;;) {
    ASSIGN_OR_RETURN(const bool found, file.Next(judgement));
    if (!found) break;
    if (!judgement.has_pair()) {
      return InvalidArgument("%s: this is a triplet; give pairs", file.Place());
    }
    pairs.push_back(std::move(*judgement.mutable_pair()));
  }
  if (pairs.empty()) return InvalidArgument("%s has no pairs", path);
  return pairs;
}

std::vector<const v1::Point*> PointsOf(const v1::Judgement& judgement) {
  if (judgement.has_pair()) {
    return {&judgement.pair().a(), &judgement.pair().b()};
  }
  const v1::Triplet& triplet = judgement.triplet();
  return {&triplet.anchor(), &triplet.nearer(), &triplet.farther()};
}

std::string SuggestedIdCell(const std::string& id) {
  return IsFragile(id) ? "'" + id : Guarded(id);
}

}  // namespace nearbound
