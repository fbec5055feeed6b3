#pragma once

#include <cstddef>
#include <filesystem>

namespace nearbound {

struct MachineLimits {
  int threads = 1;
  size_t memory_bytes = 0;
};

// What this process may use: the tightest of the machine's resources, its CPU
// affinity and the limits of its control groups (version 1 or 2). `root` stands
// for "/".
MachineLimits ReadMachineLimits(const std::filesystem::path& root = "/");

// Without the pages of files, which the kernel can take back.
size_t ResidentBytes();

// Raises the limit on open files from the customary 1,024, and gives one front
// end's share of it. That leaves a third to the store.
int ConnectionLimit();

}  // namespace nearbound
