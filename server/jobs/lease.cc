#include "server/jobs/lease.h"

#include <algorithm>

#include "base/status.h"

namespace nearbound {
namespace {

constexpr std::chrono::milliseconds kLongestBeat{250};
// Far longer than any step between two checks, even on a starved machine.
constexpr std::chrono::minutes kLongestSilence{10};

}  // namespace

Lease::Lease(store::Store& store, store::JobRow row, v1::Job job,
             std::chrono::milliseconds length)
    : store_(store),
      row_(std::move(row)),
      length_(length),
      job_(std::move(job)),
      heartbeat_([this] { Beat(); }) {}

Lease::~Lease() {
  done_.Raise();
  heartbeat_.join();
  Extend({}).IgnoreError();  // Otherwise the lease simply runs out.
}

absl::Status Lease::Check() {
  alive_.store(true, std::memory_order_relaxed);
  return lost_ ? absl::AbortedError("the job was cancelled or taken over")
               : absl::OkStatus();
}

void Lease::Report(double progress, std::string_view stage) {
  const MutexLock lock(mutex_);
  job_.set_progress(progress);
  job_.set_stage(std::string(stage));
}

absl::Status Lease::Update(absl::FunctionRef<absl::Status(v1::Job&)> store) {
  const MutexLock writing(writing_);
  v1::Job updated = job();
  RETURN_IF_ERROR(store(updated));
  const MutexLock lock(mutex_);
  job_ = std::move(updated);
  return absl::OkStatus();
}

absl::Status Lease::Write(store::Store::Body body) {
  return ExtendAndWrite(length_, body);
}

v1::Job Lease::job() const {
  const MutexLock lock(mutex_);
  return job_;
}

void Lease::Beat() {
  auto last_sign = std::chrono::steady_clock::now();
  while (!lost_ && !done_.Wait(std::min(kLongestBeat, length_ / 4))) {
    const auto now = std::chrono::steady_clock::now();
    if (alive_.exchange(false)) last_sign = now;
    // Other failures may pass, and the fence guards against their not passing.
    if (now - last_sign < kLongestSilence) {
      lost_ = absl::IsAborted(Extend(length_));
    }
  }
}

absl::Status Lease::Extend(std::chrono::milliseconds length) {
  return ExtendAndWrite(length,
                        [](store::Connection&) { return absl::OkStatus(); });
}

absl::Status Lease::ExtendAndWrite(std::chrono::milliseconds length,
                                   store::Store::Body body) {
  const MutexLock writing(writing_);
  store::JobRow row = row_;
  row.status = job().SerializeAsString();
  return store_.Write([&](store::Connection& db) -> absl::Status {
    ASSIGN_OR_RETURN(const int64_t now, db.Now());
    row.lease_end = now + length.count();
    RETURN_IF_ERROR(store::UpdateJob(db, row, row.fence));
    return body(db);
  });
}

}  // namespace nearbound
