#pragma once

#include <optional>
#include <string_view>

#include "nearbound/v1/items.pb.h"

namespace nearbound {

// Finds the narrowest type that holds every cell of a metadata column without
// changing what it says, so 007 and 7e0 make the column text.
class ColumnType {
 public:
  // Numbers in a column of `labels` are text unless whole, since 1.1 and 1.10
  // may be two classes.
  ColumnType(char decimal_mark, bool labels)
      : decimal_mark_(decimal_mark), labels_(labels) {}

  // Widens the type to admit `cell`, and returns the cell as that type. Nothing
  // for an empty cell, or for one like NA among numbers.
  std::optional<v1::Value> Read(std::string_view cell);

  bool is_text() const { return kind_ == v1::Value::kStringValue; }

 private:
  using Kind = v1::Value::KindCase;

  v1::Value Parse(std::string_view cell) const;

  char decimal_mark_;
  bool labels_;
  Kind kind_ = v1::Value::KIND_NOT_SET;
  bool has_long_integer_ = false;  // One that a double would round.
};

}  // namespace nearbound
