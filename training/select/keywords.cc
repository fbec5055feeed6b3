#include "training/select/keywords.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/status.h"
#include "training/gate/evaluator.h"

namespace nearbound::learner {
namespace {

// The weights tried, as multiples of the one that matches the live model's.
constexpr std::array kFactors = {0.0F, 0.125F, 0.25F, 0.5F,
                                 1.0F, 2.0F,   4.0F,  8.0F};
constexpr size_t kUnchanged = 4;
using Merits = std::array<double, kFactors.size()>;

// How far apart near and unrelated items lie, as the logarithm of a ratio of
// distances, which is what a weight is set against.
absl::StatusOr<double> Contrast(const Examples& examples, const Model& model,
                                const Workers& workers) {
  constexpr size_t kAnchors = 100;
  constexpr size_t kCorpus = 2000;
  std::vector<uint32_t> rows(examples.item_count);
  std::iota(rows.begin(), rows.end(), 0);
  SortByKey(examples, rows);
  rows.resize(std::min(rows.size(), kCorpus));
  if (rows.size() < 4 * kTop) return 1;
  const std::span anchors =
      std::span(rows).first(std::min(rows.size(), kAnchors));
  ASSIGN_OR_RETURN(const Ranking ranking,
                   Ranking::Make(RankerOf(model, examples), anchors, rows,
                                 Ranking::Keep::kDistances, workers));
  std::vector<float> ratios;
  for (size_t a = 0; a < anchors.size(); ++a) {
    const std::vector<uint32_t> order = ranking.Top(a, rows.size() / 2);
    const float ratio = std::abs(ranking.DistanceOf(a, order.back()) /
                                 ranking.DistanceOf(a, order[kTop]));
    if (std::isnormal(ratio)) ratios.push_back(std::abs(std::log(ratio)));
  }
  return ratios.empty() ? 1 : std::max(Quantile(ratios, 0.5), 1e-3F);
}

// Each merit is blended with its neighbours', as few queries give a jagged
// curve.
size_t BestOf(const Merits& merits) {
  const auto blended = [&](size_t i) {
    return 2 * merits[i] + merits[i - (i > 0)] +
           merits[i + (i + 1 < merits.size())];
  };
  size_t best = kUnchanged;
  for (size_t i = 0; i < merits.size(); ++i) {
    if (blended(i) > blended(best)) best = i;
  }
  return best;
}

absl::Status SetWeight(float weight, std::shared_ptr<const Model>& model) {
  ModelParameters parameters = model->parameters();
  parameters.keyword_weight = weight;
  ASSIGN_OR_RETURN(model, Model::Create(std::move(parameters)));
  return absl::OkStatus();
}

}  // namespace

bool HasKeywordQueries(const Examples& examples,
                       const Supervision& supervision) {
  return std::ranges::any_of(Anchors(supervision), [&](uint32_t row) {
    return examples.HasKeywords(row);
  });
}

absl::Status WeighKeywords(const Examples& examples, const Baselines& baselines,
                           const Supervision& known,
                           std::span<const StandIn> witnesses,
                           Candidate& candidate, const Workers& workers) {
  ASSIGN_OR_RETURN(const double before,
                   Contrast(examples, *baselines.live, workers));
  ASSIGN_OR_RETURN(const double after,
                   Contrast(examples, *candidate.model, workers));
  // A weight of 0 could never grow again.
  const double usual = std::max(baselines.live->keyword_weight(),
                                kDefaultKeywordWeight * kFactors[1]) *
                       after / before;
  const auto weight = [&](size_t i) {
    return std::min<float>(usual * kFactors[i], kMaxKeywordWeight);
  };

  std::vector<Merits> merits(witnesses.size());
  for (size_t w = 0; w < witnesses.size(); ++w) {
    ASSIGN_OR_RETURN(
        const Evaluator evaluator,
        Evaluator::Make(examples, baselines, witnesses[w].withheld, known,
                        GateLimits(examples.size()), workers));
    Ranker ranker =
        Precomputed(RankerOf(*witnesses[w].model, examples), examples.size());
    for (size_t i = 0; i < kFactors.size() && evaluator.query_count() > 0;
         ++i) {
      ranker.keyword_weight = weight(i);
      ASSIGN_OR_RETURN(const Estimate merit, evaluator.Merit(ranker, workers));
      merits[w][i] = merit.value * evaluator.query_count();
    }
  }
  const auto best_without = [&](size_t left_out) {
    Merits sum = {};
    for (size_t w = 0; w < merits.size(); ++w) {
      for (size_t i = 0; i < sum.size() && w != left_out; ++i)
        sum[i] += merits[w][i];
    }
    return weight(BestOf(sum));
  };
  for (size_t w = 0; w < candidate.stand_ins.size(); ++w)
    RETURN_IF_ERROR(SetWeight(best_without(w), candidate.stand_ins[w].model));
  return SetWeight(best_without(SIZE_MAX), candidate.model);
}

}  // namespace nearbound::learner
