#include "index/recall_audit.h"

#include <algorithm>
#include <cmath>

#include "base/hash.h"
#include "base/status.h"
#include "index/search.h"

namespace nearbound {
namespace {

// Deeper results are found more easily, and cost more to check.
constexpr size_t kMaxK = 100;
constexpr double kFewestToJudge = 8;
constexpr double kFewestToReport = 48;
constexpr double kFewestToRelax = 256;
constexpr double kMostRemembered = 1024;
constexpr double kStandardErrors = 2;
// Halving the effort about doubles the misses, so this leaves a margin.
constexpr double kMissesThatRelax = 0.4;

// Ties with the last true result count as found.
double ShareMissed(const std::vector<Neighbor>& found,
                   const std::vector<Neighbor>& truth) {
  if (truth.empty()) return 0;
  const double good =
      std::ranges::count_if(found, [&](const Neighbor& neighbor) {
        return neighbor.distance <= truth.back().distance;
      });
  return 1 - good / truth.size();
}

absl::StatusOr<std::vector<Neighbor>> Repeat(const SampledQuery& query,
                                             bool exact, const State& state,
                                             MemoryBudget& memory,
                                             const Workers& workers) {
  RETURN_IF_ERROR(workers.Check());
  SearchOptions options = query.options;
  options.k = std::min(options.k, kMaxK);
  options.exact = exact;
  options.group_size = 1;
  std::optional<Selection> selection;
  if (!options.filter.matches_all())
    selection.emplace(state, options.filter, memory);
  return SearchOne({state, options, selection ? &*selection : nullptr, memory},
                   {query.embedded, query.excluded_id}, workers);
}

}  // namespace

void QuerySampler::Offer(std::span<const Query> queries,
                         const SearchOptions& options) {
  if (options.exact || options.effort > 0) return;
  uint64_t seen = offered_.fetch_add(queries.size(), std::memory_order_relaxed);
  for (const Query& query : queries) {
    ++seen;
    const uint64_t place =
        seen <= kSize ? seen - 1
                      : StableHash(AsBytes<uint64_t>({&seen, 1})) % seen;
    if (place >= kSize) continue;
    SampledQuery copy = {{query.embedded.begin(), query.embedded.end()},
                         std::string(query.excluded_id),
                         options};
    copy.options.excluded = {};  // They last only as long as the call.
    const MutexLock lock(mutex_);
    (place < sample_.size() ? sample_[place] : sample_.emplace_back()) =
        std::move(copy);
  }
}

std::vector<SampledQuery> QuerySampler::Take() {
  const MutexLock lock(mutex_);
  offered_ = 0;
  return std::exchange(sample_, {});
}

void RecallAudit::Evidence::Add(double missed, double may_miss) {
  Add({1, may_miss, missed - may_miss, std::pow(missed - may_miss, 2)});
}

void RecallAudit::Evidence::Add(const Evidence& other) {
  queries += other.queries;
  allowed += other.allowed;
  excess += other.excess;
  squared_excess += other.squared_excess;
}

void RecallAudit::Evidence::Fade() {
  if (queries <= kMostRemembered) return;
  *this = {queries / 2, allowed / 2, excess / 2, squared_excess / 2};
}

bool RecallAudit::Evidence::ShowsShortfall(double standard_errors) const {
  return queries >= kFewestToJudge &&
         excess > standard_errors *
                      std::sqrt(std::max(
                          1e-9, squared_excess - excess * excess / queries));
}

bool RecallAudit::unsettled() const {
  return all_.queries < kFewestToRelax ||
         all_.ShowsShortfall(kStandardErrors / 2);
}

absl::Status RecallAudit::Check(std::span<const SampledQuery> sample,
                                State& state, MemoryBudget& memory,
                                const Workers& workers) {
  std::vector<std::vector<Neighbor>> truths;
  for (const SampledQuery& query : sample) {
    ASSIGN_OR_RETURN(truths.emplace_back(),
                     Repeat(query, true, state, memory, workers));
  }
  const double default_target = SearchOptions().recall;
  for (bool raised = false;; raised = true) {
    Evidence batch;
    for (size_t i = 0; i < sample.size(); ++i) {
      ASSIGN_OR_RETURN(const auto found,
                       Repeat(sample[i], false, state, memory, workers));
      const double missed = ShareMissed(found, truths[i]);
      const double target = sample[i].options.recall;
      batch.Add(missed, 1 - target);
      if (target == default_target) at_default_target_.Add(missed, 1 - target);
    }
    all_.Add(batch);
    // Once the effort has been found wanting, the sample must meet its targets.
    const bool short_of_target = raised
                                     ? batch.excess > 0
                                     : batch.ShowsShortfall(kStandardErrors) ||
                                           all_.ShowsShortfall(kStandardErrors);
    // Beyond the greatest effort, every search is a scan.
    if (!short_of_target || state.effort_factor > Tuning::kMaxEffort) break;
    state.effort_factor *= 2;
    state.audited_recall.reset();
    all_ = at_default_target_ = {};
  }

  if (const Evidence& known = at_default_target_;
      known.queries >= kFewestToReport) {
    state.audited_recall =
        std::min(1.0, default_target - known.excess / known.queries);
  }
  if (state.effort_factor > 1 && all_.queries >= kFewestToRelax &&
      all_.excess + all_.allowed < kMissesThatRelax * all_.allowed) {
    state.effort_factor = std::max(1.0, state.effort_factor / std::sqrt(2));
    all_ = at_default_target_ = {};
  }
  all_.Fade();
  at_default_target_.Fade();
  return absl::OkStatus();
}

}  // namespace nearbound
