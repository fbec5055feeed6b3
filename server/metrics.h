#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <string>

#include "absl/status/status.h"

namespace nearbound {

class Catalog;
struct Runtime;

// Prometheus metrics. Thread-safe.
class Metrics {
 public:
  explicit Metrics(std::span<const std::string> methods);
  ~Metrics();

  // `method` indexes the constructor's names.
  void RecordCall(size_t method, absl::StatusCode code,
                  std::chrono::duration<double> time);

  // The calls so far, and the present state. It reads only memory, so it works
  // while the store does not.
  std::string Render(const Runtime& runtime, const Catalog& catalog,
                     bool ready) const;

 private:
  struct Calls;
  std::unique_ptr<Calls> calls_;
};

}  // namespace nearbound
