#include "index/segment.h"

#include <algorithm>
#include <utility>

#include "index/filter_node.h"

namespace nearbound {

Segment::Segment(Row begin, Row end, std::span<const Metadata> metadata)
    : begin_(begin), end_(end) {
  absl::flat_hash_map<std::string, std::vector<std::pair<std::string, Row>>>
      fields;
  for (Row row = begin; row < begin + metadata.size(); ++row) {
    for (const auto& [name, value] : metadata[row - begin]) {
      auto& entries = fields[name];
      entries.emplace_back(KeyOf(value), row);
      if (const auto* list = std::get_if<std::vector<std::string>>(&value)) {
        for (const std::string& element : *list) {
          entries.emplace_back(ElementKey(element), row);
        }
      }
    }
  }
  for (auto& [name, entries] : fields) {
    AddColumn(name, Column(std::move(entries)));
  }
}

Segment::Segment(Row begin, Row end, const Segment& earlier,
                 const Segment& later, absl::FunctionRef<Row(Row)> renumber)
    : begin_(begin), end_(end) {
  const Column none;
  for (const auto& [name, column] : earlier.columns_) {
    const auto other = later.columns_.find(name);
    AddColumn(name,
              {column, other == later.columns_.end() ? none : other->second,
               renumber});
  }
  for (const auto& [name, column] : later.columns_) {
    if (!earlier.columns_.contains(name)) {
      AddColumn(name, {none, column, renumber});
    }
  }
}

void Segment::AddColumn(const std::string& field, Column column) {
  if (column.empty()) return;
  memory_bytes_ += field.size() + column.memory_bytes();
  columns_[field] = std::move(column);
}

RowSet Segment::Select(const Filter::Node& condition, bool wanted) const {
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
  const auto column = columns_.find(condition.field);
  const auto having = [&](std::span<const KeyRange> ranges) {
    return column == columns_.end() ? RowSet() : column->second.Select(ranges);
  };
  if (wanted) return having(condition.matching);
  RowSet decided = having(condition.comparable);
  if (condition.kind == Kind::kPresent) decided.addRange(begin_, end_);
  decided -= having(condition.matching);
  return decided;
}

std::span<const Row> Segment::ById(
    absl::FunctionRef<std::string_view(Row)> id) const {
  std::call_once(sorted_, [&] {
    by_id_ = Sequence(begin_, end_);
    std::ranges::sort(by_id_, {}, id);
  });
  return by_id_;
}

}  // namespace nearbound
