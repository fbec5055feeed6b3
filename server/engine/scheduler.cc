#include "server/engine/scheduler.h"

#include <malloc.h>

namespace nearbound {
namespace {

constexpr std::chrono::milliseconds kPeriod{100};
// Looking for work rests this many times as long as it took.
constexpr int kRest = 20;
constexpr std::chrono::seconds kTrimPeriod{1};

}  // namespace

Scheduler::Scheduler(Runtime& runtime, Catalog& catalog)
    : runtime_(runtime), catalog_(catalog) {
  using enum Priority;
  duties_.emplace_back(
      4, kForeground, [](Collection& c) { return c.behind.load(); },
      [&catalog](Collection& c) { catalog.CatchUp(c).IgnoreError(); });
  duties_.emplace_back(
      3, kBackground, [](Collection& c) { return c.upkeep.ShouldMaintain(); },
      [](Collection& c) { c.upkeep.Maintain(); });
  duties_.emplace_back(
      2, kBackground,
      [](Collection& c) { return c.model_switch.ShouldFollow(); },
      [](Collection& c) { c.model_switch.Follow(); });
  duties_.emplace_back(
      2, kBackground,
      [](Collection& c) { return c.model_switch.ShouldKeepUp(); },
      [](Collection& c) { c.model_switch.KeepUp(); });
  duties_.emplace_back(
      2, kBackground, [](Collection& c) { return c.upkeep.ShouldSave(); },
      [](Collection& c) { c.upkeep.Save(); });
  duties_.emplace_back(
      2, kBackground, [](Collection& c) { return c.upkeep.ShouldAudit(); },
      [](Collection& c) { c.upkeep.Audit(); });
  duties_.emplace_back(
      2, kBackground, [](Collection& c) { return c.challenger.ShouldWork(); },
      [](Collection& c) { c.challenger.Work(); });
  duties_.emplace_back(
      2, kBackground, [](Collection& c) { return c.challenger.ShouldKeepUp(); },
      [](Collection& c) { c.challenger.KeepUp(); });
  thread_ = std::thread([this] { Loop(); });
}

Scheduler::~Scheduler() {
  runtime_.work_due.Raise();
  thread_.join();
  duties_.clear();
  for (const auto& collection : catalog_.All()) collection->upkeep.SaveAll();
}

void Scheduler::Loop() {
  using std::chrono::steady_clock;
  size_t trimmed_at_bytes = 0;
  steady_clock::time_point next_trim;
  while (!runtime_.stopping) {
    const auto start = steady_clock::now();
    for (const auto& collection : catalog_.All()) {
      if (collection->preview.Expired()) collection->preview.Drop();
      for (Duty& duty : duties_) StartIfDue(duty, collection);
    }
    const auto end = steady_clock::now();
    // The allocator keeps what was freed until it is asked for it.
    if (end > next_trim && runtime_.memory.reserved() != trimmed_at_bytes) {
      trimmed_at_bytes = runtime_.memory.reserved();
      next_trim = end + kTrimPeriod;
      malloc_trim(0);
    }
    std::this_thread::sleep_for(
        std::min<Clock::Duration>((end - start) * kRest, kPeriod));
    runtime_.work_due.Wait(kPeriod);
  }
}

void Scheduler::StartIfDue(Duty& duty,
                           const std::shared_ptr<Collection>& collection) {
  const MutexLock lock(duty.mutex);
  if (duty.begun.contains(collection.get()) || !duty.is_due(*collection))
    return;
  const bool posted = duty.pool.TryPost([this, &duty, collection] {
    CatchExceptions([&] {
      if (!runtime_.stopping) duty.run(*collection);
      return absl::OkStatus();
    }).IgnoreError();
    const MutexLock lock(duty.mutex);
    duty.begun.erase(collection.get());
    runtime_.work_due.Raise();
  });
  if (posted) duty.begun.insert(collection.get());
}

}  // namespace nearbound
