#include "cli/files/judgement_file.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "base/status.h"
#include "cli/files/cells.h"
#include "cli/files/csv_table.h"
#include "cli/files/item_file.h"
#include "cli/files/json_table.h"
#include "cli/files/npy.h"

namespace nearbound {
namespace {

using Names = std::initializer_list<const char*>;

// Ours, and then those of BEIR, ir_datasets and sentence-transformers.
constexpr Names kNamesOfA = {"a", "query-id", "query_id", "qid"};
constexpr Names kNamesOfB = {"b", "corpus-id", "corpus_id", "doc_id", "docid"};
constexpr Names kNamesOfLabel = {"similar", "label", "relevance", "score"};
constexpr Names kNamesOfNearer = {"nearer", "positive"};
constexpr Names kNamesOfFarther = {"farther", "negative"};

constexpr const char* kColumnAdvice =
    "name the columns a, b and similar, or choose them with --columns";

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

bool IsHeader(const TableRow& row, const std::vector<std::string>& given) {
  const auto has = [&](const std::string& name) {
    return std::ranges::any_of(row.cells, [&](const std::string& cell) {
      const std::string key = KeyOf(cell);
      return key == name || key == name + "_vector" || key == name + "_text" ||
             key == "#_" + name;
    });
  };
  // "a,b,yes" is a pair of the items a and b.
  const bool labelled = row.Extent() == 3 && ParseLabel(row.cells[2]) &&
                        KeyOf(row.cells[2]) != "similar";
  const auto has_given = [&](const std::string& name) {
    return !ParseInteger(name) && has(KeyOf(name));
  };
  return std::ranges::any_of(given, has_given) || has("anchor") ||
         (std::ranges::any_of(kNamesOfA, has) &&
          std::ranges::any_of(kNamesOfB, has) && !labelled);
}

// Rows of two row numbers and perhaps a label.
class NpyTable : public TableReader {
 public:
  explicit NpyTable(NpyReader reader) : reader_(std::move(reader)) {}

  absl::StatusOr<bool> Next() override {
    ASSIGN_OR_RETURN(const std::span<const double> values, reader_.NextRow());
    row_.cells.clear();
    for (const double value : values) {
      if (values.size() > 3 || value != std::floor(value) ||
          std::abs(value) >= 0x1p53) {
        return InvalidArgument(
            "%s: a row must be the whole numbers a, b and similar, each below "
            "2^53",
            Place());
      }
      row_.cells.push_back(absl::StrFormat("%.0f", value));
    }
    return !values.empty();
  }

  absl::Status Rewind() override {
    reader_.Rewind();
    return absl::OkStatus();
  }

  std::string Place() const override { return reader_.Place(); }

