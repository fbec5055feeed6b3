#pragma once

#include <atomic>

#include "server/engine/challenger.h"
#include "server/engine/click_counts.h"
#include "server/engine/live_index.h"
#include "server/engine/model_switch.h"
#include "server/engine/preview.h"
#include "server/engine/upkeep.h"

namespace nearbound {

// This server's copy of one stored collection. Each member is thread-safe.
struct Collection {
  Collection(Runtime& runtime, store::Schema schema)
      : runtime(runtime),
        live(runtime, std::move(schema)),
        model_switch(runtime, live),
        preview(runtime, live),
        challenger(runtime, live),
        upkeep(runtime, live) {}

  const store::Schema& schema() const { return live.schema(); }

  // Why searches may be failing, stale or slow; or OK.
  absl::Status problem() const {
    absl::Status status = live.problem();
    status.Update(runtime.store_outcome.Get());
    status.Update(model_switch.problem());
    status.Update(upkeep.problem());
    status.Update(challenger.problem());
    return status;
  }

  Runtime& runtime;
  LiveIndex live;
  ModelSwitch model_switch;
  Preview preview;
  Challenger challenger;
  Upkeep upkeep;
  ClickCounts clicks;
  // Whether the store may have writes that the live index lacks.
  std::atomic<bool> behind = true;
};

}  // namespace nearbound
