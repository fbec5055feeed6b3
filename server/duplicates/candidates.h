#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/memory_budget.h"
#include "server/duplicates/clustering.h"
#include "server/engine/live_index.h"
#include "server/store/store.h"

namespace nearbound::duplicates {

// Adds `bytes` to a job's reservation.
absl::Status Reserve(MemoryBudget::Reservation& memory, size_t bytes);

// The items among which duplicates are sought, numbered in the order of their
// ids. Immutable.
class Candidates {
 public:
  // All items of `view` or, if `across` names a field, those that have it.
  // `memory` grows by what they take.
  static absl::StatusOr<Candidates> Load(store::Store& store, const View& view,
                                         const std::string& across,
                                         MemoryBudget::Reservation& memory,
                                         const Workers& workers);

  size_t size() const { return ids_.size(); }
  const std::string& id(uint32_t item) const { return ids_[item]; }
  std::optional<uint32_t> Find(std::string_view id) const;

  // Whether they differ in the field, if there is one.
  bool MayPair(uint32_t a, uint32_t b) const {
    return sources_.empty() || sources_[a] != sources_[b];
  }

  // What the judges' votes say of pairs of these items, newest first. A similar
  // pair counts only if its items MayPair.
  absl::StatusOr<std::vector<Constraint>> LoadConstraints(
      store::Store& store, int64_t uid, MemoryBudget::Reservation& memory,
      const Workers& workers) const;

 private:
  std::vector<std::string> ids_;
  std::vector<uint32_t> sources_;  // Equal where the field's values are.
};

}  // namespace nearbound::duplicates
