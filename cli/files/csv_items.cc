#include "cli/files/csv_items.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "cli/files/cells.h"
#include "cli/files/column_type.h"
#include "cli/files/csv_table.h"

namespace nearbound {
namespace {

using Columns = std::vector<int>;

bool IsAnyOf(const std::string& key, std::initializer_list<const char*> keys) {
  return std::ranges::find(keys, key) != keys.end();
}

bool NamesLabels(const std::string& key) {
  return IsAnyOf(key, {"label", "labels", "class", "category", "target"});
}

// What pandas writes for a frame's index, and reads back as "Unnamed: 0".
bool IsUnnamed(const std::string& name) {
  return name.empty() || KeyOf(name).starts_with("unnamed:_");
}

// pandas names columns 0, 1, 2, which could also be a row of data.
absl::StatusOr<bool> IsNumberedHeader(std::span<const CsvRow> rows) {
  const size_t width = rows[0].Extent();
  const bool floats_follow =
      std::ranges::all_of(rows.subspan(1), [](const CsvRow& row) {
        return std::all_of(row.cells.begin(), row.cells.begin() + row.Extent(),
                           [](const std::string& cell) {
                             return cell.find_first_of(".,eEnN") != cell.npos;
                           });
      });
  if (rows.size() > 1 && floats_follow) return true;
  if (width <= 2 || rows.size() == 1) return false;
  return InvalidArgument(
      "0, 1, 2... could be column names or a vector; pass --header or "
      "--no-header");
}

absl::StatusOr<bool> IsHeader(std::span<const CsvRow> rows,
                              const Layout& layout) {
  if (layout.header) return *layout.header;
  const std::span<const std::string> cells(rows[0].cells.data(),
                                           rows[0].Extent());
  // Numbers may be names if they count up from 0 or 1, as in `id,0,1,2`.
  std::vector<std::string> numbers;
  for (const std::string& cell : cells) {
    if (NamesId(cell, layout) || NamesVector(cell, layout)) return true;
    if (LooksNumeric(cell)) numbers.emplace_back(Trimmed(cell));
  }
  if (numbers.empty()) return true;
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (numbers[i] != std::to_string(i)) return false;
  }
  if (numbers.size() == cells.size()) return IsNumberedHeader(rows);
  return numbers.size() > 2 || IsUnnamed(cells[0]) ||
         NamesLabels(KeyOf(cells.back()));
}

// Whether at least half the filled cells are numbers. The others are then
// mistakes to report, not a reason to take the column for text.
bool IsNumeric(const CsvTable& table, size_t column) {
  int lead = 0;
  bool any = false;
  for (const CsvRow& row : table.sample()) {
    if (column >= row.cells.size() || Trimmed(row.cells[column]).empty()) {
      continue;
    }
    if (IsZeroPadded(row.cells[column])) return false;
    any = true;
    lead += LooksNumeric(row.cells[column]) ? 1 : -1;
  }
  return any && lead >= 0;
}

// Columns named like v0, v1, v2 or dim_1, dim_2, in the order of their numbers.
Columns NumberedColumns(const CsvTable& table) {
  std::map<std::string, std::map<int, int>> runs;
  for (size_t column = 0; column < table.names().size(); ++column) {
    const std::string key = KeyOf(table.names()[column]);
    const size_t digits = key.find_last_not_of("0123456789") + 1;
    if (digits == key.size() || key.size() - digits > 4) continue;
    std::string stem = key.substr(0, digits);
    if (stem.ends_with('_')) stem.pop_back();
    if (IsAnyOf(stem, {"", "v", "vec", "vector", "d", "dim", "e", "emb",
                       "embedding"})) {
      runs[stem][std::stoi(key.substr(digits))] = static_cast<int>(column);
    }
  }
  Columns columns;
  if (runs.size() != 1) return columns;
  const std::map<int, int>& run = runs.begin()->second;
  const int first = run.begin()->first;
  if (first > 1 || run.rbegin()->first - first + 1 != run.size() ||
      (first == 1 && run.size() == 1)) {
    return columns;
  }
  for (const auto& [number, column] : run) columns.push_back(column);
  return columns;
}

absl::StatusOr<Columns> NamedColumns(const CsvTable& table,
                                     const std::vector<std::string>& names) {
  Columns columns;
  for (const std::string& name : names) {
    const std::pair<std::string, std::string> ends = absl::StrSplit(name, "..");
    const int first = table.Find(ends.first);
    const int last = ends.second.empty() ? first : table.Find(ends.second);
    if (first < 0 || last < first) {
      return InvalidArgument("%s: there is no column or range of columns %s",
                             table.Place(), Quoted(name));
    }
    for (int column = first; column <= last; ++column)
      columns.push_back(column);
  }
  return columns;
}

class CsvItems : public ItemReader {
 public:
  explicit CsvItems(CsvTable table) : table_(std::move(table)) {}

