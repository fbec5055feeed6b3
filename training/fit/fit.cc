#include "training/fit/fit.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "base/status.h"
#include "training/neighbors.h"

namespace nearbound::learner {
namespace {

// Neighbours are first mined once the supervision has had its say.
constexpr int kFirstMiningStep = 100;
constexpr int kMiningInterval = 300;
constexpr size_t kMiningRows = 12'000;
constexpr size_t kMiningAnchors = 2500;
constexpr size_t kMiningDepth = 20;
constexpr int kRivalInterval = 400;
constexpr size_t kRivalAnchors = 10'000;

// The median distance between different items, or 1 if there are none.
float TypicalDistance(const Matrix& embedded, AllPairs& all_pairs) {
  std::vector<float> distances =
      ToVector(all_pairs.Forward(embedded, embedded));
  std::erase_if(distances, [](float distance) { return distance < 1e-6F; });
  return distances.empty() ? 1 : Quantile(distances, 0.5);
}

// A margin that the user pins pushes the other aside, to stay on its own side.
LossSettings SettingsFor(const Recipe& recipe, float unit) {
  float similar = recipe.similar_margin.value_or(0.4F * unit);
  const float dissimilar =
      recipe.dissimilar_margin.value_or(similar + 0.6F * unit);
  if (!recipe.similar_margin) similar = 0.4F * dissimilar;
  return {.loss = recipe.loss,
          .unit = unit,
          .sharpness = recipe.sharpness,
          .label_doubt = recipe.label_doubt,
          .similar_margin = similar,
          .dissimilar_margin = dissimilar};
}

// Among vectors of one length, a dot product changes with the angle as fast,
// relative to the typical squared distance, as a distance does relative to the
// typical one. So that square is its unit. It has no natural zero, so the
// margins begin at its typical value.
LossSettings SettingsForDot(const Recipe& recipe, const Matrix& embedded,
                            AllPairs& all_pairs) {
  AllPairs differences({.restriction = Restriction::kNone});
  const float apart = TypicalDistance(embedded, differences);
  LossSettings settings = SettingsFor(recipe, apart * apart * embedded.cols());
  std::vector<float> products = ToVector(all_pairs.Forward(embedded, embedded));
  settings.dissimilar_margin = products.empty() ? 0 : Quantile(products, 0.5);
  // Equal vectors lie half a unit below that.
  settings.similar_margin = settings.dissimilar_margin - 0.4F * settings.unit;
  return settings;
}

}  // namespace

Fit::Fit(const Recipe& recipe, const StartingPoint& start,
         const BatchSource& source, uint64_t seed)
    : recipe_(recipe),
      source_(&source),
      random_(seed),
      network_(recipe, start, random_),
      all_pairs_(recipe.distance()) {
  const Matrix sample =
      network_.Embed(SampleOf(source.supervision().rows, 128, random_));
  loss_ = recipe.dot_product
              ? SettingsForDot(recipe, sample, all_pairs_)
              : SettingsFor(recipe, TypicalDistance(sample, all_pairs_));
}

absl::Status Fit::RunUntil(int steps, const Workers& workers) {
  while (this->steps() < steps && !source_->empty()) {
    RETURN_IF_ERROR(workers.Check());
    if (recipe_.neighbor_share > 0 &&
        this->steps() % kMiningInterval == kFirstMiningStep) {
      RETURN_IF_ERROR(FindNeighbors(workers));
    }
    if (recipe_.hard_negatives > 0 && this->steps() % kRivalInterval == 0) {
      RETURN_IF_ERROR(FindRivals(workers));
    }
    Step();
  }
  return absl::OkStatus();
}

absl::Status Fit::FindNeighbors(const Workers& workers) {
  const std::vector<uint32_t> pool =
      SampleOf(source_->supervision().rows, kMiningRows, random_);
  const Matrix embedded = network_.Embed(pool);
  ASSIGN_OR_RETURN(
      auto nearest,
      NearestRows(embedded.topRows(std::min(pool.size(), kMiningAnchors)),
                  embedded, kMiningDepth, Self::kSameRow, workers,
                  recipe_.dot_product));
  mined_.drafts.clear();
  for (size_t i = 0; i < nearest.size(); ++i) {
    for (uint32_t& other : nearest[i]) other = pool[other];
    source_->MineNeighbors(pool[i], nearest[i], mined_.drafts);
  }
  return absl::OkStatus();
}

absl::Status Fit::FindRivals(const Workers& workers) {
  std::set<uint32_t> distinct;
  for (const auto& [anchor, similar] :
       source_->SimilarPairs(recipe_, kRivalAnchors, random_)) {
    distinct.insert(anchor);
  }
  const std::vector<uint32_t> anchors(distinct.begin(), distinct.end());
  std::vector<uint32_t> items = source_->supervision().rows;
  std::erase_if(items, [&](uint32_t row) { return !source_->is_item(row); });
  items = SampleOf(std::move(items), kMiningRows, random_);
  ASSIGN_OR_RETURN(
      const auto nearest,
      NearestRows(network_.Embed(anchors), network_.Embed(items), kMiningDepth,
                  Self::kNone, workers, recipe_.dot_product));
  mined_.rivals.clear();
  for (size_t i = 0; i < anchors.size(); ++i) {
    for (const uint32_t j : nearest[i]) {
      if (source_->group(items[j]) == source_->group(anchors[i])) continue;
      mined_.rivals[anchors[i]].push_back(items[j]);
    }
  }
  return absl::OkStatus();
}

void Fit::Step() {
  source_->Draw(recipe_, mined_, random_, batch_);
  const Matrix& embedded = network_.Forward(batch_.rows, random_);
  const auto anchors = embedded.topRows(batch_.anchor_count());
  const auto candidates = embedded.bottomRows(embedded.rows() - anchors.rows());
  const bool by_proxy = recipe_.loss == Loss::kProxyAnchor;
  const Matrix& distances =
      by_proxy ? all_pairs_.Forward(ProxiesOf(anchors), candidates)
               : all_pairs_.Forward(anchors, candidates);
  losses_.push_back(static_cast<float>(
      ComputeLoss(loss_, distances, batch_.relations, slopes_)));
  all_pairs_.Backward(slopes_, gradient_);
  if (by_proxy) StepProxies();
  network_.Backward(gradient_);
  network_.Step(recipe_.learning_rate, recipe_.regularization);
}

// A group's proxy begins where its first anchor lies.
const Matrix& Fit::ProxiesOf(const MatrixView& anchors) {
  batch_proxies_.resize(anchors.rows(), anchors.cols());
  for (Eigen::Index i = 0; i < anchors.rows(); ++i) {
    const auto [place, added] =
        proxies_.try_emplace(source_->group(batch_.rows[i]));
    if (added) {
      place->second = Parameter(anchors.row(i), recipe_.deviation);
    }
    batch_proxies_.row(i) = place->second.value;
  }
  return batch_proxies_;
}

// Hands the anchors' gradients to the proxies that stood in for them.
void Fit::StepProxies() {
  std::set<uint32_t> groups;
  for (size_t i = 0; i < batch_.anchor_count(); ++i) {
    const uint32_t group = source_->group(batch_.rows[i]);
    groups.insert(group);
    proxies_.at(group).gradient += gradient_.row(i);
    gradient_.row(i).setZero();
  }
  for (const uint32_t group : groups) {
    proxies_.at(group).Step(recipe_.learning_rate, 0);
  }
}

std::vector<LossPoint> Fit::LossCurve() const {
  constexpr int kMaxPoints = 50;
  const int stride = (steps() + kMaxPoints - 1) / kMaxPoints;
  std::vector<LossPoint> curve;
  for (int begin = 0; begin < steps(); begin += stride) {
    const int end = std::min(steps(), begin + stride);
    const float sum =
        std::accumulate(losses_.begin() + begin, losses_.begin() + end, 0.0F);
    curve.push_back({end, sum / static_cast<float>(end - begin)});
  }
  return curve;
}

}  // namespace nearbound::learner
