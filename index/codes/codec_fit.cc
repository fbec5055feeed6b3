#include "index/codes/codec_fit.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <random>
#include <utility>

#include "base/status.h"
#include "index/codes/scorer.h"

namespace nearbound {
namespace {

constexpr size_t kRangeSample = 2048;
constexpr size_t kProbes = 96;
constexpr size_t kNeighbors = 40;  // Of each probe.
constexpr size_t kTop = 10;

// Bytes must put this share of a probe's true top ten in their own.
constexpr double kMinAgreement = 0.8;

// A costlier kernel must divide the error by this to be worth its time.
constexpr double kShapeGain = 1.5;

// Between far rows, a length may fall this much short at no cost.
constexpr double kFarTolerance = 0.1;

// A stored row, the rows near it, and their exact distances from it.
struct Probe {
  Row row;
  std::vector<Row> neighbors;
  std::vector<float> distances;
  std::vector<float> to_probes;
};

struct Quality {
  double error = 0;  // Relative, root mean square.
  float noise = 0;
};

template <typename T>
T Quantile(std::vector<T>& values, double share) {
  const auto at = values.begin() + std::lround(share * (values.size() - 1));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

// Up to `count` rows in ascending order, the same ones each time.
std::vector<Row> SampleRows(const Vectors& vectors, size_t count) {
  count = std::min(count, vectors.size());
  std::mt19937 random(count);
  std::vector<Row> rows;
  for (size_t i = 0; i < count; ++i) {
    const size_t begin = i * vectors.size() / count;
    rows.push_back(begin +
                   random() % ((i + 1) * vectors.size() / count - begin));
  }
  return rows;
}

using SharedCodec = std::shared_ptr<const Codec>;

Space EncodeRows(const Vectors& vectors, const SharedCodec& codec,
                 std::span<const Row> rows) {
  Space space(codec, rows.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    codec->Encode(vectors[rows[i]].data(), space.code(i));
  }
  return space;
}

// The scores of `rows` for the vector of `query`.
std::vector<uint32_t> ScoreRows(const Vectors& vectors,
                                const SharedCodec& codec, Row query,
                                std::span<const Row> rows) {
  Scorer scorer;
  scorer.SetQuery(*codec, vectors[query]);
  std::vector<uint32_t> scores(rows.size());
  scorer.Score(EncodeRows(vectors, codec, rows), Sequence(0, rows.size()),
               scores.data());
  return scores;
}

// Finds the probes' neighbours among all rows, since what bytes must resolve
// depends on how densely those lie.
absl::StatusOr<std::vector<Probe>> MakeProbes(const Vectors& vectors,
                                              const Distance& distance,
                                              const SharedCodec& rough,
                                              const Workers& workers) {
  constexpr size_t kBlock = 256;
  const std::vector<Row> probe_rows = SampleRows(vectors, kProbes);
  std::vector<Scorer> scorers(probe_rows.size());
  for (size_t i = 0; i < scorers.size(); ++i) {
    scorers[i].SetQuery(*rough, vectors[probe_rows[i]]);
  }
  const std::vector<Row> rows = Sequence(0, vectors.size());
  const std::vector<uint32_t> picks = Sequence(0, kBlock);
  using Heap = std::vector<std::pair<uint32_t, Row>>;
  std::vector<std::vector<Heap>> heaps(workers.count(),
                                       std::vector<Heap>(probe_rows.size()));
  RETURN_IF_ERROR(workers.ParallelFor(
      rows.size(), kBlock, [&](size_t begin, size_t end, int worker) {
        const std::span block(&rows[begin], end - begin);
        const Space codes = EncodeRows(vectors, rough, block);
        uint32_t scores[kBlock];
        for (size_t probe = 0; probe < probe_rows.size(); ++probe) {
          scorers[probe].Score(codes, {picks.data(), block.size()}, scores);
          Heap& heap = heaps[worker][probe];
          for (size_t i = 0; i < block.size(); ++i) {
            if (heap.size() == kNeighbors) {
              if (scores[i] >= heap.front().first) continue;
              std::ranges::pop_heap(heap);
              heap.pop_back();
            }
            heap.emplace_back(scores[i], block[i]);
            std::ranges::push_heap(heap);
          }
        }
      }));

  std::vector<Probe> probes;
  for (size_t i = 0; i < probe_rows.size(); ++i) {
    Heap nearest;
    for (const std::vector<Heap>& found : heaps) {
      nearest.insert(nearest.end(), found[i].begin(), found[i].end());
    }
    std::ranges::sort(nearest);
    nearest.resize(std::min(nearest.size(), kNeighbors));
    Probe& probe = probes.emplace_back(Probe{probe_rows[i]});
    for (const Row row : probe_rows) {
      probe.to_probes.push_back(distance(vectors[probe.row], vectors[row]));
    }
    for (const auto& [score, row] : nearest) {
      probe.neighbors.push_back(row);
      probe.distances.push_back(distance(vectors[probe.row], vectors[row]));
    }
  }
  return probes;
}

// The mean square shortfall of lengths between probes. Kernels cap differences,
// and if far rows all score alike a walk cannot tell which way to go.
double FarError(const Vectors& vectors, const SharedCodec& codec,
                std::span<const Probe> probes) {
  std::vector<Row> rows;
  for (const Probe& probe : probes) rows.push_back(probe.row);
  const Space codes = EncodeRows(vectors, codec, rows);
  const std::vector<uint32_t> picks = Sequence(0, rows.size());
  std::vector<uint32_t> scores(rows.size());
  double sum = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    codes.Score(codes.code(i), picks, scores.data());
    for (size_t j = 0; j < i; ++j) {
      if (probes[i].to_probes[j] == 0) continue;
      const double share = codec->LengthOfScore(scores[j]) /
                           codec->LengthOfDistance(probes[i].to_probes[j]);
      sum += std::pow(std::max(0.0, 1 - kFarTolerance - share), 2);
    }
  }
  return 2 * sum / (rows.size() * rows.size());
}

// The share of the probes' true top ten that the codes put in their own.
double Agreement(const Vectors& vectors, const SharedCodec& codec,
                 std::span<const Probe> probes) {
  double agreement = 0;
  for (const Probe& probe : probes) {
    const std::vector<uint32_t> scores =
        ScoreRows(vectors, codec, probe.row, probe.neighbors);
    std::vector<uint32_t> order = Sequence(0, scores.size());
    std::ranges::stable_sort(order, {}, [&](uint32_t i) { return scores[i]; });
    std::vector<float> sorted = probe.distances;
    std::ranges::sort(sorted);
    const size_t top = std::min(kTop, scores.size());
    for (size_t i = 0; i < top; ++i) {
      const bool belongs = probe.distances[order[i]] <= sorted[top - 1];
      agreement += belongs ? 1.0 / (top * probes.size()) : 0;
    }
  }
  return agreement;
}

Quality Assess(const Vectors& vectors, const SharedCodec& codec,
               std::span<const Probe> probes) {
  Quality quality;
  std::vector<double> errors;
  for (const Probe& probe : probes) {
    const std::vector<uint32_t> scores =
        ScoreRows(vectors, codec, probe.row, probe.neighbors);
    const float farthest = std::ranges::max(probe.distances);
    const double radius = codec->LengthOfDistance(farthest);
    for (size_t i = 0; i < scores.size(); ++i) {
      const double error = codec->LengthOfScore(scores[i]) -
                           codec->LengthOfDistance(probe.distances[i]);
      errors.push_back(error);
      if (farthest == 0) continue;
      quality.error += std::min(1.0, std::pow(error / radius, 2));
    }
  }
  quality.error = std::sqrt(quality.error / errors.size() +
                            FarError(vectors, codec, probes));
  quality.noise = std::max(0.5, Quantile(errors, 0.99));
  return quality;
}

// The step and the shape near `rough` that err least.
absl::StatusOr<CodecParameters> Refine(const Vectors& vectors,
                                       const Distance& distance,
                                       const CodecParameters& rough,
                                       std::span<const Probe> probes,
                                       const Workers& workers) {
  struct Trial {
    CodecParameters parameters;
    double cost;
    Quality quality;
  };
  std::vector<Trial> trials;
  const auto add_trials = [&](Shape shape, int shift, double cost) {
    for (const float factor : {2.0F, 1.5F, 1.2F, 1.0F, 0.75F, 0.5F}) {
      trials.push_back(
          {{rough.center, rough.step * factor, shape, shift}, cost});
    }
  };
  add_trials(Shape::kStraight, 3, 1);
  if (distance.restriction != Restriction::kNone) {
    add_trials(Shape::kBent, 3, kShapeGain);
    for (const int shift : {1, 2, 3}) {
      add_trials(Shape::kSaturated, shift, kShapeGain);
    }
  }
  RETURN_IF_ERROR(
      workers.ParallelFor(trials.size(), 1, [&](size_t i, size_t, int) {
        trials[i].quality = Assess(
            vectors, std::make_shared<Codec>(distance, trials[i].parameters),
            probes);
      }));
  Trial& best = *std::ranges::min_element(trials, {}, [](const Trial& trial) {
    return trial.quality.error * trial.cost;
  });
  best.parameters.noise = best.quality.noise;
  return std::move(best.parameters);
}

// For InvertedDistance, which inverts only what is longer: most vectors are.
// The floor keeps its powers from vanishing.
float LiftFor(const Vectors& vectors, std::span<const Row> sample,
              std::span<const float> center) {
  std::vector<float> lengths;
  lengths.reserve(sample.size());
  for (const Row row : sample) {
    lengths.push_back(kEuclideanDistance(vectors[row], center));
  }
  return std::max(Quantile(lengths, 0.5) / 2, 1e-20F);
}

}  // namespace

CodecParameters CoverRange(const Vectors& vectors, const Distance& distance) {
  const std::vector<Row> sample = SampleRows(vectors, kRangeSample);
  CodecParameters parameters;
  float widest = 0;
  std::vector<float> values(sample.size());
  for (size_t i = 0; i < vectors.dimension(); ++i) {
    for (size_t j = 0; j < sample.size(); ++j) {
      values[j] = vectors[sample[j]][i];
    }
    const float low = Quantile(values, 0.002);
    const float high = Quantile(values, 0.998);
    double sum = 0;
    for (const float value : values) sum += std::clamp(value, low, high);
    parameters.center.push_back(distance.is_dot()
                                    ? static_cast<float>(sum / values.size())
                                    : (low + high) / 2);
    widest = std::max(widest, high - low);
  }
  // The floor keeps 1 / step finite.
  parameters.step = std::max(widest / 255, 1e-20F);
  if (distance.is_dot()) {
    parameters.lift = LiftFor(vectors, sample, parameters.center);
  } else if (distance.restriction != Restriction::kNone) {
    parameters.shape = Shape::kSaturated;
  }
  return parameters;
}

absl::StatusOr<FittedCodec> FitCodec(const Vectors& vectors,
                                     const Distance& distance,
                                     const Workers& workers) {
  CodecParameters bytes = CoverRange(vectors, distance);
  ASSIGN_OR_RETURN(
      const std::vector<Probe> probes,
      MakeProbes(vectors, distance, std::make_shared<Codec>(distance, bytes),
                 workers));
  if (!distance.is_dot()) {
    ASSIGN_OR_RETURN(bytes, Refine(vectors, distance, bytes, probes, workers));
  }
  const double agreement =
      Agreement(vectors, std::make_shared<Codec>(distance, bytes), probes);
  return FittedCodec{std::move(bytes), agreement < kMinAgreement};
}

absl::StatusOr<Space> EncodeAll(const Vectors& vectors,
                                std::shared_ptr<const Codec> codec,
                                const Workers& workers) {
  Space space(std::move(codec), vectors.size());
  RETURN_IF_ERROR(workers.ParallelFor(
      vectors.size(), 4096, [&](size_t begin, size_t end, int) {
        for (Row row = begin; row < end; ++row) {
          space.codec().Encode(vectors[row].data(), space.code(row));
        }
      }));
  return space;
}

}  // namespace nearbound