 private:
  NpyReader reader_;
};

absl::StatusOr<std::unique_ptr<TableReader>> OpenTable(
    Source& source, const std::vector<std::string>& given) {
  if (source.format == FileFormat::kJsonLines) {
    return OpenJsonTable(*source.text);
  }
  if (source.format == FileFormat::kNpy) {
    ASSIGN_OR_RETURN(NpyReader reader, NpyReader::Open(source.file));
    return std::make_unique<NpyTable>(std::move(reader));
  }
  ASSIGN_OR_RETURN(
      std::unique_ptr<CsvTable> table,
      CsvTable::Open(*source.text, [&](std::span<const TableRow> rows) {
        return IsHeader(rows[0], given);
      }));
  table->AllowShortRows();
  return table;
}

// The first of `names` that the table has, or -1.
int FindAny(const TableReader& table, Names names) {
  for (const char* name : names) {
    if (const int column = table.Find(name); column >= 0) return column;
  }
  return -1;
}

}  // namespace

absl::StatusOr<JudgementFile> JudgementFile::Open(
    JudgementFileOptions options, const v1::Collection& collection) {
  JudgementFile file;
  ASSIGN_OR_RETURN(file.source_, Source::Open(options.path, options.encoding));
  ASSIGN_OR_RETURN(file.table_, OpenTable(*file.source_, options.columns));
  file.options_ = std::move(options);
  RETURN_IF_ERROR(At(file.Place(), file.FindColumns()));
  if (!file.options_.query_path.empty()) {
    RETURN_IF_ERROR(file.ReadQueries(collection));
  }
  return file;
}

absl::Status JudgementFile::ReadQueries(const v1::Collection& collection) {
  ASSIGN_OR_RETURN(ItemFile file,
                   ItemFile::Open({.path = options_.query_path,
                                   .encoding = options_.encoding},
                                  {.collection = collection}));
  v1::Item query;
  for (int64_t row = 0; row < file.size(); ++row) {
    RETURN_IF_ERROR(file.Next(query).status());
    const auto [entry, added] = queries_.try_emplace(query.id());
    if (!added) {
      return InvalidArgument("%s: the id %s occurs twice; give each its own",
                             file.Place(), Quoted(query.id()));
    }
    entry->second = TakePoint(query);
  }
  return absl::OkStatus();
}

absl::Status JudgementFile::FindColumns() {
  const TableReader& table = *table_;
  known_names_ = table.names().size();
  const auto point = [&](Names names) {
    const char* name = *names.begin();
    return PointColumns{name, FindAny(table, names),
                        table.Find(std::string(name) + "_vector"),
                        table.Find(std::string(name) + "_text")};
  };
  columns_ = {.a = point(kNamesOfA),
              .b = point(kNamesOfB),
              .anchor = point({"anchor"}),
              .nearer = point(kNamesOfNearer),
              .farther = point(kNamesOfFarther),
              .label = FindAny(table, kNamesOfLabel),
              .source = table.Find("source"),
              .model_version = table.Find("model_version"),
              .judge = options_.labelled ? table.Find("judge") : -1,
              .distance = table.Find("distance")};
  if (!options_.columns.empty()) return TakeGivenColumns();
  if (known_names_ > 0) {
    const bool of_queries = columns_.a.id >= 0 && table.Find("a") < 0;
    return of_queries ? RefuseNumberedQueries() : absl::OkStatus();
  }
  const std::vector<TableRow>& sample = table.sample();
  const bool qrels = !sample.empty() && std::ranges::all_of(sample, IsQrelsRow);
  if (!qrels && !sample.empty() && sample[0].Extent() > 3) {
    return InvalidArgument("there is no header; %s", kColumnAdvice);
  }
  columns_.a.id = 0;
  columns_.b.id = qrels ? 2 : 1;
  columns_.label = columns_.b.id + 1;
  return qrels ? RefuseNumberedQueries() : absl::OkStatus();
}

absl::Status JudgementFile::TakeGivenColumns() {
  const size_t needed = options_.triplets || options_.labelled ? 3 : 2;
  if (options_.columns.size() < needed || options_.columns.size() > 3) {
    return InvalidArgument("--columns takes %d names", needed);
  }
  std::vector<int> given;
  for (const std::string& name : options_.columns) {
    const int64_t position = ParseInteger(name).value_or(0);
    const int column = table_->Find(name);
    if (column < 0 && (position < 1 || position > 10'000)) {
      return InvalidArgument("there is no column %s", Quoted(name));
    }
    given.push_back(column < 0 ? static_cast<int>(position) - 1 : column);
  }
  given.resize(3, -1);
  columns_.a = {"a"};
  columns_.anchor = {"anchor"};
  if (options_.triplets) {
    columns_.anchor.id = given[0];
    columns_.nearer.id = given[1];
    columns_.farther.id = given[2];
  } else {
    columns_.a.id = given[0];
    columns_.b.id = given[1];
    columns_.label = given[2];
  }
  return absl::OkStatus();
}

// Benchmarks number queries and items apart, so query 1 is not item 1.
absl::Status JudgementFile::RefuseNumberedQueries() const {
  const auto is_numbered = [&](const TableRow& row) {
    return ParseInteger(row.At(columns_.a.id).text).has_value();
  };
  if (!options_.query_path.empty() ||
      !std::ranges::all_of(table_->sample(), is_numbered)) {
    return absl::OkStatus();
  }
  return InvalidArgument(
      "the numbers of the queries need not be ids of items; give the queries' "
      "vectors with --query-file, or if they are items, give --columns "
      "%d,%d,%d",
      columns_.a.id + 1, columns_.b.id + 1, columns_.label + 1);
}

bool JudgementFile::IsListing() const {
  return table_->Find("id") >= 0 && columns_.source >= 0 &&
         columns_.model_version >= 0;
}

absl::StatusOr<bool> JudgementFile::Next(v1::Judgement& judgement) {
  while (true) {
    ASSIGN_OR_RETURN(const bool found, table_->Next());
    if (!found) return false;
    if (table_->names().size() > known_names_) {
      RETURN_IF_ERROR(At(Place(), FindColumns()));
    }
    judgement.Clear();
    const absl::Status status = Read(judgement);
    if (!status.ok()) return At(Place(), status);
    if (!options_.labelled || !judgement.has_pair() ||
        judgement.pair().has_similar()) {
      return true;
    }
    ++blank_count_;
  }
}

absl::Status JudgementFile::Read(v1::Judgement& judgement) const {
  RETURN_IF_ERROR(ReadProvenance(judgement));
  if (CellAt(columns_.anchor.id).form != Cell::kAbsent ||
      CellAt(columns_.anchor.vector).form != Cell::kAbsent ||
      CellAt(columns_.anchor.text).form != Cell::kAbsent) {
    v1::Triplet& triplet = *judgement.mutable_triplet();
    RETURN_IF_ERROR(ReadQuery(columns_.anchor, *triplet.mutable_anchor()));
    RETURN_IF_ERROR(ReadPoint(columns_.nearer, *triplet.mutable_nearer()));
    return ReadPoint(columns_.farther, *triplet.mutable_farther());
  }
  v1::Pair& pair = *judgement.mutable_pair();
  if (options_.labelled) RETURN_IF_ERROR(ReadLabel(pair));
  RETURN_IF_ERROR(ReadQuery(columns_.a, *pair.mutable_a()));
  return ReadPoint(columns_.b, *pair.mutable_b());
}

absl::Status JudgementFile::ReadPoint(const PointColumns& columns,
                                      v1::Point& point) const {
  Cell id = CellAt(columns.id);
  Cell vector = CellAt(columns.vector);
  if (id.form == Cell::kLiteral && id.text.starts_with('[')) {
    std::swap(id, vector);
  }
  // Beside an id, a text is only there for people to read.
  if (const Cell text = CellAt(columns.text);
      id.text.empty() && !Trimmed(text.text).empty()) {
    ASSIGN_OR_RETURN(*point.mutable_text(), QueryText(text));
    if (vector.text.empty()) return absl::OkStatus();
  }
  if (id.text.empty() == vector.text.empty()) {
    return InvalidArgument(
        "the row needs either an id in the column %s or a list of numbers in "
        "%s_vector or a text in %s_text; --columns chooses other columns",
        columns.name, columns.name, columns.name);
  }
  if (id.text.empty()) {
    ASSIGN_OR_RETURN(const std::vector<double> values,
                     ParseVector(vector.text));
    return SetVector(values, *point.mutable_vector()->mutable_values());
  }
  const std::string source = KeyOf(CellAt(columns_.source).text);
  const bool suggested = id.form == Cell::kUntyped && columns_.distance >= 0 &&
                         (source == "suggested" || source == "trial");
  const bool guarded =
      suggested && id.text.starts_with('\'') && IsFragile(id.text);
  point.set_id(std::string(id.text.substr(guarded ? 1 : 0)));
  return absl::OkStatus();
}

absl::Status JudgementFile::ReadQuery(const PointColumns& columns,
                                      v1::Point& point) const {
  RETURN_IF_ERROR(ReadPoint(columns, point));
  if (queries_.empty() || !point.has_id()) return absl::OkStatus();
  const auto found = queries_.find(point.id());
  if (found == queries_.end()) {
    return NotFound("%s has no query with the id %s; add it, or remove the row",
                    options_.query_path, Quoted(point.id()));
  }
  point = found->second;
  return absl::OkStatus();
}

// A blank label is left unset.
absl::Status JudgementFile::ReadLabel(v1::Pair& pair) const {
  const Cell label = CellAt(columns_.label);
  if (label.form == Cell::kAbsent) {
    return InvalidArgument("there is no column named similar; %s",
                           kColumnAdvice);
  }
  if (MeansMissing(label.text)) return absl::OkStatus();
  const std::optional<double> grade =
      ParseNumber(label.text, table_->decimal_mark());
  const bool graded = grade && std::isfinite(*grade);
  const std::optional<bool> similar = graded && options_.threshold
                                          ? *grade >= *options_.threshold
                                          : ParseLabel(label.text);
  if (similar) {
    pair.set_similar(*similar);
    return absl::OkStatus();
  }
  if (graded) {
    return InvalidArgument(
        "the label %s is a grade; give the least grade that means similar with "
        "--threshold",
        Quoted(label.text));
  }
  return InvalidArgument(
      "the label %s is not 1, 0, yes, no, true or false; correct it, or if "
      "this is the header, %s",
      Quoted(label.text), kColumnAdvice);
}

absl::Status JudgementFile::ReadProvenance(v1::Judgement& judgement) const {
  // A user's own column of this name may mean something else.
  v1::Judgement::Source source = v1::Judgement::UPLOADED;
  v1::Judgement::Source_Parse(
      absl::AsciiStrToUpper(KeyOf(CellAt(columns_.source).text)), &source);
  judgement.set_source(source);

  const std::string_view judge = CellAt(columns_.judge).text;
  RETURN_IF_ERROR(CheckJudge(judge));
  judgement.set_judge(judge.empty() ? options_.judge : std::string(judge));

  ASSIGN_OR_RETURN(const std::optional<int> version,
                   ParseModelVersion(CellAt(columns_.model_version).text));
  if (version) judgement.set_model_version(*version);
  return absl::OkStatus();
}

absl::Status JudgementFile::Rewind() {
  blank_count_ = 0;
  return table_->Rewind();
}

absl::StatusOr<std::vector<v1::Pair>> ReadAllPairs(
    const JudgementFileOptions& options, const v1::Collection& collection) {
  ASSIGN_OR_RETURN(JudgementFile file,
                   JudgementFile::Open(options, collection));
  std::vector<v1::Pair> pairs;
  for (v1::Judgement judgement;;) {
    ASSIGN_OR_RETURN(const bool found, file.Next(judgement));
    if (!found) break;
    if (!judgement.has_pair()) {
      return InvalidArgument("%s: this is a triplet; give pairs", file.Place());
    }
    pairs.push_back(std::move(*judgement.mutable_pair()));
  }
  if (pairs.empty()) return InvalidArgument("%s has no pairs", options.path);
  return pairs;
}

std::vector<const v1::Point*> PointsOf(const v1::Judgement& judgement) {
  if (judgement.has_pair()) {
    return {&judgement.pair().a(), &judgement.pair().b()};
  }
  const v1::Triplet& triplet = judgement.triplet();
  return {&triplet.anchor(), &triplet.nearer(), &triplet.farther()};
}

absl::Status CheckJudge(std::string_view name) {
  constexpr size_t kMaxJudgeBytes = 128;
  if (name.size() <= kMaxJudgeBytes) return absl::OkStatus();
  return InvalidArgument("the judge %s has %d bytes; give a name of at most %d",
                         Quoted(name), name.size(), kMaxJudgeBytes);
}

absl::StatusOr<std::string> QueryText(const Cell& cell) {
  if (cell.form == Cell::kLiteral && cell.text.find_first_of("[{") == 0)
    return InvalidArgument("a query must be one text, not %.100s", cell.text);
  return std::string(Trimmed(cell.text));
}

std::string SuggestedIdCell(const std::string& id) {
  return IsFragile(id) ? "'" + id : Guarded(id);
}

}  // namespace nearbound
