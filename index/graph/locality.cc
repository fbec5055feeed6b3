#include "index/graph/locality.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/status.h"
#include "index/codes/dot_codes.h"

namespace nearbound {
namespace {

constexpr size_t kLeafSize = 16;
constexpr size_t kPivotSample = 32;

// Of codes that each have their own step.
void EncodeMean(const Space& space, std::span<const Node> nodes,
                uint8_t* code) {
  std::vector<float> mean = space.codec().parameters().center;
  for (const Node node : nodes) {
    const auto* bytes = reinterpret_cast<const int8_t*>(space.code(node));
    const float share = StepOf(space.bytes(node)) / nodes.size();
#pragma omp simd
    for (size_t i = 0; i < mean.size(); ++i) mean[i] += share * bytes[i];
  }
  space.codec().Encode(mean.data(), code);
}

// The code of the mean of some nodes.
std::vector<uint8_t> Centroid(const Space& space, std::span<const Node> nodes) {
  const std::span<const uint8_t> first = space.bytes(nodes[0]);
  std::vector<uint8_t> centroid(first.begin(), first.end());
  if (space.codec().wide()) return centroid;
  if (space.codec().distance().is_dot()) {
    EncodeMean(space, nodes, centroid.data());
    return centroid;
  }
  std::vector<int16_t> sums(first.size());
  for (const Node node : nodes) {
    const auto* code = reinterpret_cast<const int8_t*>(space.code(node));
#pragma omp simd
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += code[i];
  }
  const float share = 1.0F / nodes.size();
#pragma omp simd
  for (size_t i = 0; i < sums.size(); ++i) {
    centroid[i] = static_cast<int>(sums[i] * share);
  }
  return centroid;
}

// Moves the half of `nodes` that most prefers `left` to `right` to the front.
void Partition(const Space& space, const uint8_t* left, const uint8_t* right,
               std::span<Node> nodes) {
  constexpr size_t kBlock = 32;
  std::vector<std::pair<int64_t, Node>> sides(nodes.size());
  for (size_t begin = 0; begin < nodes.size(); begin += kBlock) {
    const auto block =
        nodes.subspan(begin, std::min(kBlock, nodes.size() - begin));
    for (const Node node : block) space.PrefetchCode(node);
    uint32_t to_left[kBlock];
    uint32_t to_right[kBlock];
    space.Score(left, block, to_left);
    space.Score(right, block, to_right);
    for (size_t i = 0; i < block.size(); ++i) {
      sides[begin + i] = {int64_t{to_left[i]} - to_right[i], block[i]};
    }
  }
  std::ranges::nth_element(sides, sides.begin() + sides.size() / 2);
  for (size_t i = 0; i < nodes.size(); ++i) nodes[i] = sides[i].second;
}

// Halves the nodes by a balanced 2-means, fitted on a sample.
void Split(const Space& space, std::span<Node> nodes) {
  std::vector<Node> sample(std::min(kPivotSample, nodes.size() / 2));
  for (size_t i = 0; i < sample.size(); ++i) {
    sample[i] = nodes[i * nodes.size() / sample.size()];
  }
  const size_t half = sample.size() / 2;
  for (const std::span<Node> split :
       {std::span(sample), std::span(sample), nodes}) {
    Partition(space, Centroid(space, std::span(sample).first(half)).data(),
              Centroid(space, std::span(sample).subspan(half)).data(), split);
  }
}

}  // namespace

absl::Status SortByLocality(const Space& space, std::span<Node> nodes,
                            const Workers& workers) {
  for (size_t parts = 1; nodes.size() / parts > kLeafSize; parts *= 2) {
    RETURN_IF_ERROR(workers.ParallelFor(
        parts, 1 + parts / 64, [&](size_t first, size_t last, int) {
          for (size_t part = first; part < last; ++part) {
            const size_t begin = part * nodes.size() / parts;
            const size_t end = (part + 1) * nodes.size() / parts;
            Split(space, nodes.subspan(begin, end - begin));
          }
        }));
  }
  return absl::OkStatus();
}

}  // namespace nearbound
