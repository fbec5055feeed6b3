// What the replies to queries share: their size limit, and the items' details.
#pragma once

#include <span>
#include <string_view>

#include "server/calls/context.h"

namespace nearbound {

inline constexpr size_t kMaxQueries = 1'000'000;
// An upper bound on one result's encoded size, less its contents.
inline constexpr size_t kResultBytes = 12;

// Refuses a reply as soon as it is known to be more than the client accepts.
class ReplyBudget {
 public:
  explicit ReplyBudget(uint32_t requested);

  bool Allows(size_t bytes) const { return used_ + bytes <= limit_; }
  absl::Status Spend(size_t bytes);

 private:
  const size_t limit_;
  size_t used_ = 64;
};

// Calls `visit(i, row)` for each ids[i] that still exists, in any order.
// Without vectors it goes by the collection's cache where it can.
absl::Status VisitDetails(
    Context& context, Collection& collection,
    std::span<const std::string_view> ids, store::Vectors vectors,
    absl::FunctionRef<absl::Status(size_t, const store::ItemRow&)> visit);

template <typename Scored>
void SetScore(const Model& model, float distance,
              const Neighborhood& neighborhood, Scored& scored) {
  scored.set_distance(distance);
  if (!model.calibration().empty()) {
    scored.set_match_probability(
        model.calibration().Probability(distance, neighborhood));
  }
}

}  // namespace nearbound
