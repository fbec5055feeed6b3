#pragma once

#include <span>
#include <string_view>

#include "index/filter/filter.h"
#include "index/filter/patch.h"
#include "index/rows/ids.h"

namespace nearbound {

// A view of a segment's ids and of its metadata as that now stands.
struct Table {
  // The rows for which `condition` has the value `wanted`, rather than the
  // other value or none.
  RowSet Select(const Filter::Node& condition, bool wanted = true) const;

  // The rows that have a key of `field` in one of the ranges.
  RowSet Having(std::string_view field, std::span<const KeyRange> ranges) const;

  const Ids& ids;
  const Columns& columns;
  PatchSpan patches;
};

// Whether `filter` matches one item.
bool Satisfies(const Filter& filter, const std::string& id,
               const Metadata& metadata);

}  // namespace nearbound
