// The automatic learner on embeddings, taught by judged pairs.

#include <cmath>
#include <fstream>

#include "base/status.h"
#include "bench/support/timing.h"
#include "bench/training/benchmarks.h"
#include "bench/training/measure.h"
#include "metric/model_file.h"
#include "training/feedback/suggest.h"

namespace nearbound::learner {
namespace {

// The folder's own file, or else the judged results of random items.
std::vector<JudgedPair> JudgedPairs(const std::filesystem::path& folder,
                                    const DataSet& set, int count) {
  const std::filesystem::path file =
      folder / absl::StrFormat("pairs_%d.csv", count);
  if (std::filesystem::exists(file)) return ReadPairs(file);
  Random random(0);
  return JudgeResults(*Untrained(set.items.vectors.cols()).raw, set.items,
                      RandomRows(set.items.size(), count / 10, random));
}

struct Quality {
  // Scores a candidate, and the model that serves once the gate has spoken.
  void Add(const DataSet& set, const TrainingResult& result, double raw) {
    const double precision = PrecisionAt10(*result.model, set);
    candidate.Add(precision);
    served.Add(result.promote ? precision : raw);
    promoted += result.promote;
  }

  Tally candidate;
  Tally served;
  int promoted = 0;
};

// Asks for `count` pairs in `rounds`, judging each round before the next.
// Nothing is trained in between, which is the least that a user might do.
std::vector<JudgedPair> JudgeSuggestions(const DataSet& set, int count,
                                         int rounds, uint64_t seed) {
  Examples examples = MakeExamples(set.items.vectors, {}, seed);
  if (examples.size() != set.items.size()) {
    Check(
        InvalidArgument("%s has too many items for this benchmark", set.name));
  }
  for (int round = 0; round < rounds; ++round) {
    for (const auto& [anchor, other, distance] :
         Checked(SuggestPairs(examples, Untrained(examples.dimension),
                              count / rounds, seed * rounds + round, {}))) {
      examples.pairs.push_back(
          {anchor, other, set.items.labels[anchor] == set.items.labels[other]});
    }
  }
  return examples.pairs;
}

}  // namespace

void MeasureRetrieval(const Arguments& arguments) {
  for (const std::filesystem::path& folder : arguments.paths) {
    const DataSet set = ReadDataSet(folder);
    const double raw =
        PrecisionAt10(*Untrained(set.items.vectors.cols()).raw, set);
    absl::PrintF("%s: raw P@10 %.1f\n", set.name, raw);
    for (const int count : {1000, 5000, 20000}) {
      const std::vector<JudgedPair> pairs = JudgedPairs(folder, set, count);
      Quality quality;
      Tally seconds;
      for (uint64_t seed = 0; seed < arguments.seeds; ++seed) {
        const Examples examples = MakeExamples(set.items.vectors, pairs, seed);
        TrainingResult result;
        seconds.Add(SecondsOf([&] { result = TrainWith(examples, {seed}); }));
        quality.Add(set, result, raw);
        if (!arguments.verbose) continue;
        absl::PrintF("    %s\n    %s\n", Describe(result.report.recipe),
                     result.report.explanation);
      }
      absl::PrintF(
          "  %5d pairs: P@10 %s, %d of %d promoted, served %.1f, %.1f s\n",
          count, quality.candidate.Format(1), quality.promoted, arguments.seeds,
          quality.served.Mean(), seconds.Mean());
    }
  }
}

void MeasureMatching(const Arguments& arguments) {
  for (const std::filesystem::path& folder : arguments.paths) {
    const Matrix items = ReadVectors(folder / "items.npy");
    const std::vector<JudgedPair> test = ReadPairs(folder / "test_pairs.csv");
    const auto auc_of = [&](const Model& model) {
      const Matrix embedded = Embed(model, items);
      std::vector<ScoredPair> scored;
      scored.reserve(test.size());
      for (const JudgedPair& pair : test) {
        scored.push_back({model.distance()(Row(embedded, pair.anchor),
                                           Row(embedded, pair.other)),
                          pair.similar});
      }
      return DescribePairs(scored).auc.value_or(NAN);
    };
    Tally auc;
    int promoted = 0;
    for (uint64_t seed = 0; seed < arguments.seeds; ++seed) {
      const TrainingResult result = TrainWith(
          MakeExamples(items, ReadPairs(folder / "train_pairs.csv"), seed),
          {seed});
      auc.Add(auc_of(*result.model));
      promoted += result.promote;
      if (arguments.verbose) {
        absl::PrintF("    %s\n    %s\n", Describe(result.report.recipe),
                     result.report.explanation);
      }
    }
    absl::PrintF("%s: test AUC raw %.3f, trained %s, %d of %d promoted\n",
                 folder.filename().string(),
                 auc_of(*Untrained(items.cols()).raw), auc.Format(3), promoted,
                 arguments.seeds);
  }
}

void MeasureSuggestions(const Arguments& arguments) {
  constexpr int kCount = 2500;
  for (const std::filesystem::path& folder : arguments.paths) {
    const DataSet set = ReadDataSet(folder);
    for (const int rounds : {1, 5}) {
      Quality quality;
      Tally seconds;
      for (uint64_t seed = 0; seed < arguments.seeds; ++seed) {
        std::vector<JudgedPair> pairs;
        seconds.Add(SecondsOf([&] {
                      pairs = JudgeSuggestions(set, kCount, rounds, seed);
                    }) /
                    rounds);
        const TrainingResult result =
            TrainWith(MakeExamples(set.items.vectors, pairs, seed), {seed});
        quality.Add(set, result, NAN);
        if (!arguments.verbose) continue;
        absl::PrintF("    %s\n    %s\n", Describe(result.report.recipe),
                     result.report.explanation);
      }
      absl::PrintF(
          "%s: %d suggested pairs in %d rounds: P@10 %s, %d of %d promoted, "
          "%.1f s a round\n",
          set.name, kCount, rounds, quality.candidate.Format(1),
          quality.promoted, arguments.seeds, seconds.Mean());
    }
  }
}

void WriteDefaultModel(const Arguments& arguments) {
  for (const std::filesystem::path& folder : arguments.paths) {
    DataSet set = ReadDataSet(folder);
    Random random(0);
    set.queries =
        set.queries.Subset(RandomRows(set.queries.size(), 500, random));
    const Examples examples =
        MakeExamples(set.items.vectors, JudgedPairs(folder, set, 5000), 0);
    TrainingResult result;
    const double seconds = SecondsOf([&] { result = TrainWith(examples, {}); });
    const std::filesystem::path path = folder / "model.safetensors";
    if (!(std::ofstream(path, std::ios::binary)
          << WriteModelFile(*result.model))
             .flush()) {
      Check(InvalidArgument("cannot write %s", path.string()));
    }
    absl::PrintF("%s: P@10 from %.1f to %.1f in %.1f s\n  %s\n  %s\n",
                 path.string(),
                 PrecisionAt10(*Untrained(examples.dimension).raw, set),
                 PrecisionAt10(*result.model, set), seconds,
                 Describe(result.report.recipe), result.report.explanation);
  }
}

}  // namespace nearbound::learner
