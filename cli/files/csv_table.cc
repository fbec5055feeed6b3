#include "cli/files/csv_table.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/memory/memory.h"
#include "base/status.h"
#include "cli/files/cells.h"

namespace nearbound {
namespace {

// After an error, `rows` holds those before it.
absl::Status ReadSample(TextInput& text, CsvDialect dialect,
                        std::vector<TableRow>& rows) {
  rows.clear();
  RETURN_IF_ERROR(text.Rewind());
  CsvParser parser(text, dialect);
  TableRow row;
  for (size_t cells = 0; !IsSampleFull(rows.size(), cells);) {
    ASSIGN_OR_RETURN(const bool found, parser.Next(row));
    if (!found) break;
    if (row.Extent() == 0) continue;
    // Excel's line that names the delimiter is no part of the table.
    if (rows.empty() && row.cells[0].starts_with("sep=")) continue;
    cells += row.cells.size();
    rows.push_back(row);
  }
  return absl::OkStatus();
}

// The commonest key and its count. A tie goes to the larger key.
std::pair<size_t, size_t> Commonest(const std::map<size_t, size_t>& counts) {
  std::pair<size_t, size_t> best = {0, 0};
  for (const auto& entry : counts) {
    if (entry.second >= best.second) best = entry;
  }
  return best;
}

// The delimiter that splits the most rows into one number of cells. A tie goes
// to the one that is less likely to be part of a cell.
char ChooseDelimiter(TextInput& text) {
  char best = ',';
  double best_share = 0;
  std::vector<TableRow> rows;
  for (const char delimiter : {'\t', ';', ',', '|', ' '}) {
    ReadSample(text, {.delimiter = delimiter}, rows).IgnoreError();
    if (rows.empty()) continue;
    // Spaces separate only numbers, as numpy.savetxt writes them, and qrels.
    const auto is_number = [](const std::string& cell) {
      return ParseNumber(cell).has_value();
    };
    if (delimiter == ' ' && !IsQrelsRow(rows.back()) &&
        !std::ranges::all_of(rows.back().cells, is_number)) {
      continue;
    }
    std::map<size_t, size_t> widths;
    for (const TableRow& row : rows) ++widths[row.cells.size()];
    if (2 * widths[1] > rows.size()) continue;
    widths.erase(1);
    const double share = 1.0 * Commonest(widths).second / rows.size();
    if (share > best_share) {
      best = delimiter;
      best_share = share;
    }
  }
  return best;
}

// Whether every row has a space after its first or its last delimiter. A writer
// may leave it out before a quoted cell.
bool IsPadded(const std::vector<TableRow>& rows) {
  const auto has_two = [](const TableRow& row) { return row.Extent() > 1; };
  return std::ranges::any_of(rows, has_two) &&
         std::ranges::all_of(rows, [&](const TableRow& row) {
           return !has_two(row) || row.cells[1].starts_with(' ') ||
                  row.cells.back().starts_with(' ');
         });
}

// Numbers that can be read only one way decide. Failing those, semicolons go
// with decimal commas.
char ChooseDecimalMark(const std::vector<TableRow>& rows, char delimiter) {
  int comma_lead = 0;
  bool any_comma = false;
  for (const TableRow& row : rows) {
    for (const std::string& cell : row.cells) {
      const size_t position = cell.find_first_of(".,");
      if (position == std::string::npos) continue;
      const char mark = cell[position];
      if (!ParseNumber(cell, mark)) continue;
      any_comma |= mark == ',';
      if (!MayBeGrouped(Trimmed(cell), mark))
        comma_lead += mark == ',' ? 1 : -1;
    }
  }
  const bool by_custom = comma_lead == 0 && any_comma && delimiter == ';';
  return comma_lead > 0 || by_custom ? ',' : '.';
}

bool IsTitle(const TableRow& row) {
  return row.cells[0].starts_with('#') ||
         (row.Extent() == 1 && !LooksNumeric(row.cells[0]));
}

}  // namespace

bool IsQrelsRow(const TableRow& row) {
  return row.Extent() == 4 && IsAnyOf(row.cells[1], {"0", "Q0"}) &&
         ParseInteger(row.cells[3]);
}

absl::StatusOr<std::unique_ptr<CsvTable>> CsvTable::Open(
    TextInput& text, const HeaderTest& is_header) {
  auto table = absl::WrapUnique(new CsvTable(text));
  CsvDialect& dialect = table->dialect_;
  std::vector<TableRow>& sample = table->sample_;
  dialect.delimiter = ChooseDelimiter(text);
  ReadSample(text, dialect, sample).IgnoreError();
  dialect.padded = IsPadded(sample);
  RETURN_IF_ERROR(ReadSample(text, dialect, sample));
  if (sample.empty()) return InvalidArgument("%s is empty", text.name());
  RETURN_IF_ERROR(table->FindStart(is_header));
  table->decimal_mark_ = ChooseDecimalMark(sample, dialect.delimiter);
  RETURN_IF_ERROR(table->Rewind());
  return table;
}

absl::Status CsvTable::FindStart(const HeaderTest& is_header) {
  std::map<size_t, size_t> extents;
  for (const TableRow& row : sample_) ++extents[row.Extent()];
  if (extents.size() > 1) extents.erase(1);
  const size_t usual = Commonest(extents).first;

  // Any narrow rows may stand above a header. Without one only plain titles
  // may, so that a short first row of data is reported instead of dropped.
  auto start = std::ranges::find_if(
      sample_, [usual](const TableRow& row) { return row.Extent() >= usual; });
  const auto test = [&]() -> absl::StatusOr<bool> {
    const absl::StatusOr<bool> answer = is_header({start, sample_.end()});
    return answer.ok() ? answer
                       : At(text_->Place(start->line), answer.status());
  };
  ASSIGN_OR_RETURN(bool has_header, test());
  if (!has_header) {
    start = std::find_if_not(sample_.begin(), start, IsTitle);
    ASSIGN_OR_RETURN(has_header, test());
  }
  row_ = first_ = *start;
  sample_.erase(sample_.begin(), has_header ? start + 1 : start);
  width_ = first_.Extent();
  return has_header ? TakeHeader() : absl::OkStatus();
}

absl::Status CsvTable::TakeHeader() {
  std::set<std::string_view> seen;
  for (size_t column = 0; column < width_; ++column) {
    std::string_view name = Trimmed(first_.cells[column]);
    // numpy.savetxt makes a comment of the header.
    if (column == 0 && name.starts_with("# ")) name.remove_prefix(2);
    names_.emplace_back(Unguarded(name));
    if (!name.empty() && !seen.insert(name).second) {
      return InvalidArgument("%s: two columns are named %s; rename one",
                             Place(), Quoted(name));
    }
  }
  return absl::OkStatus();
}

absl::Status CsvTable::Rewind() {
  parser_ = std::make_unique<CsvParser>(*text_, dialect_);
  return text_->Rewind();
}

absl::StatusOr<bool> CsvTable::Next() {
  // Files that were joined repeat their header.
  const auto is_header = [this] {
    return !names_.empty() && row_.cells == first_.cells &&
           (row_.line == first_.line || width_ > 1);
  };
  do {
    ASSIGN_OR_RETURN(const bool found, parser_->Next(row_));
    if (!found) return false;
  } while (row_.line < first_.line || is_header() ||
           (width_ > 1 && row_.Extent() == 0));

  if (allow_short_rows_ && row_.cells.size() < width_) {
    row_.cells.resize(width_);
  }
  if (row_.cells.size() >= width_ && row_.Extent() <= width_) return true;
  return InvalidArgument(
      "%s: the row has a length of %d, but line %d has %d values; give every "
      "row the same length",
      Place(), row_.cells.size() < width_ ? row_.cells.size() : row_.Extent(),
      first_.line, width_);
}

}  // namespace nearbound
