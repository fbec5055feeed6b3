#include "server/runtime/runtime.h"

#include "base/status.h"

namespace nearbound {

absl::StatusOr<std::unique_ptr<Runtime>> Runtime::Create(
    const ServerOptions& options) {
  MachineLimits limits = ReadMachineLimits();
  if (options.threads > 0) limits.threads = options.threads;
  if (options.memory_limit > 0) limits.memory_bytes = options.memory_limit;

  const bool local = options.postgres.empty();
  ASSIGN_OR_RETURN(auto database, local
                                      ? store::OpenSqlite(options.data)
                                      : store::OpenPostgres(options.postgres));
  auto runtime = std::make_unique<Runtime>(std::move(database), limits);
  runtime->graphs = local ? store::GraphCache::InFolder(
                                std::filesystem::path(options.data) / "graphs")
                          : store::GraphCache::InStore(runtime->store);
  return runtime;
}

Runtime::Runtime(std::unique_ptr<store::Database> database,
                 MachineLimits limits)
    : threads(limits.threads),
      store(std::move(database)),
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
