#include "cli/files/table_reader.h"

namespace nearbound {

size_t TableRow::Extent() const {
  size_t extent = cells.size();
  while (extent > 0 && Trimmed(cells[extent - 1]).empty()) --extent;
  return extent;
}

Cell TableRow::At(int column) const {
  if (column < 0 || column >= cells.size()) return {.form = Cell::kAbsent};
  if (!forms.empty()) return {cells[column], forms[column]};
  const std::string_view text = Unguarded(cells[column]);
  return {text,
          text.size() < cells[column].size() ? Cell::kString : Cell::kUntyped};
}

int TableReader::Find(std::string_view name) const {
  return FindName(names_, name);
}

}  // namespace nearbound
