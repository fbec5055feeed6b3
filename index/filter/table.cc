#include "index/filter/table.h"

#include <algorithm>

#include "index/filter/filter_node.h"

namespace nearbound {
namespace {

RowSet WithIdIn(const Ids& ids, std::span<const KeyRange> ranges) {
  const auto first_from = [&](std::string_view lowest) {
    return std::ranges::lower_bound(ids.sorted(), lowest, {},
                                    [&](Row row) { return ids[row]; });
  };
  std::vector<Row> rows;
  for (const auto& [begin, end] : ranges) {
    if (begin < end)
      rows.insert(rows.end(), first_from(begin), first_from(end));
  }
  return SetOf(std::move(rows), ids.size());
}

}  // namespace

RowSet Table::Having(std::string_view field,
                     std::span<const KeyRange> ranges) const {
  RowSet selected = columns.Having(field, ranges, ids.size());
  for (const auto& patch : patches) {
    std::vector<Row> rows =
        RowsOf(patch->columns().Having(field, ranges, patch->rows().size()));
    for (Row& row : rows) row = patch->rows()[row];
    selected -= patch->row_set();
    selected.addMany(rows.size(), rows.data());
  }
  return selected;
}

RowSet Table::Select(const Filter::Node& condition, bool wanted) const {
  using Kind = Filter::Node::Kind;
  wanted ^= condition.negated;
  if (condition.kind == Kind::kAnd || condition.kind == Kind::kOr) {
    // De Morgan's laws hold for three values too.
    const bool intersect = (condition.kind == Kind::kAnd) == wanted;
    RowSet rows = Select(condition.operands[0], wanted);
    for (const Filter::Node& operand :
         std::span(condition.operands).subspan(1)) {
      if (!intersect) {
        rows |= Select(operand, wanted);
      } else if (!rows.isEmpty()) {
        rows &= Select(operand, wanted);
      }
    }
    return rows;
  }
  RowSet matching = condition.kind == Kind::kId
                        ? WithIdIn(ids, condition.matching)
                        : Having(condition.field, condition.matching);
  if (wanted) return matching;
  RowSet decided;
  if (condition.kind == Kind::kTest) {
    decided = Having(condition.field, condition.comparable);
  } else {
    decided.addRange(0, ids.size());
  }
  decided -= matching;
  return decided;
}

bool Satisfies(const Filter& filter, const std::string& id,
               const Metadata& metadata) {
  if (filter.matches_all()) return true;
  const Ids ids(std::span(&id, 1));
  const Columns columns(std::span(&metadata, 1));
  return !Table{ids, columns}.Select(*filter.root()).isEmpty();
}

}  // namespace nearbound
