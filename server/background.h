#pragma once

#include <array>
#include <chrono>
#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include "server/embed/embedders.h"
#include "server/engine/catalog.h"
#include "server/engine/runtime.h"
#include "server/engine/scheduler.h"
#include "server/options.h"

namespace nearbound {

// The threads that work unasked: they load the collections, follow the store,
// maintain the indexes, run jobs and sweep. Destruction stops them all, and
// then saves the indexes.
class Background {
 public:
  // `on_loaded` is called once, when the collections are ready to serve.
  Background(Runtime& runtime, Catalog& catalog, embed::Embedders& embedders,
             ServerOptions options, std::function<void()> on_loaded);
  ~Background();

 private:
  // Says whether to go on at once, without waiting.
  using Step = std::function<absl::StatusOr<bool>()>;

  // Runs `step` until the server stops, waiting in between for `signal` or for
  // `period`. A failure is logged when it begins and when it ends.
  void Repeat(const char* task, Signal& signal,
              std::chrono::milliseconds period, const Step& step);
  void Start(const char* task, Signal& signal, std::chrono::milliseconds period,
             Step step);

  absl::StatusOr<bool> Watch();
  absl::Status Load();
  void StartWorkers();
  absl::Status FindWrites();

  Runtime& runtime_;
  Catalog& catalog_;
  embed::Embedders& embedders_;
  const ServerOptions options_;
  const std::function<void()> on_loaded_;
  bool loaded_ = false;
  store::Writes writes_ = {.all = true};  // Not yet passed to the catalog.
  Clock::Time next_refresh_;
  Clock::Time next_count_;
  Signal stop_watching_;
  Signal stop_sweeping_;
  Signal stop_deduplicating_;
  // A copy keeps its thread until its alias moves.
  std::array<Signal, 4> stop_copying_;
  std::vector<std::thread> workers_;    // Started by the watcher.
  std::optional<Scheduler> scheduler_;  // Likewise.
  std::thread watcher_;
};

}  // namespace nearbound
