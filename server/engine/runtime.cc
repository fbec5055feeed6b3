#include "server/engine/runtime.h"

#include "base/status.h"

namespace nearbound {

Runtime::Runtime(std::unique_ptr<store::Database> database,
                 MachineLimits limits, const std::filesystem::path& data)
    : threads(limits.threads),
      store(std::move(database)),
      graphs(store.database().shared()
                 ? store::GraphCache::InStore(store)
                 : store::GraphCache::InFolder(data / "graphs")),
      memory(limits.memory_bytes),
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
