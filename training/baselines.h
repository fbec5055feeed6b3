#pragma once

#include <cstdint>
#include <memory>

#include "metric/model.h"

namespace nearbound {

// The models that a collection already has. Neither is null, and until a model
// has been trained they are the same.
struct Baselines {
  std::shared_ptr<const Model> raw;  // Model 0.
  std::shared_ptr<const Model> live;
  int64_t live_version = 0;

  bool untrained() const { return live->parameters() == raw->parameters(); }
};

}  // namespace nearbound
