// The experiments of Chen et al. (2023) on tables, and one with wild cells.

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/str_format.h"
#include "bench/support/timing.h"
#include "bench/training/benchmarks.h"
#include "bench/training/measure.h"
#include "training/fit/fit.h"

namespace nearbound::learner {
namespace {

// The columns' means and inverse deviations.
ModelParameters ZScores(const Matrix& vectors) {
  ModelParameters model = Untrained(vectors.cols()).raw->parameters();
  const Matrix columns = vectors.transpose();
  for (size_t j = 0; j < columns.rows(); ++j) {
    Tally mean;
    Tally variance;
    for (const float value : Row(columns, j)) mean.Add(value);
    const double center = mean.Mean();
    for (const float value : Row(columns, j))
      variance.Add(std::pow(value - center, 2));
    model.center.push_back(center);
    model.scale.push_back(variance.Mean() > 0 ? 1 / std::sqrt(variance.Mean())
                                              : 0);
  }
  return model;
}

double ZScoredError(const DataSet& set) {
  return FiveNeighborError(*Checked(Model::Create(ZScores(set.items.vectors))),
                           set);
}

// The paper's method: a linear map, fitted to 1000·C·(C − 1) random pairs or as
// many triplets, and nothing else. It gives no h, margins or λ, so those are
// this learner's defaults.
std::shared_ptr<const Model> FitAsPublished(const LabelledRows& items,
                                            Recipe recipe, uint64_t seed) {
  const Examples examples = MakeExamples(items.vectors, {}, seed);
  Supervision supervision = UsableSupervision(examples);
  std::map<int32_t, std::vector<uint32_t>> classes;
  for (const uint32_t row : supervision.rows)
    classes[items.labels[row]].push_back(row);
  Random random(seed);
  for (size_t i = 0; i < 1000 * classes.size() * (classes.size() - 1); ++i) {
    const uint32_t anchor = random() % items.size();
    const uint32_t other = random() % items.size();
    const std::vector<uint32_t>& own = classes[items.labels[anchor]];
    const uint32_t nearer = own[random() % own.size()];
    const bool similar = items.labels[anchor] == items.labels[other];
    if (recipe.loss == Loss::kContrastive && anchor != other) {
      supervision.pairs.push_back({anchor, other, similar});
    } else if (recipe.loss == Loss::kTriplet && !similar && nearer != anchor) {
      supervision.triplets.push_back({anchor, nearer, other});
    }
  }
  const BatchSource source(examples, supervision);
  Starts starts(examples, supervision.rows, false, seed);
  Fit fit(recipe, Checked(starts.For(recipe, source, {})), source, seed);
  Check(fit.RunUntil(recipe.steps, {}));
  return Checked(Model::Create(fit.network().Export()));
}

Recipe Published(Loss loss, size_t dimension) {
  return {.loss = loss,
          .output_dimension =
              static_cast<int>(std::clamp<size_t>(dimension, 32, 128)),
          .start = Start::kPlain,
          .scale_columns = dimension <= 64,
          .normalize = false,
          .regularization = 0.01F,
          .steps = 1000,
          .batch_size = 32,
          .merge_groups = false,
          .batch_negative_weight = 0};
}

Recipe Unbounded(Recipe recipe) {
  recipe.restriction = Restriction::kNone;
  return recipe;
}

// Adds to `share` of the cells Gaussian noise of deviations[column].
void AddNoise(Matrix& vectors, double share, std::span<const float> deviations,
              Random& random) {
  std::bernoulli_distribution hit(share);
  std::normal_distribution<float> gaussian;
  for (size_t i = 0; i < vectors.size(); ++i) {
    if (!hit(random)) continue;
    Values(vectors)[i] += gaussian(random) * deviations[i % vectors.cols()];
  }
}

// A table's z-scores or, as many as the paper's MNIST has, a folder's pictures,
// whose pixels already lie between 0 and 1.
LabelledRows ReadNormalized(const std::filesystem::path& path) {
  if (!path.has_extension()) {
    const LabelledRows pictures = ReadDataSet(path).items;
    Random random(0);
    return pictures.Subset(RandomRows(pictures.size(), 4000, random));
  }
  LabelledRows table = ReadTable(path);
  table.vectors =
      Embed(*Checked(Model::Create(ZScores(table.vectors))), table.vectors);
  return table;
}

// Mean errors by method, printed in the order that they were first added.
class Errors {
 public:
  void Add(const std::string& method, double error) {
    auto place = std::ranges::find(tallies_, method, &Entry::first);
    if (place == tallies_.end()) place = tallies_.insert(place, {method, {}});
    place->second.Add(error);
  }

  void Print(const std::string& title) const {
    absl::PrintF("%s\n", title);
    for (const auto& [method, tally] : tallies_) {
      absl::PrintF("  %-28s %s\n", method, tally.Format(2));
    }
  }

