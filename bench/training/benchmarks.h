// Each prints its figures; docs/benchmarks/learning.md gives the methods.
#pragma once

#include <filesystem>
#include <vector>

namespace nearbound::learner {

struct Arguments {
  std::vector<std::filesystem::path> paths;
  int seeds = 0;
  bool verbose = false;  // Whether to print each training too.
};

void MeasureRetrieval(const Arguments& arguments);
void MeasureMatching(const Arguments& arguments);
void MeasureSuggestions(const Arguments& arguments);
void WriteDefaultModel(const Arguments& arguments);

void MeasureTables(const Arguments& arguments);
void MeasureSynthetic(const Arguments& arguments);
void MeasureNoise(const Arguments& arguments);
void MeasureCorruption(const Arguments& arguments);

void MeasureStep(const Arguments& arguments);
void MeasureCost(const Arguments& arguments);

}  // namespace nearbound::learner
