#pragma once

#include <bitset>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "cli/files/cells.h"
#include "cli/files/date_column.h"
#include "nearbound/v1/collections.pb.h"
#include "nearbound/v1/items.pb.h"

namespace nearbound {

// How a file spells numbers and dates.
struct Notation {
  char decimal_mark = '.';
  std::string date_format;  // As in DateColumn.
};

// The field that a column of this name fills, in whatever letter case. Null if
// the collection has none.
const v1::Field* FindField(const v1::Collection& collection,
                           std::string_view column);

// Turns the cells of one column into the values of a metadata field.
//
// A field that the collection remembers is read into its types. A new one gets
// the narrowest type that holds every cell without changing what it says, so
// 007 and 7e0 make it text. Either way all cells count: survey each, settle,
// and then read them.
class FieldReader {
 public:
  // Names the cell's row, for messages.
  using Place = absl::FunctionRef<std::string()>;

  FieldReader(const v1::Collection& collection, const std::string& column,
              const Notation& notation);

  // As the collection spells it.
  const std::string& name() const { return name_; }
  bool remembered() const { return remembered_; }

  // Fails if the cell does not suit the remembered types.
  absl::Status Survey(Cell cell, Place place);

  // Fails if the cells together have no one meaning. Otherwise returns a note
  // if they stay text though they look like something else.
  absl::StatusOr<std::string> Settle() const;

  // Has no kind if the cell gives no value. Provisional during the survey.
  v1::Value Read(Cell cell) const;

 private:
  using Type = v1::Field::Type;
  using Types = std::bitset<v1::Field::Type_ARRAYSIZE>;

  absl::Status Check(Cell cell, Place place);
  void Narrow(Cell cell, Place place);
  void GatherProof(Cell cell);
  Types Narrowest() const;

  // Nothing if the cell suits none of `types_`.
  std::optional<v1::Value> Convert(Cell cell) const;

  // If `strict`, text is the alternative, so that only what a program would
  // write for the type counts.
  std::optional<v1::Value> Parse(Type type, Cell cell, bool strict) const;
  std::optional<v1::Value> ParseDouble(Cell cell, bool strict) const;

  std::string name_;
  bool remembered_ = false;
  bool labels_;
  char decimal_mark_;
  Types types_;  // Those that cells are read into.
  DateColumn dates_;
  bool reads_any_date_;  // And not only what ParseTimestamp takes.
  std::string first_date_;

  // What the survey of a new field has found.
  Types fitting_ = Types().set();
  bool has_gap_ = false;
  bool has_point_ = false;  // As in 3.0.
  bool has_true_ = false;
  bool has_false_ = false;
  bool has_sure_list_ = false;
  bool has_typeless_json_ = false;  // Such as a list of fractions.
  int judged_ = 0;      // The first cells, judged by whether they look like
  int typed_lead_ = 0;  // numbers or dates: those that do, less the others.
  std::string misfit_;  // The cell that left only text, or no type at all.
  std::string misfit_place_;
};

// One value for a field, as if it were the only cell of its column.
absl::StatusOr<std::pair<std::string, v1::Value>> ReadFieldValue(
    const v1::Collection& collection, const std::string& name,
    std::string_view text, const Notation& notation);

}  // namespace nearbound
