#pragma once

#include <string>
#include <vector>

#include "index/filter/field_key.h"
#include "index/filter/filter.h"

namespace nearbound {

// A condition, which for each item is true, false or (as in SQL) unknown.
struct Filter::Node {
  enum class Kind {
    kAnd,
    kOr,
    // True if `field` has a key in `matching`; else false if it has one in
    // `comparable`; else unknown.
    kTest,
    kPresent,  // True if `field` has a key in `matching`, else false.
    kId,       // True if the id itself is in `matching`, else false.
  };

  // How a kTest was written.
  enum class Form { kEquality, kOrder, kElement };
  struct Literal {
    KeyKind kind;      // Of a bool, a number or a string.
    std::string text;  // Without its quotes.
  };

  Kind kind;
  bool negated = false;
  std::vector<Node> operands;
  std::string field;
  std::vector<KeyRange> matching;
  std::vector<KeyRange> comparable;
  Form form = Form::kEquality;
  std::vector<Literal> literals;
};

}  // namespace nearbound
