#include "index/links.h"

#include <bit>
#include <utility>

#include "base/hash.h"

namespace nearbound {

Links::Links(std::vector<uint8_t> levels)
    : levels_(std::move(levels)),
      upper_starts_(size()),
      base_(MakePages<Node>(size() * kBaseDegree)) {
  std::fill_n(base_.get(), size() * kBaseDegree, kAbsent);
  size_t lists = 0;
  for (Node node = 0; node < size(); ++node) {
    upper_starts_[node] = lists;
    lists += levels_[node];
  }
  upper_.assign(lists * kUpperDegree, kAbsent);
}

Links Links::Grown(size_t size) const {
  std::vector<uint8_t> levels = levels_;
  while (levels.size() < size) levels.push_back(DrawLevel(levels.size(), size));
  Links grown(std::move(levels));
  std::copy_n(base_.get(), this->size() * kBaseDegree, grown.base_.get());
  std::ranges::copy(upper_, grown.upper_.begin());
  grown.entry_ = entry_;
  return grown;
}

uint8_t Links::DrawLevel(Node node, size_t seed) {
  const uint64_t bits = StableHash(AsBytes<Node>({&node, 1}), seed);
  return std::min(kMaxLevel,
                  std::countr_zero(bits) / std::countr_zero(kUpperDegree));
}

size_t Links::memory_bytes() const {
  return size() * (1 + sizeof(uint32_t) + kBaseDegree * sizeof(Node)) +
         upper_.size() * sizeof(Node);
}

}  // namespace nearbound