 private:
  using Entry = std::pair<std::string, Tally>;
  std::vector<Entry> tallies_;
};

}  // namespace

void MeasureTables(const Arguments& arguments) {
  for (const std::filesystem::path& path : arguments.paths) {
    const LabelledRows table = ReadTable(path);
    const size_t dimension = table.vectors.cols();
    Errors errors;
    for (uint64_t seed = 0; seed < arguments.seeds; ++seed) {
      const DataSet set = SplitTable(path.stem(), table, seed);
      const double raw = FiveNeighborError(*Untrained(dimension).raw, set);
      errors.Add("raw", raw);
      errors.Add("z-scored", ZScoredError(set));
      for (const auto& [name, loss] : {std::pair("BRM-C", Loss::kContrastive),
                                       std::pair("BRM-R", Loss::kTriplet)}) {
        errors.Add(name, FiveNeighborError(
                             *FitAsPublished(set.items,
                                             Published(loss, dimension), seed),
                             set));
      }
      TrainingResult result;
      const double seconds = SecondsOf(
          [&] { result = TrainWith(MakeExamples(set.items, seed), {seed}); });
      const double error = FiveNeighborError(*result.model, set);
      errors.Add("automatic", error);
      errors.Add("served after the gate", result.promote ? error : raw);
      errors.Add("promoted, %", result.promote ? 100 : 0);
      errors.Add("seconds", seconds);
      if (!arguments.verbose) continue;
      absl::PrintF("    %.2f: %s\n", error, Describe(result.report.recipe));
    }
    errors.Print(path.stem().string() + ", 5-NN error in %");
  }
}

void MeasureSynthetic(const Arguments& arguments) {
  constexpr size_t kDimension = 10;
  for (const float rho : {1.0F, 2.0F, 4.0F}) {
    Errors errors;
    for (uint64_t seed = 0; seed < arguments.seeds; ++seed) {
      // Centres on the diagonal, ρ apart in every coordinate.
      Random random(seed);
      LabelledRows table{GaussianMatrix(2000, kDimension, 1, random)};
      for (size_t i = 0; i < table.size(); ++i) {
        table.labels.push_back(i % 4);
        table.vectors.row(i).array() += rho * table.labels[i];
      }
      const DataSet set = SplitTable("synthetic", table, seed, 0.4);
      Recipe recipe = Published(Loss::kContrastive, kDimension);
      recipe.output_dimension = 2;
      errors.Add("unbounded",
                 FiveNeighborError(
                     *FitAsPublished(set.items, Unbounded(recipe), seed), set));
      errors.Add("BRM-C", FiveNeighborError(
                              *FitAsPublished(set.items, recipe, seed), set));
    }
    errors.Print(absl::StrFormat("rho = %g, 5-NN error in %%", rho));
  }
}

void MeasureNoise(const Arguments& arguments) {
  for (const std::filesystem::path& path : arguments.paths) {
    const LabelledRows table = ReadNormalized(path);
    const std::vector<float> deviations(table.vectors.cols(), std::sqrt(0.1F));
    const Recipe recipe = Published(Loss::kTriplet, table.vectors.cols());
    Errors errors;
    for (uint64_t seed = 0; seed < arguments.seeds; ++seed) {
      Random random(seed);
      const DataSet clean = SplitTable(path.stem(), table, seed);
      DataSet test = clean;
      AddNoise(test.queries.vectors, 1, deviations, random);
      DataSet both = test;
      AddNoise(both.items.vectors, 1, deviations, random);
      const auto measure = [&](const std::string& name, const auto& fit) {
        const std::shared_ptr<const Model> model = fit(clean.items);
        errors.Add(name + ", clean", FiveNeighborError(*model, clean));
        errors.Add(name + ", noisy test", FiveNeighborError(*model, test));
        errors.Add(name + ", both noisy",
                   FiveNeighborError(*fit(both.items), both));
      };
      measure("unbounded", [&](const LabelledRows& items) {
        return FitAsPublished(items, Unbounded(recipe), seed);
      });
      measure("BRM-R", [&](const LabelledRows& items) {
        return FitAsPublished(items, recipe, seed);
      });
      measure("automatic", [&](const LabelledRows& items) {
        return TrainWith(MakeExamples(items, seed), {seed}).model;
      });
    }
    errors.Print(path.stem().string() +
                 " with noise of variance 0.1, 5-NN error in %");
  }
}

void MeasureCorruption(const Arguments& arguments) {
  for (const std::filesystem::path& path : arguments.paths) {
    const LabelledRows clean = ReadTable(path);
    std::vector<float> deviations = ZScores(clean.vectors).scale;
    for (float& value : deviations) value = value > 0 ? 10 / value : 0;
    Errors errors;
    for (uint64_t seed = 0; seed < arguments.seeds; ++seed) {
      Random random(seed);
      LabelledRows table = clean;
      AddNoise(table.vectors, 0.05, deviations, random);
      const DataSet set = SplitTable(path.stem(), table, seed);
      const Examples examples = MakeExamples(set.items, seed);
      errors.Add("z-scored", ZScoredError(set));
      const TrainingOptions unbounded{.seed = seed,
                                      .restriction = Restriction::kNone,
                                      .p = 2,
                                      .head = Head::kLinear};
      errors.Add("unbounded, linear",
                 FiveNeighborError(*TrainWith(examples, unbounded).model, set));
      const TrainingResult result = TrainWith(examples, {seed});
      errors.Add("automatic", FiveNeighborError(*result.model, set));
      errors.Add("promoted, %", result.promote ? 100 : 0);
      if (arguments.verbose)
        absl::PrintF("    %s\n", Describe(result.report.recipe));
    }
    errors.Print(path.stem().string() +
                 " with 5% of cells corrupted, 5-NN error in %");
  }
}

}  // namespace nearbound::learner
