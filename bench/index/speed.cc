#include <algorithm>
#include <cmath>
#include <fstream>
#include <functional>
#include <optional>
#include <random>

#include "absl/strings/str_format.h"
#include "bench/index/benchmarks.h"
#include "bench/index/peer.h"
#include "bench/support/timing.h"
#include "index/rows/pages.h"

namespace nearbound {
namespace {

constexpr double kTargets[] = {0.95, 0.99};
constexpr int kRounds = 4;

struct Point {
  std::string setting;
  std::function<Answers()> run;
  double recall;
  double seconds;
};

// The settings of one contender that no other beats in both recall and time.
struct Curve {
  std::string name;
  double build_seconds;
  std::vector<Point> points;  // By rising recall.

  // Runs a setting once, and keeps it until the next KeepFrontier.
  const Point& Try(std::string setting, const Answers& truth,
                   std::function<Answers()> run) {
    Answers found;
    const double seconds = SecondsOf([&] { found = run(); });
    return points.emplace_back(Point{std::move(setting), std::move(run),
                                     Recall(found, truth), seconds});
  }

  // `tolerance` spares settings that may only have been unlucky in their
  // timing.
  void KeepFrontier(double tolerance) {
    std::ranges::sort(points, {}, &Point::recall);
    double fastest = INFINITY;
    for (size_t i = points.size(); i-- > 0;) {
      fastest = std::min(fastest, points[i].seconds);
      if (points[i].seconds > fastest * tolerance)
        points.erase(points.begin() + i);
    }
  }

