// Judgements in, a model and a verdict on it out.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "metric/model.h"
#include "training/baselines.h"
#include "training/examples.h"
#include "training/options.h"
#include "training/report.h"

namespace nearbound {

// The most pairs and triplets worth loading into Examples, and the most
// different pairs of a query and a result that was shown for it.
inline constexpr size_t kMaxTrainingJudgements = 200'000;

// How many of a search's first results are worth loading. Few people look
// further, and each result takes a row.
inline constexpr size_t kMaxShownResults = 20;

// The most rows worth loading into Examples, judged ones included: 256 MiB of
// vectors at most.
constexpr size_t MaxTrainingRows(size_t dimension) {
  return std::min<size_t>(50'000, (size_t{64} << 20) / dimension);
}

// Roughly the most memory that Train or ScoreModels takes, the rows included,
// given at most so many queries and labelled items.
size_t TrainingBytes(size_t rows, size_t dimension, size_t anchors);

// What it takes beyond that for searches with so many results in all.
constexpr size_t ClickBytes(size_t results) {
  return 32 * results + 512 * std::min(results, kMaxTrainingJudgements);
}

// Told the share of the work that is done, which never falls, and the stage's
// name. Called only on the thread that called Train. May be empty.
using Progress = std::function<void(double fraction, std::string_view stage)>;

struct TrainingResult {
  std::shared_ptr<const Model> model;  // Never null, even if not promoted.
  TrainingReport report;
  bool promote =
      false;  // Whether held-out evidence says it beats the live one.
};

// FailedPrecondition, saying how much is needed, if this is too little
// supervision to train on.
absl::Status CheckSupervision(size_t pairs, size_t triplets,
                              size_t labelled_items);

// Chooses a recipe, fits it, and compares the result with the live model on
// data that neither step saw. The result depends on the arguments alone, not on
// the number of workers.
//
// InvalidArgument: `options` fails ValidateFor().
// FailedPrecondition: the supervision is too little, or nothing in it is
//   similar.
// Any error of `workers.Check()`, within about a second.
absl::StatusOr<TrainingResult> Train(const Examples& examples,
                                     const Baselines& baselines,
                                     const TrainingOptions& options,
                                     const Workers& workers,
                                     const Progress& progress);

}  // namespace nearbound
