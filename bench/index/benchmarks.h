#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "bench/index/workload.h"

namespace nearbound {

struct SpeedOptions {
  std::vector<std::string> peers;  // See BuildPeer.
  std::filesystem::path cache;
  std::filesystem::path curves;  // A CSV file to write, if not empty.
  int retrainings = 0;
};

// Build, relink and search speed beside the peers'.
void CompareSpeed(const Workload& workload, const SpeedOptions& options);

// Load, build and restart time, memory, and `exact` beside a float scan.
void MeasureUpkeep(const Workload& workload, const Workers& workers);

// Recall by target and k.
void MeasureRecall(const Workload& workload);

// Recall and speed by the share of items that a filter matches.
void MeasureFilters(const Workload& workload);

// Recall and search latency while every item is replaced twice.
void MeasureChurn(const Workload& workload);

}  // namespace nearbound
