#include "index/text/columns.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "index/text/columns.cc"
#include "hwy/foreach_target.h"  // Must precede highway.h.
//
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace nearbound::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Sums = hn::CappedTag<uint16_t, kColumnPadding / 2>;

void AddColumn(const uint8_t* impacts, uint16_t weight, size_t count,
               uint16_t* sums) {
  const Sums d;
  const hn::Rebind<uint8_t, Sums> bytes;
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto impact = hn::PromoteTo(d, hn::LoadU(bytes, impacts + i));
    const auto weighed =
        hn::MulHigh(hn::ShiftLeft<8>(impact), hn::Set(d, weight)) +
        hn::Min(impact, hn::Set(d, 1));
    hn::StoreU(hn::SaturatedAdd(hn::LoadU(d, sums + i), weighed), d, sums + i);
  }
}

size_t FindAbove(const uint16_t* sums, size_t from, size_t count,
                 uint16_t bar) {
  const Sums d;
  for (; from < count; from += 2 * hn::Lanes(d)) {
    const auto most = hn::Max(hn::LoadU(d, sums + from),
                              hn::LoadU(d, sums + from + hn::Lanes(d)));
    if (hn::AllTrue(d, hn::SaturatedSub(most, hn::Set(d, bar)) == hn::Zero(d)))
      continue;
    while (sums[from] <= bar) ++from;
    break;
  }
  return from;
}

}  // namespace
}  // namespace nearbound::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nearbound {

HWY_EXPORT(AddColumn);
HWY_EXPORT(FindAbove);

void AddColumn(const uint8_t* impacts, uint16_t weight, size_t count,
               uint16_t* sums) {
  HWY_DYNAMIC_DISPATCH(AddColumn)(impacts, weight, count, sums);
}

size_t FindAbove(const uint16_t* sums, size_t from, size_t count,
                 uint16_t bar) {
  return HWY_DYNAMIC_DISPATCH(FindAbove)(sums, from, count, bar);
}

}  // namespace nearbound
#endif
