#include "server/engine/runtime.h"

#include "base/status.h"

namespace nearbound {

Runtime::Runtime(std::unique_ptr<store::Database> database,
                 SegmentArea segments, const Settings& settings)
    : threads(settings.limits.threads),
      retention(settings.retention),
      clock(*settings.clock),
      store(std::move(database)),
      graphs(store.database().shared()
                 ? store::GraphCache::InStore(store)
                 : store::GraphCache::InFolder(settings.data / "graphs")),
      segments(std::move(segments)),
      memory(settings.limits.memory_bytes),
      item_room(memory),
      embedded_queries(std::min<size_t>(64 << 20, memory.limit() / 32), memory),
      foreground_helpers(threads - 1),
      background_helpers(threads - 1, Priority::kBackground) {}

absl::Status Runtime::CheckRunning() const {
  return stopping ? absl::UnavailableError("the server is stopping")
                  : absl::OkStatus();
}

Workers Runtime::Background(Workers::StopCheck stop) {
  return Workers(&background_helpers,
                 [this, stop = std::move(stop)]() -> absl::Status {
                   RETURN_IF_ERROR(CheckRunning());
                   return stop ? stop() : absl::OkStatus();
                 });
}

}  // namespace nearbound
