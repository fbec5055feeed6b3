#pragma once

#include <ctime>

namespace nearbound {

// How long `work` takes. The default clock counts the CPU time of all threads,
// which other load on the machine disturbs less than it does the wall clock.
template <typename Work>
double SecondsOf(const Work& work, clockid_t clock = CLOCK_PROCESS_CPUTIME_ID) {
  timespec start{};
  timespec end{};
  clock_gettime(clock, &start);
  work();
  clock_gettime(clock, &end);
  return (end.tv_sec - start.tv_sec) + (end.tv_nsec - start.tv_nsec) * 1e-9;
}

}  // namespace nearbound
