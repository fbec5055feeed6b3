#include "server/runtime/machine.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <vector>

namespace nearbound {
namespace {

// Stops at the first word that is no number, such as "max".
std::vector<double> ReadNumbers(const std::filesystem::path& path) {
  std::vector<double> numbers;
  std::ifstream file(path);
  for (double number = 0; file >> number;) numbers.push_back(number);
  return numbers;
}

void LimitThreads(const std::vector<double>& quota_and_period,
                  MachineLimits& limits) {
  if (quota_and_period.size() != 2 || quota_and_period[0] <= 0) return;
  limits.threads = static_cast<int>(std::min<double>(
      limits.threads, std::ceil(quota_and_period[0] / quota_and_period[1])));
}

void LimitMemory(const std::vector<double>& bytes, MachineLimits& limits) {
  if (!bytes.empty() && bytes[0] < limits.memory_bytes) {
    limits.memory_bytes = static_cast<size_t>(bytes[0]);
  }
}

}  // namespace

MachineLimits ReadMachineLimits(const std::filesystem::path& root) {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  sched_getaffinity(0, sizeof(cpus), &cpus);
  MachineLimits limits = {
      std::max(1, CPU_COUNT(&cpus)),
      static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE))};

  // A limit on any enclosing group binds this process too.
  std::filesystem::path group;
  std::ifstream groups(root / "proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (line.starts_with("0::/")) group = line.substr(4);
  }
  const std::filesystem::path mount = root / "sys/fs/cgroup";
  for (;; group = group.parent_path()) {
    LimitThreads(ReadNumbers(mount / group / "cpu.max"), limits);
    LimitMemory(ReadNumbers(mount / group / "memory.max"), limits);
    if (group.empty()) break;
  }

  std::vector<double> quota = ReadNumbers(mount / "cpu/cpu.cfs_quota_us");
  for (const double period : ReadNumbers(mount / "cpu/cpu.cfs_period_us")) {
    quota.push_back(period);
  }
  LimitThreads(quota, limits);
  LimitMemory(ReadNumbers(mount / "memory/memory.limit_in_bytes"), limits);
  return limits;
}

size_t ResidentBytes() {
  const std::vector<double> pages = ReadNumbers("/proc/self/statm");
  return pages.size() < 3
             ? 0
             : static_cast<size_t>(pages[1] - pages[2]) * sysconf(_SC_PAGESIZE);
}

int ConnectionLimit() {
  rlimit files = {};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  return static_cast<int>(std::min<rlim_t>(files.rlim_cur / 3, 1 << 20));
}

}  // namespace nearbound
