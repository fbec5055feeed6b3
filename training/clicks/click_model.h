// Tells what clicks say about relevance, apart from position and popularity.
//
// A shown result is clicked astray, whatever the query, or else because it
// matches and was examined. Both chances depend on its rank, as under trust
// bias (Agarwal et al., 2019), and on how far above it the last click was, as
// in the user browsing model (Dupret and Piwowarski, 2008), and whether that
// was on a match, which ends many searches (Chapelle and Zhang, 2009). Some
// items draw more stray clicks than others. Whether a result matches is hidden,
// with a prior that a logistic regression predicts, and all of this is fitted
// together by EM (Wang et al., 2018). No parameter comes from other data.
#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "training/supervision.h"

namespace nearbound::learner {

// One showing of a result for a query.
struct Impression {
  uint32_t pair;        // Which query and result, as an index.
  uint8_t rank;         // From 0.
  uint8_t since_click;  // How far above it the last click is; 0 without one.
  bool clicked;
  uint32_t last_clicked;  // The pair that drew that click.
};

struct ClickFit {
  std::vector<Belief> beliefs;  // By pair.
  double stray_clicks = 0;      // The expected number.
};

// For each pair, `queries` and `items` have the rows of its ends, and
// `features` signals that rise with relevance. `impressions` must not be empty.
absl::StatusOr<ClickFit> FitClickModel(std::span<const Impression> impressions,
                                       std::span<const uint32_t> queries,
                                       std::span<const uint32_t> items,
                                       const Eigen::MatrixXd& features,
                                       const Workers& workers);

}  // namespace nearbound::learner
