#include "index/graph/links.h"

#include <bit>
#include <utility>

#include "base/hash.h"

namespace nearbound {

Links::Links(std::span<const uint8_t> levels)
    : levels_(Array<uint8_t>::Copy(levels)),
      upper_starts_(size()),
      base_(size() * kBaseDegree, kAbsent) {
  size_t lists = 0;
  for (Node node = 0; node < size(); ++node) {
    upper_starts_[node] = lists;
    lists += levels_[node];
  }
  upper_ = Array<Node>(lists * kUpperDegree, kAbsent);
}

uint8_t Links::DrawLevel(Node node, size_t seed) {
  const uint64_t bits = StableHash(AsBytes<Node>({&node, 1}), seed);
  return std::min(kMaxLevel,
                  std::countr_zero(bits) / std::countr_zero(kUpperDegree));
}

}  // namespace nearbound
