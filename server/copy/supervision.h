#pragma once

#include <set>

#include "server/copy/destination.h"
#include "server/store/items.h"

namespace nearbound::copy {

// Makes the destination's judgements and feedback those of the source. They all
// count as model 0's there. Like ItemCopier, each attempt reads every
// judgement.
class SupervisionCopier {
 public:
  explicit SupervisionCopier(const Destination& to) : to_(to) {}

  // Up to `source`, whose items the destination must have. After an error it
  // can be called again.
  absl::Status CatchUp(const store::Head& source);

  size_t stranded_judgement_count() const { return stranded_.size(); }

 private:
  // Each says whether more may follow.
  absl::StatusOr<bool> CopySomeJudgements(const store::Head& source);
  absl::StatusOr<bool> CopySomeFeedback(const store::Head& source);
  absl::Status DeleteWithdrawn();

  const Destination& to_;
  // Of the last judgement that was copied.
  int64_t version_ = -1;
  int64_t id_ = -1;
  int64_t last_withdrawal_ = 0;
  std::set<int64_t> stranded_;
};

// Part of the write that has copied `items`. A judgement that was copied while
// one of them made it void holds again if it does in the source.
absl::Status ReviveJudgements(store::Connection& db, store::Head& head,
                              int64_t source_uid,
                              std::span<const store::ItemRow> items);

}  // namespace nearbound::copy
