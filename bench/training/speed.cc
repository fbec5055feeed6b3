// What a step and a whole training cost, in CPU time.

#include <algorithm>

#include "absl/strings/str_format.h"
#include "bench/support/timing.h"
#include "bench/training/benchmarks.h"
#include "bench/training/measure.h"
#include "training/fit/fit.h"

namespace nearbound::learner {

// The step that torch_step.py takes: class labels give every anchor a
// dissimilar candidate, so each batch is full.
void MeasureStep(const Arguments& arguments) {
  constexpr int kSteps = 100;
  for (const std::filesystem::path& folder : arguments.paths) {
    const Examples examples = MakeExamples(ReadDataSet(folder).items, 0);
    const Supervision supervision = UsableSupervision(examples);
    const BatchSource source(examples, supervision);
    Starts starts(examples, supervision.rows, false, 0);
    for (const int batch_size : {64, 128}) {
      const Recipe recipe{.start = Start::kWhitened, .batch_size = batch_size};
      Fit fit(recipe, Checked(starts.For(recipe, source, {})), source, 0);
      std::vector<float> seconds(arguments.seeds);
      for (float& run : seconds) {
        run = SecondsOf([&] { Check(fit.RunUntil(fit.steps() + kSteps, {})); });
      }
      absl::PrintF("%d anchors, %d to %d dimensions: %.2f ms a step\n",
                   batch_size, examples.dimension, recipe.output_dimension,
                   1000 * Quantile(seconds, 0.5) / kSteps);
    }
  }
}

void MeasureCost(const Arguments& arguments) {
  for (const std::filesystem::path& folder : arguments.paths) {
    const Matrix items = ReadVectors(folder / "items.npy");
    Tally automatic;
    Tally single;
    for (uint64_t seed = 0; seed < arguments.seeds; ++seed) {
      const Examples examples =
          MakeExamples(items, ReadPairs(folder / "pairs_5000.csv"), seed);
      Recipe recipe;
      automatic.Add(SecondsOf(
          [&] { recipe = TrainWith(examples, {seed}).report.recipe; }));
      // The winner from raw vectors to weights, without a search or a gate.
      single.Add(SecondsOf([&] {
        const Supervision kept =
            HoldOut(examples, UsableSupervision(examples)).kept;
        const BatchSource source(examples, kept);
        Starts starts(examples, kept.rows, false, seed);
        Fit fit(recipe, Checked(starts.For(recipe, source, {})), source, seed);
        Check(fit.RunUntil(recipe.steps, {}));
      }));
    }
    absl::PrintF("automatic %s s, one fit %s s: %.1f fits\n",
                 automatic.Format(2), single.Format(2),
                 automatic.Mean() / single.Mean());
  }
}

}  // namespace nearbound::learner
