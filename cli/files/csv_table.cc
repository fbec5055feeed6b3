#include "cli/files/csv_table.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/status.h"
#include "cli/files/cells.h"

namespace nearbound {
namespace {

constexpr size_t kSampleRows = 100;
constexpr size_t kSampleCells = 100'000;

// After an error, `rows` holds those before it.
absl::Status ReadSample(TextInput& text, CsvDialect dialect,
                        std::vector<CsvRow>& rows) {
  rows.clear();
  RETURN_IF_ERROR(text.Rewind());
  CsvParser parser(text, dialect);
  CsvRow row;
  for (size_t cells = 0; rows.size() < kSampleRows && cells < kSampleCells;) {
    ASSIGN_OR_RETURN(const bool found, parser.Next(row));
    if (!found) break;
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
  std::vector<CsvRow> rows;
  for (const char delimiter : {'\t', ';', ',', '|', ' '}) {
    ReadSample(text, {.delimiter = delimiter}, rows).IgnoreError();
    if (rows.empty()) continue;
    // Spaces separate numbers alone, as numpy.savetxt writes them.
    const auto is_number = [](const std::string& cell) {
      return ParseNumber(cell).has_value();
    };
    if (delimiter == ' ' &&
        !std::ranges::all_of(rows.back().cells, is_number)) {
      continue;
    }
    std::map<size_t, size_t> widths;
    for (const CsvRow& row : rows) ++widths[row.cells.size()];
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

// Whether every row has a space after its first delimiter. Later ones may lie
// within quotes, which are not recognised until the padding is.
bool IsPadded(const std::vector<CsvRow>& rows) {
  const auto has_two = [](const CsvRow& row) { return row.Extent() > 1; };
  return std::ranges::any_of(rows, has_two) &&
         std::ranges::all_of(rows, [&](const CsvRow& row) {
           return !has_two(row) || row.cells[1].starts_with(' ');
         });
}

// Whether the mark could be separating thousands, as in 1,234.
bool MayBeGrouped(std::string_view number, char mark) {
  if (number.starts_with('-')) number.remove_prefix(1);
  const size_t position = number.find(mark);
  return position <= 3 && number.size() == position + 4 && number[0] != '0';
}

// Numbers that can be read only one way decide. Failing those, semicolons go
// with decimal commas.
char ChooseDecimalMark(const std::vector<CsvRow>& rows, char delimiter) {
  int comma_lead = 0;
  bool any_comma = false;
  for (const CsvRow& row : rows) {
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

bool IsTitle(const CsvRow& row) {
  return row.cells[0].starts_with('#') ||
         (row.Extent() == 1 && !LooksNumeric(row.cells[0]));
}

}  // namespace

absl::StatusOr<CsvTable> CsvTable::Open(TextInput& text,
                                        const HeaderTest& is_header) {
  CsvTable table(text);
  CsvDialect& dialect = table.dialect_;
  dialect.delimiter = ChooseDelimiter(text);
  ReadSample(text, dialect, table.sample_).IgnoreError();
  dialect.padded = IsPadded(table.sample_);
  RETURN_IF_ERROR(ReadSample(text, dialect, table.sample_));
  if (table.sample_.empty()) {
    return InvalidArgument("%s is empty", text.name());
  }
  RETURN_IF_ERROR(table.FindStart(is_header));
  table.decimal_mark_ = ChooseDecimalMark(table.sample_, dialect.delimiter);
  RETURN_IF_ERROR(table.Rewind());
  return table;
}

absl::Status CsvTable::FindStart(const HeaderTest& is_header) {
  std::map<size_t, size_t> extents;
  for (const CsvRow& row : sample_) ++extents[row.Extent()];
  if (extents.size() > 1) extents.erase(1);
  const size_t usual = Commonest(extents).first;

  // Any narrow rows may stand above a header. Without one only plain titles
  // may, so that a short first row of data is reported instead of dropped.
  auto start = std::ranges::find_if(
      sample_, [usual](const CsvRow& row) { return row.Extent() >= usual; });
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
  std::set<std::string> keys;
  for (size_t column = 0; column < width_; ++column) {
    std::string_view name = Trimmed(first_.cells[column]);
    // numpy.savetxt makes a comment of the header.
    if (column == 0 && name.starts_with("# ")) name.remove_prefix(2);
    names_.emplace_back(Unguarded(name));
    if (!name.empty() && !keys.insert(KeyOf(name)).second) {
      return InvalidArgument("%s: two columns are named %s; rename one",
                             Place(), Quoted(name));
    }
  }
  return absl::OkStatus();
}

int CsvTable::Find(std::string_view name) const {
  const auto found = std::ranges::find(names_, KeyOf(name), KeyOf);
  return found == names_.end() ? -1 : static_cast<int>(found - names_.begin());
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
  } while (row_.line < first_.line || is_header());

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
