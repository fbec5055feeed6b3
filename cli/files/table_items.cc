#include "cli/files/table_items.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "cli/files/column_roles.h"
#include "cli/files/field_reader.h"

namespace nearbound {
namespace {

// Cells of this many bytes cannot exceed the limit on an item's metadata.
constexpr size_t kSurelySmallBytes = 4 << 10;

class TableItems : public ItemReader {
 public:
  TableItems(std::unique_ptr<TableReader> table, ColumnRoles roles,
             const Layout& layout, Destination destination)
      : table_(std::move(table)),
        roles_(std::move(roles)),
        layout_(layout),
        destination_(std::move(destination)) {}

  absl::StatusOr<bool> Next(v1::Item& item) override {
    ASSIGN_OR_RETURN(const bool found, table_->Next());
    if (!found) return false;
    while (assigned_ < table_->names().size()) Assign(assigned_++);
    if (const absl::Status status = FillIdAndVector(item); !status.ok()) {
      return At(Place(), status);
    }
    RETURN_IF_ERROR(FillMetadata(item));
    if (destination_.use == Destination::kQueries && roles_.text >= 0) {
      (*item.mutable_metadata())[kQueryText].set_string_value(
          std::string(table_->row().At(roles_.text).text));
    }
    return true;
  }

  absl::Status EndSurvey(FileSurvey& survey) override {
    surveyed_ = true;
    std::vector<int> metadata;
    std::vector<int> added;
    for (const auto& [column, field] : fields_) {
      ASSIGN_OR_RETURN(const std::string note, field.Settle());
      if (!note.empty()) survey.notes.push_back(note);
      survey.fields.insert(field.name());
      metadata.push_back(column);
      if (!field.remembered()) added.push_back(column);
    }
    if (!roles_.vector_columns.empty()) {
      survey.vector_columns = roles_.vector_columns;
    }
    if (survey.possible_id.empty()) survey.possible_id = roles_.possible_id;
    AddNotes(metadata, added, survey.notes);
    return absl::OkStatus();
  }

  absl::Status Rewind() override {
    sum_ = 0;
    return table_->Rewind();
  }

  std::string Place() const override { return table_->Place(); }

 private:
  struct FieldColumn {
    int column;
    FieldReader field;
  };

  // A vector in the file may be of any other encoder.
  bool embeds() const {
    return destination_.use == Destination::kImport &&
           destination_.takes_text() && roles_.text >= 0 &&
           layout_.vector_columns.empty();
  }

  void Assign(int column) {
    std::string name = table_->names()[column];
    if (roles_.id < 0 && layout_.has_ids && layout_.id_column.empty() &&
        KeyOf(name) == "id") {
      roles_.id = column;  // It appeared after the sample.
    }
    if (column == roles_.id || column == roles_.list ||
        std::ranges::find(roles_.values, column) != roles_.values.end()) {
      return;
    }
    constexpr std::string_view kNested = "metadata.";
    if (table_->is_json() && name.starts_with(kNested)) {
      name.erase(0, kNested.size());
    }
    if (IsUnnamed(name)) {
      unnamed_.push_back(column + 1);
      return;
    }
    if (!destination_.writes()) {
      if (KeyOf(name) != KeyOf(destination_.label_field)) return;
      name = destination_.label_field;
    }
    const Notation notation = {table_->decimal_mark(), layout_.date_format};
    FieldReader field(destination_.collection, name, notation);
    for (const FieldColumn& other : fields_) {
      shares_fields_ |= other.field.name() == field.name();
    }
    fields_.push_back({column, std::move(field)});
  }

  void AddNotes(const std::vector<int>& metadata, const std::vector<int>& added,
                std::vector<std::string>& notes) const {
    const std::vector<int> vector =
        roles_.list < 0 ? roles_.values : std::vector{roles_.list};
    if (embeds() && !vector.empty()) {
      notes.push_back(
          absl::StrFormat("The vector (%s) is ignored, and the text embedded. "
                          "(--vector-columns keeps it.)",
                          Listed(*table_, vector)));
    } else if (destination_.use == Destination::kUpdate && !vector.empty()) {
      notes.push_back(absl::StrFormat(
          "The vector (%s) is ignored; `nearbound import` replaces vectors.",
          Listed(*table_, vector)));
    } else if (roles_.by_content) {
      notes.push_back(absl::StrFormat(
          "Vector columns: %s.%s (--vector-columns chooses others.)",
          Listed(*table_, vector),
          metadata.empty()
              ? ""
              : " Metadata columns: " + Listed(*table_, metadata) + "."));
    }
    if (destination_.writes() && !added.empty() &&
        destination_.collection.fields_size() > 0 &&
        !destination_.collection.uid().empty()) {
      notes.push_back("New fields: " + Listed(*table_, added) + ".");
    }
    if (!unnamed_.empty()) {
      notes.push_back(absl::StrFormat(
          "Column %s has no name and is ignored; name it id to use it for ids.",
          absl::StrJoin(unnamed_, ", ")));
    }
  }

