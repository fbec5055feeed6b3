// A segment's tuning is measured on its own rows, and users' queries may be
// harder. So a sample of them is checked against exact search.
#pragma once

#include <atomic>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "base/workers.h"
#include "index/shard.h"
#include "index/state.h"

namespace nearbound {

struct SampledQuery {
  std::vector<float> embedded;
  std::string excluded_id;
  SearchOptions options;
};

// A uniform sample of the approximate searches since the last Take, by
// reservoir sampling. Thread-safe.
class QuerySampler {
 public:
  static constexpr size_t kSize = 64;

  // Costs most calls one atomic addition.
  void Offer(std::span<const Query> queries, const SearchOptions& options);

  bool empty() const { return offered_ == 0; }
  std::vector<SampledQuery> Take();

 private:
  std::atomic<uint64_t> offered_ = 0;
  Mutex mutex_;
  std::vector<SampledQuery> sample_ ABSL_GUARDED_BY(mutex_);
};

// Keeps the effort of searches as low as meets their recall targets. For one
// thread at a time.
class RecallAudit {
 public:
  // Checks `sample`, and updates the effort factor and the recall of `state`.
  absl::Status Check(std::span<const SampledQuery> sample, State& state,
                     MemoryBudget& memory, const Workers& workers);

  // Whether the recall is in such doubt that the next check should come soon.
  bool unsettled() const;

 private:
  // Of the share of its results that each query missed, less what it may miss.
  struct Evidence {
    void Add(double missed, double allowed);
    void Add(const Evidence& other);
    void Fade();
    bool ShowsShortfall(double standard_errors) const;

    double queries = 0;
    double allowed = 0;
    double excess = 0;
    double squared_excess = 0;
  };

  // Since the effort last changed, with older queries fading.
  Evidence all_;
  Evidence at_default_target_;
};

}  // namespace nearbound
