// Holds a parsed filter against the fields of a collection.

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "base/status.h"
#include "base/timestamp.h"
#include "index/filter/filter_node.h"

namespace nearbound {
namespace {

using Node = Filter::Node;
using enum FieldType;

// No UTF-8 text reaches it.
constexpr char kAboveEveryId[] = "\xFF";

FieldTypes ComparableWith(const Node::Literal& literal, bool element) {
  FieldTypes types = {kBool};
  if (literal.kind == KeyKind::kNumber) {
    types = kNumberTypes;
    if (element) types.Add(kIntegerList);
  } else if (literal.kind == KeyKind::kString) {
    types = {kText};
    if (element) types.Add(kTextList);
    if (!element && ParseTimestamp(literal.text)) types.Add(kTimestamp);
  }
  return types;
}

std::string Spelling(const Node::Literal& literal) {
  return literal.kind == KeyKind::kString
             ? absl::StrFormat("'%.100s'", literal.text)
             : literal.text;
}

std::string Cure(const Node& node, const Node::Literal& literal,
                 FieldTypes held) {
  const bool quoted = literal.kind == KeyKind::kString;
  const bool element = node.form == Node::Form::kElement;
  if (!element && held.HasAny(ComparableWith(literal, true))) {
    return absl::StrFormat("To look in a list, write %s IN %.200s.",
                           Spelling(literal), node.field);
  }
  if (held.Has(kTimestamp)) {
    return "Compare it with a time in quotes, such as '2024-03-01' or "
           "'2024-03-01T12:00:00Z'.";
  }
  if (!quoted && held.HasAny({kText, kTextList}))
    return absl::StrFormat("Write '%s' in quotes.", literal.text);
  if (held.Has(kBool)) return "Compare it with TRUE or FALSE, without quotes.";
  if (double number = 0; quoted && absl::SimpleAtod(literal.text, &number))
    return absl::StrFormat("Write %.100s without quotes.", literal.text);
  return "Give a value of that type.";
}

absl::Status CheckLiterals(const Node& node, FieldTypes held) {
  for (const Node::Literal& literal : node.literals) {
    if (held.empty() ||
        held.HasAny(ComparableWith(literal, node.form == Node::Form::kElement)))
      continue;
    return InvalidArgument(
        "the filter compares \"%.200s\", which holds %s, with %s. %s",
        node.field, held.ToString(), Spelling(literal),
        Cure(node, literal, held));
  }
  return absl::OkStatus();
}

// Keys hold only the start of a long string, so equality goes by the literals.
std::vector<KeyRange> IdRanges(const Node& node) {
  if (node.kind == Node::Kind::kPresent) return {{"", kAboveEveryId}};
  std::vector<KeyRange> ranges;
  if (node.form == Node::Form::kOrder) {
    const auto& [begin, end] = node.matching[0];
    ranges.push_back(
        {begin.substr(1), end[0] == begin[0] ? end.substr(1) : kAboveEveryId});
  } else {
    for (const Node::Literal& literal : node.literals)
      ranges.push_back(KeyRange::Only(literal.text));
  }
  return ranges;
}

absl::Status BindNode(const Fields& fields, Node& node, bool& uses_id) {
  if (!node.operands.empty()) {
    for (Node& operand : node.operands)
      RETURN_IF_ERROR(BindNode(fields, operand, uses_id));
    return absl::OkStatus();
  }
  if (const auto field = fields.find(node.field); field != fields.end())
    return CheckLiterals(node, field->second);
  if (node.field != "id" && node.field != "_id") {
    Fields usable = fields;
    if (absl::AsciiStrToLower(node.field) == "id") usable["id"];
    return CheckField(usable, node.field, "the filter");
  }
  RETURN_IF_ERROR(CheckLiterals(node, {kText}));
  node.matching = IdRanges(node);
  node.kind = Node::Kind::kId;
  uses_id = true;
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Filter> Filter::Parse(std::string_view text,
                                     const Fields& fields) {
  ASSIGN_OR_RETURN(Filter filter, Parse(text));
  if (filter.matches_all()) return filter;
  bool uses_id = false;
  RETURN_IF_ERROR(BindNode(fields, *filter.root_, uses_id));
  // No filter that parses begins with this.
  if (uses_id) filter.key_.insert(0, "#");
  return filter;
}

}  // namespace nearbound