  absl::Status FillIdAndVector(v1::Item& item) {
    if (roles_.id >= 0) RETURN_IF_ERROR(FillId(item));
    if (destination_.use == Destination::kUpdate) return absl::OkStatus();
    const TableRow& row = table_->row();
    if (embeds() ||
        (roles_.text >= 0 && roles_.list < 0 && roles_.values.empty())) {
      if (!Trimmed(row.At(roles_.text).text).empty()) return absl::OkStatus();
      return InvalidArgument(
          "the row has no text in %s; give each one, or remove the row",
          Quoted(table_->names()[roles_.text]));
    }
    if (roles_.list >= 0) {
      const Cell list = row.At(roles_.list);
      if (list.blank()) {
        return InvalidArgument("the row has no vector in %s; give each one",
                               Quoted(table_->names()[roles_.list]));
      }
      ASSIGN_OR_RETURN(numbers_, ParseVector(list.text));
    } else if (roles_.values.empty()) {
      return absl::OkStatus();
    } else {
      numbers_.clear();
    }
    const char decimal_mark = table_->decimal_mark();
    for (const int column : roles_.values) {
      const auto number = ParseNumber(row.cells[column], decimal_mark);
      if (!number) return NotANumber(column);
      numbers_.push_back(*number);
    }
    RETURN_IF_ERROR(SetVector(numbers_, *item.mutable_vector()));
    return surveyed_ ? absl::OkStatus() : RefuseTotals(item.id());
  }

  absl::Status FillId(v1::Item& item) const {
    const Cell id = table_->row().At(roles_.id);
    if (id.form == Cell::kAbsent) return absl::OkStatus();
    RETURN_IF_ERROR(CheckIdCell(id));
    item.set_id(std::string(id.text));
    return absl::OkStatus();
  }

  absl::Status NotANumber(int column) const {
    const std::string& cell = table_->row().cells[column];
    const bool named = !table_->names().empty();
    std::string cure = "correct it, or add a header that names the columns";
    if (LooksNumeric(cell)) {
      cure = absl::StrFormat(
          "write it like -1234%c5, with no thousands separator or other signs",
          table_->decimal_mark());
    } else if (named) {
      cure = "correct it, or leave the column out with --vector-columns";
    }
    return InvalidArgument(
        "column %s holds %s, which is not a plain number; %s",
        named ? Quoted(table_->names()[column]) : std::to_string(column + 1),
        Quoted(cell), cure);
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

  absl::Status FillMetadata(v1::Item& item) {
    const TableRow& row = table_->row();
    if (!surveyed_) {
      size_t bytes = 0;
      for (auto& [column, field] : fields_) {
        const Cell cell = row.At(column);
        RETURN_IF_ERROR(field.Survey(cell, [this] { return Place(); }));
        bytes += field.name().size() + cell.text.size();
      }
      // The survey needs the values only to find what is amiss with them.
      if (bytes <= kSurelySmallBytes && !shares_fields_)
        return absl::OkStatus();
    }
    for (const auto& [column, field] : fields_) {
      const Cell cell = row.At(column);
      if (cell.form == Cell::kAbsent) continue;
      v1::Value value = field.Read(cell);
      if (value.kind_case() == v1::Value::KIND_NOT_SET &&
          destination_.use != Destination::kUpdate) {
        continue;
      }
      if (shares_fields_ && item.metadata().contains(field.name())) {
        return InvalidArgument("%s: the field %s is given twice; remove one",
                               Place(), Quoted(field.name()));
      }
      (*item.mutable_metadata())[field.name()] = std::move(value);
    }
    return absl::OkStatus();
  }

  const std::unique_ptr<TableReader> table_;
  ColumnRoles roles_;
  const Layout layout_;
  const Destination destination_;
  int assigned_ = 0;  // The columns before this have their roles.
  std::vector<FieldColumn> fields_;
  bool shares_fields_ = false;  // Whether two columns fill one field.
  std::vector<int> unnamed_;    // Counted from 1.
  bool surveyed_ = false;
  std::vector<double> numbers_;  // The current row's vector.
  double sum_ = 0;               // Of every vector so far.
};

}  // namespace

absl::StatusOr<std::unique_ptr<ItemReader>> OpenTableItems(
    std::unique_ptr<TableReader> table, const Layout& layout,
    const Destination& destination, bool has_vectors) {
  absl::StatusOr<ColumnRoles> roles =
      ChooseColumns(*table, layout, destination, has_vectors);
  if (!roles.ok()) return At(table->Place(), roles.status());
  return std::make_unique<TableItems>(std::move(table), *std::move(roles),
                                      layout, destination);
}

}  // namespace nearbound
