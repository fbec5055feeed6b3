#include "training/fit.h"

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

// The median distance between different items, or 1 if there are none.
float TypicalDistance(const Matrix& embedded, AllPairs& all_pairs) {
  std::vector<float> distances = all_pairs.Forward(embedded, embedded).values;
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
  loss_ = SettingsFor(recipe, TypicalDistance(sample, all_pairs_));
}

absl::Status Fit::RunUntil(int steps, const Workers& workers) {
  while (this->steps() < steps && !source_->empty()) {
    RETURN_IF_ERROR(workers.Check());
    if (recipe_.neighbor_share > 0 &&
        this->steps() % kMiningInterval == kFirstMiningStep) {
      RETURN_IF_ERROR(FindNeighbors(workers));
    }
    Step();
  }
  return absl::OkStatus();
}

absl::Status Fit::FindNeighbors(const Workers& workers) {
  const std::vector<uint32_t> pool =
      SampleOf(source_->supervision().rows, kMiningRows, random_);
  ASSIGN_OR_RETURN(
      auto nearest,
      NearestRows(network_.Embed(pool), std::min(pool.size(), kMiningAnchors),
                  kMiningDepth, workers));
  mined_.clear();
  for (size_t i = 0; i < nearest.size(); ++i) {
    for (uint32_t& other : nearest[i]) other = pool[other];
    source_->MineNeighbors(pool[i], nearest[i], mined_);
  }
  return absl::OkStatus();
}

void Fit::Step() {
  source_->Draw(recipe_, mined_, random_, batch_);
  const MatrixView embedded = network_.Forward(batch_.rows, random_);
  const MatrixView anchors = embedded.Rows(0, batch_.anchor_count());
  const bool by_proxy = recipe_.loss == Loss::kProxyAnchor;
  const Matrix& distances =
      all_pairs_.Forward(by_proxy ? ProxiesOf(anchors).view() : anchors,
                         embedded.Rows(anchors.rows, embedded.rows));
  losses_.push_back(static_cast<float>(
      ComputeLoss(loss_, distances, batch_.relations, slopes_)));
  all_pairs_.Backward(slopes_, gradient_);
  if (by_proxy) StepProxies();
  network_.Backward(gradient_);
  network_.Step(recipe_.learning_rate, recipe_.regularization);
}

// A group's proxy begins where its first anchor lies.
const Matrix& Fit::ProxiesOf(MatrixView anchors) {
  batch_proxies_.Reset(anchors.rows, anchors.columns);
  for (uint32_t i = 0; i < anchors.rows; ++i) {
    const auto [place, added] =
        proxies_.try_emplace(source_->group(batch_.rows[i]));
    if (added) {
      place->second = Parameter(Gather(anchors, {&i, 1}), recipe_.deviation);
    }
    std::ranges::copy(place->second.value[0], batch_proxies_[i].begin());
  }
  return batch_proxies_;
}

// Hands the anchors' gradients to the proxies that stood in for them.
void Fit::StepProxies() {
  std::set<uint32_t> groups;
  for (size_t i = 0; i < batch_.anchor_count(); ++i) {
    const uint32_t group = source_->group(batch_.rows[i]);
    groups.insert(group);
    AddScaled(proxies_.at(group).gradient[0], 1, gradient_[i]);
    std::ranges::fill(gradient_[i], 0.0F);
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
