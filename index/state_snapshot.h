#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "index/search.h"
#include "index/snapshot.h"
#include "index/state.h"

namespace nearbound {

class StateSnapshot final : public Snapshot {
 public:
  explicit StateSnapshot(State state) : state_(std::move(state)) {}

  // Call once, before any other thread can see the snapshot.
  void Commit() noexcept { state_.table.Commit(); }

  const State& state() const { return state_; }

  const Model& model() const override { return *state_.model; }
  IndexStats stats() const override;
  absl::StatusOr<std::vector<std::vector<Neighbor>>> Search(
      std::span<const Query> queries, const SearchOptions& options,
      const Workers& workers) const override;
  std::span<const float> Find(std::string_view id) const override;
  absl::StatusOr<size_t> Count(const Filter& filter) const override;
  absl::StatusOr<std::vector<std::string_view>> List(
      const Filter& filter, std::string_view after,
      size_t limit) const override;
  std::string SaveGraph() const override;

 private:
  std::shared_ptr<const Selection> Select(const Filter& filter) const;

  State state_;

  // The latest filters by their text, newest first, since clients repeat them.
  mutable std::mutex recent_mutex_;
  mutable std::list<std::pair<std::string, std::shared_ptr<const Selection>>>
      recent_;
};

}  // namespace nearbound