  absl::Status AssignColumns(const Layout& layout) {
    const std::vector<std::string>& names = table_.names();
    if (names.empty() && (!layout.has_vectors || !layout.id_column.empty())) {
      return InvalidArgument(
          "%s: this is not a header; add a first line that names the columns, "
          "such as id,label",
          Place());
    }
    id_ = table_.Find(layout.id_column.empty() ? "id" : layout.id_column);
    if (layout.has_vectors) RETURN_IF_ERROR(AssignVector(layout));
    std::vector<bool> taken(table_.width());
    for (const int column : values_) taken[column] = true;
    for (int column = 0; column < names.size(); ++column) {
      if (taken[column] || column == id_ || column == list_) continue;
      if (IsUnnamed(names[column])) {
        ignored_.push_back(column + 1);
      } else {
        metadata_.emplace(column,
                          ColumnType(table_.decimal_mark(),
                                     NamesLabels(KeyOf(names[column]))));
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<bool> Next(v1::Item& item) override {
    ASSIGN_OR_RETURN(const bool found, table_.Next());
    if (!found) return false;
    const absl::Status status = Fill(item);
    if (!status.ok()) return At(Place(), status);
    return true;
  }

  absl::Status Rewind() override {
    sum_ = 0;
    return table_.Rewind();
  }

  std::string Place() const override { return table_.Place(); }

  std::string Interpretation() const override {
    std::vector<std::string> parts = surprises_;
    if (!values_.empty() && !metadata_.empty()) {
      Columns fields;
      for (const auto& [column, type] : metadata_) fields.push_back(column);
      parts.push_back(absl::StrFormat(
          "Vector columns: %s. Metadata columns: %s. (--vector-columns chooses "
          "others.)",
          Listed(values_), Listed(fields)));
    }
    if (!ignored_.empty()) {
      parts.push_back(absl::StrFormat(
          "Column %s has no name and is ignored; name it id to use it for ids.",
          absl::StrJoin(ignored_, ", ")));
    }
    return absl::StrJoin(parts, " ");
  }

 private:
  absl::Status AssignVector(const Layout& layout) {
    const std::vector<std::string>& names = table_.names();
    if (names.empty() && layout.vector_columns.empty()) {
      values_.resize(table_.width());
      std::iota(values_.begin(), values_.end(), 0);
      return absl::OkStatus();
    }
    for (int column = 0; column < names.size(); ++column) {
      if (NamesVector(names[column], layout)) {
        list_ = column;
        return absl::OkStatus();
      }
    }
    ASSIGN_OR_RETURN(values_, NamedColumns(table_, layout.vector_columns));
    if (values_.empty()) values_ = NumberedColumns(table_);
    if (values_.empty()) values_ = NumericColumns();
    if (!values_.empty() || table_.sample().empty()) return absl::OkStatus();
    return InvalidArgument(
        "%s: no column holds numbers; give the vector as one column for each "
        "value, or as a list in a column named vector",
        Place());
  }

  // Leaves out numbers that name things instead of measuring them.
  Columns NumericColumns() const {
    Columns columns;
    for (int column = 0; column < table_.width(); ++column) {
      const std::string key = KeyOf(table_.names()[column]);
      if (column != id_ && !IsUnnamed(key) && !NamesLabels(key) &&
          !IsAnyOf(key, {"id", "index"}) && !key.ends_with("_id") &&
          IsNumeric(table_, column)) {
        columns.push_back(column);
      }
    }
    return columns;
  }

  std::string Listed(const Columns& columns) const {
    const std::vector<std::string>& names = table_.names();
    if (columns.size() > 8) {
      return absl::StrFormat("%s to %s (%d)", names[columns.front()],
                             names[columns.back()], columns.size());
    }
    return absl::StrJoin(columns, ", ", [&](std::string* list, int column) {
      list->append(names[column]);
    });
  }

  absl::Status NotANumber(int column) const {
    const std::string& cell = table_.cell(column);
    const bool named = !table_.names().empty();
    std::string cure = "correct it, or add a header that names the columns";
    if (LooksNumeric(cell)) {
      cure = absl::StrFormat(
          "write it like -1234%c5, with no thousands separator or other signs",
          table_.decimal_mark());
    } else if (named) {
      cure = "correct it, or leave the column out with --vector-columns";
    }
    return InvalidArgument(
        "column %s holds %s, which is not a plain number; %s",
        named ? Quoted(table_.names()[column]) : std::to_string(column + 1),
        Quoted(cell), cure);
  }

  absl::Status Fill(v1::Item& item) {
    if (id_ >= 0) RETURN_IF_ERROR(SetId(Unguarded(table_.cell(id_)), item));
    numbers_.clear();
    for (const int column : values_) {
      const std::optional<double> number =
          ParseNumber(table_.cell(column), table_.decimal_mark());
      if (!number) return NotANumber(column);
      numbers_.push_back(*number);
    }
    if (list_ >= 0) {
      ASSIGN_OR_RETURN(numbers_, ParseVector(table_.cell(list_)));
    }
    if (list_ >= 0 || !values_.empty()) {
      RETURN_IF_ERROR(SetVector(numbers_, *item.mutable_vector()));
    }
    RETURN_IF_ERROR(RefuseTotals(item.id()));
    for (auto& [column, type] : metadata_) FillField(column, type, item);
    return absl::OkStatus();
  }

  // The sum tells a spreadsheet's totals row from the word "total" as an id.
  absl::Status RefuseTotals(const std::string& id) {
    const double row = std::reduce(numbers_.begin(), numbers_.end());
    const double above = std::exchange(sum_, sum_ + row);
    if (std::abs(row - above) >= 1e-4 * std::abs(above) ||
        !IsAnyOf(KeyOf(id), {"total", "totals", "grand_total", "sum"})) {
      return absl::OkStatus();
    }
    return InvalidArgument("this row is the sum of the others; remove it");
  }

  void FillField(int column, ColumnType& type, v1::Item& item) {
    const std::string& name = table_.names()[column];
    const bool was_text = type.is_text();
    std::optional<v1::Value> value = type.Read(table_.cell(column));
    if (value) (*item.mutable_metadata())[name] = *std::move(value);
    if (!was_text && type.is_text() && !NamesLabels(KeyOf(name)) &&
        IsNumeric(table_, column)) {
      surprises_.push_back(absl::StrFormat(
          "Column %s is kept as text, not numbers, because of %s (%s).",
          Quoted(name), Quoted(table_.cell(column)), Place()));
    }
  }

  CsvTable table_;
  int id_ = -1;
  // The vector is either in the columns `values_` or in the one cell `list_`.
  Columns values_;
  int list_ = -1;
  std::map<int, ColumnType> metadata_;
  std::vector<int> ignored_;  // Counted from 1.
  std::vector<std::string> surprises_;
  std::vector<double> numbers_;  // The current row's vector.
  double sum_ = 0;               // Of every vector so far.
};

}  // namespace

absl::StatusOr<std::unique_ptr<ItemReader>> OpenCsvItems(TextInput& text,
                                                         const Layout& layout) {
  ASSIGN_OR_RETURN(CsvTable table,
                   CsvTable::Open(text, [&](std::span<const CsvRow> rows) {
                     return IsHeader(rows, layout);
                   }));
  auto items = std::make_unique<CsvItems>(std::move(table));
  RETURN_IF_ERROR(items->AssignColumns(layout));
  return items;
}

}  // namespace nearbound
