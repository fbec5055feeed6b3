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
  };

  Kind kind;
  bool negated = false;
  std::vector<Node> operands;
  std::string field;
  std::vector<KeyRange> matching;
  std::vector<KeyRange> comparable;
};

}  // namespace nearbound