  // Interpolates the time's logarithm in that of the misses.
  std::optional<double> SecondsAt(double recall) const {
    const auto above =
        std::ranges::lower_bound(points, recall, {}, &Point::recall);
    if (above == points.end()) return std::nullopt;
    if (above == points.begin() || above->recall == 1) return above->seconds;
    const Point& below = above[-1];
    return below.seconds *
           std::pow(above->seconds / below.seconds,
                    std::log((1 - recall) / (1 - below.recall)) /
                        std::log((1 - above->recall) / (1 - below.recall)));
  }
};

size_t NextEffort(size_t effort) { return effort + 1 + effort / 3; }

Curve OurCurve(const std::string& name, double build_seconds,
               const std::shared_ptr<const Snapshot>& snapshot,
               const Matrix& queries, const Answers& truth) {
  Curve curve{name, build_seconds};
  for (double effort = 1; effort < 1000; effort *= 1.4) {
    const auto run = [snapshot, &queries, effort] {
      return SearchEach(*snapshot, queries, {.effort = effort});
    };
    if (curve.Try(absl::StrFormat("effort %.1f", effort), truth, run).recall >
        0.995)
      break;
  }
  return curve;
}

// A peer's candidates, ranked by the same exact distance as ours.
Answers SearchAndRerank(Peer& peer, size_t depth, const Distance& distance,
                        const Matrix& vectors, const Matrix& queries) {
  std::vector<int64_t> rows(depth);
  std::vector<const float*> candidates;
  std::vector<float> distances(depth);
  Answers answers(queries.rows());
  for (size_t i = 0; i < answers.size(); ++i) {
    peer.Search(queries.row(i).data(), depth, rows.data());
    candidates.clear();
    for (const int64_t row : rows) {
      if (row < 0) continue;
      candidates.push_back(vectors.row(row).data());
      Prefetch(candidates.back(), vectors.columns * sizeof(float));
    }
    distance.ToRows(queries.row(i), candidates, distances.data());
    const size_t k = std::min(kTop, candidates.size());
    std::partial_sort(distances.begin(), distances.begin() + k,
                      distances.begin() + candidates.size());
    answers[i].reserve(k);
    for (size_t j = 0; j < k; ++j) answers[i].push_back({{}, distances[j]});
  }
  return answers;
}

// Raises the effort, and the re-rank depth whenever that pays.
Curve PeerCurve(const BuiltPeer& built, const Distance& distance,
                const Matrix& vectors, const Matrix& queries,
                const Answers& truth) {
  constexpr double kGiveUpSeconds = 0.01;  // For one query.
  Curve curve{built.name, built.build_seconds};
  Peer& peer = *built.peer;
  size_t first_depth = kTop;
  for (size_t effort = 1; effort < 8192; effort = NextEffort(effort)) {
    double best = 0;
    for (size_t depth = first_depth; peer.SetEffort(effort, depth);
         depth += depth / 2) {
      const auto run = [&, effort, depth] {
        peer.SetEffort(effort, depth);
        return SearchAndRerank(peer, depth, distance, vectors, queries);
      };
      const Point& point = curve.Try(
          absl::StrFormat("effort %d depth %d", effort, depth), truth, run);
      if (point.recall > 0.995 ||
          point.seconds > kGiveUpSeconds * queries.rows())
        return curve;
      if (1 - point.recall > 0.97 * (1 - best)) break;
      if (1 - point.recall < 0.8 * (1 - best) && best > 0) first_depth = depth;
      best = point.recall;
    }
  }
  return curve;
}

// Stands for another training: mixes noise into the linear head.
std::shared_ptr<const Model> Perturbed(const Model& model, uint32_t seed) {
  ModelParameters parameters = model.parameters();
  const size_t h = model.output_dimension();
  std::mt19937 random(seed);
  std::normal_distribution<float> gaussian(0, 1 / std::sqrt(h));
  std::vector<float> mix(h * h);
  for (size_t i = 0; i < mix.size(); ++i)
    mix[i] = (gaussian(random) + (i / h == i % h)) / std::sqrt(2);
  parameters.weights =
      Checked(Model::Create({.input_dimension = h, .weights = mix}))
          ->Embed(parameters.weights);
  return Checked(Model::Create(parameters));
}

// The share of true neighbours that two snapshots agree on.
double Overlap(const Snapshot& a, const Snapshot& b,
               const Matrix& raw_queries) {
  const std::span<const float> some =
      raw_queries.slice(0, std::min<size_t>(100, raw_queries.rows()));
  const Matrix raw{raw_queries.columns, {some.begin(), some.end()}};
  const Answers first = SearchEach(a, Embed(a.model(), raw), {.exact = true});
  const Answers second = SearchEach(b, Embed(b.model(), raw), {.exact = true});
  double shared = 0;
  for (size_t i = 0; i < raw.rows(); ++i) {
    for (const Neighbor& neighbor : first[i])
      shared += std::ranges::count(second[i], neighbor.id, &Neighbor::id);
  }
  return shared / (raw.rows() * kTop);
}

// Starts from model 0, and relinks through other models to the workload's.
Curve RelinkedCurve(const Workload& workload, int retrainings,
                    const Matrix& queries, const Answers& truth) {
  auto index = Load(workload.items, Model::Untrained(workload.items.columns,
                                                     BaseMetric::kEuclidean));
  Settle(*index);
  double seconds = 0;
  for (int left = retrainings; left-- > 0;) {
    const std::shared_ptr<const Snapshot> old = index->Pin();
    index = Load(workload.items,
                 left == 0 ? workload.model : Perturbed(*workload.model, left));
    seconds = SecondsOf([&] {
      Check(index->Relink(*old, {}));
      Settle(*index);
    });
    absl::PrintF("relinked in %.1f s; %.0f%% of the top ten unchanged\n",
                 seconds, 100 * Overlap(*old, *index->Pin(), workload.queries));
  }
  return OurCurve(absl::StrFormat("nearbound relinked x%d", retrainings),
                  seconds, index->Pin(), queries, truth);
}

void Report(const std::vector<Curve>& curves, size_t queries) {
  absl::PrintF("%-28s %8s %22s %22s\n", "", "build s", "q/s at 0.95 (ours is)",
               "q/s at 0.99 (ours is)");
  for (const Curve& curve : curves) {
    absl::PrintF("%-28s %8.1f", curve.name, curve.build_seconds);
    for (const double target : kTargets) {
      const std::optional<double> seconds = curve.SecondsAt(target);
      const std::optional<double> ours = curves[0].SecondsAt(target);
      absl::PrintF(" %22s",
                   seconds && ours
                       ? absl::StrFormat("%.0f (%.2fx)", queries / *seconds,
                                         *seconds / *ours)
                       : "not reached");
    }
    absl::PrintF("\n");
  }
}

}  // namespace

void CompareSpeed(const Workload& workload, const SpeedOptions& options) {
  const Matrix queries = Embed(*workload.model, workload.queries);
  const Matrix vectors = Embed(*workload.model, workload.items);
  CollapseToHugePages(vectors.values.data(),
                      vectors.values.size() * sizeof(float));
  std::vector<BuiltPeer> peers;
  for (const std::string& name : options.peers) {
    peers.push_back(BuildPeer(
        name, vectors, workload.model->distance().is_dot(), options.cache));
    absl::PrintF("%s is ready\n", name);
  }
  const auto index = Load(workload.items, workload.model);
  const double build_seconds = SecondsOf([&] { Settle(*index); });
  const Answers truth = SearchEach(*index->Pin(), queries, {.exact = true});

  std::vector<Curve> curves = {
      OurCurve("nearbound", build_seconds, index->Pin(), queries, truth)};
  if (options.retrainings > 0) {
    curves.push_back(
        RelinkedCurve(workload, options.retrainings, queries, truth));
  }
  for (const BuiltPeer& peer : peers) {
    curves.push_back(
        PeerCurve(peer, workload.model->distance(), vectors, queries, truth));
  }
  // The contenders take turns, and each setting keeps its best time.
  for (int round = 1; round < kRounds; ++round) {
    for (Curve& curve : curves) {
      curve.KeepFrontier(round == 1 ? 1.2 : 1.05);
      for (Point& point : curve.points) {
        if (point.recall < 0.85) continue;
        point.seconds = std::min(point.seconds, SecondsOf(point.run));
      }
    }
  }
  for (Curve& curve : curves) curve.KeepFrontier(1);
  Report(curves, queries.rows());

  if (options.curves.empty()) return;
  std::ofstream file(options.curves);
  file << "set,index,setting,recall,queries_per_second\n";
  for (const Curve& curve : curves) {
    for (const Point& point : curve.points) {
      file << absl::StrFormat("%s,%s,%s,%.4f,%.0f\n", workload.name, curve.name,
                              point.setting, point.recall,
                              queries.rows() / point.seconds);
    }
  }
}

}  // namespace nearbound
