#include "server/store/operations/handover.h"

#include <algorithm>
#include <charconv>
#include <thread>

#include "absl/strings/cord.h"
#include "base/status.h"
#include "server/store/aliases.h"
#include "server/store/job_records.h"
#include "server/store/records.h"

namespace nearbound::operations {
namespace {

constexpr char kFenced[] = "nearbound/fenced";
// A fence falls by itself, in case its server dies.
constexpr int64_t kFenceMillis = 5000;
constexpr std::chrono::seconds kLongestWait{4};
constexpr std::chrono::milliseconds kPollPeriod{5};

struct CopyJob {
  store::JobRow row;
  v1::Job job;
};

absl::StatusOr<std::optional<CopyJob>> FindCopy(store::Connection& db,
                                                const store::Head& head) {
  if (head.copy_job == 0) return std::nullopt;
  absl::StatusOr<store::JobRow> row = store::ReadJob(db, head, head.copy_job);
  if (absl::IsNotFound(row.status())) return std::nullopt;
  RETURN_IF_ERROR(row.status());
  CopyJob copy = {*std::move(row)};
  RETURN_IF_ERROR(Decode(copy.row.status, copy.job));
  return copy;
}

absl::StatusOr<std::optional<CopyJob>> FindRunningCopy(
    store::Connection& db, const store::Head& head) {
  ASSIGN_OR_RETURN(auto copy, FindCopy(db, head));
  if (!copy || copy->row.ended) return std::nullopt;
  return copy;
}

// The running copy that `destination` is, if `alias` is the last of its source.
// Refuses a copy that lacks some of what its source has.
absl::StatusOr<std::optional<v1::Copy>> FindMove(store::Connection& db,
                                                 const std::string& alias,
                                                 std::string_view destination) {
  ASSIGN_OR_RETURN(const store::Head head,
                   store::FindCollection(db, destination));
  ASSIGN_OR_RETURN(const auto copy, FindCopy(db, head));
  if (!copy) return std::nullopt;
  const v1::Job& job = copy->job;
  ASSIGN_OR_RETURN(auto aliases, store::ListAliases(db, "", INT32_MAX));
  std::erase_if(aliases,
                [source = SourceOf(job.copy()).uid](const store::Alias& each) {
                  return each.collection_uid != source;
                });
  const bool moves =
      std::ranges::count(aliases, alias, &store::Alias::name) > 0;
  if (moves && job.state() == v1::Job::FAILED) {
    return FailedPrecondition(
        "the copy \"%s\" is behind its source, as job %d failed. Delete it, "
        "and copy again.",
        destination, job.id());
  }
  if (copy->row.ended) return std::nullopt;
  if (!job.copy().ready()) {
    return FailedPrecondition(
        "the copy \"%s\" is not ready yet. Wait for its job to say so, or "
        "cancel the job to keep the copy as it is.",
        destination);
  }
  if (!moves || aliases.size() > 1) return std::nullopt;
  return job.copy();
}

absl::Status NotCaughtUp() {
  return FailedPrecondition(
      "the copy did not catch up with its source in time, so the alias was not "
      "moved. See its job, and try again.");
}

}  // namespace

absl::Status CheckWritable(store::Connection& db, const store::Head& head,
                           std::string_view named) {
  ASSIGN_OR_RETURN(const auto copy, FindRunningCopy(db, head));
  if (copy) {
    return FailedPrecondition(
        "collection \"%s\" is a copy that still follows \"%s\". Write to that "
        "one, move all its aliases here, or cancel job %d.",
        head.name, copy->job.copy().source(), head.copy_job);
  }
  if (head.fence_end == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(const int64_t now, db.Now());
  bool fenced = now < head.fence_end;
  if (!fenced && named != head.name) {
    ASSIGN_OR_RETURN(const auto alias, store::FindAlias(db, named));
    fenced = !alias || alias->collection_uid != head.uid;
  }
  if (!fenced) return absl::OkStatus();
  absl::Status status =
      absl::AbortedError("an alias is being moved; try again");
  status.SetPayload(kFenced, {});
  return status;
}

bool IsFenced(const absl::Status& status) {
  return status.GetPayload(kFenced).has_value();
}

store::Schema SourceOf(const v1::Copy& copy) {
  store::Schema source = {.name = copy.source()};
  const std::string& uid = copy.source_uid();
  std::from_chars(uid.data(), uid.data() + uid.size(), source.uid, 16);
  return source;
}

Handover::~Handover() {
  if (!source_) return;
  store_
      ->Write([&](store::Connection& db) {
        return store::LiftFence(db, *source_).status();
      })
      .IgnoreError();
}

absl::Status Handover::Begin(store::Store& store, const std::string& alias,
                             std::string_view destination,
                             const Workers::StopCheck& stop) {
  ASSIGN_OR_RETURN(auto copy, store.Get(FindMove, alias, destination));
  if (!copy) return absl::OkStatus();
  store_ = &store;
  const store::Schema source = SourceOf(*copy);
  RETURN_IF_ERROR(store.Write([&](store::Connection& db) -> absl::Status {
    ASSIGN_OR_RETURN(source_, store::WriteVersion(db, source.name, source.uid,
                                                  [&](store::Head& head) {
                                                    return store::RaiseFence(
                                                        db, head, kFenceMillis);
                                                  }));
    return absl::OkStatus();
  }));
  const int64_t version = source_.value_or(store::Head()).version;
  const auto end = std::chrono::steady_clock::now() + kLongestWait;
  while (copy && copy->source_version() < version) {
    RETURN_IF_ERROR(stop());
    if (std::chrono::steady_clock::now() > end) break;
    std::this_thread::sleep_for(kPollPeriod);
    ASSIGN_OR_RETURN(copy, store.Get(FindMove, alias, destination));
  }
  return copy && copy->source_version() >= version ? absl::OkStatus()
                                                   : NotCaughtUp();
}

absl::Status Handover::Finish(store::Connection& db,
                              store::Head& destination) const {
  if (!source_) return absl::OkStatus();
  ASSIGN_OR_RETURN(const bool held, store::LiftFence(db, *source_));
  ASSIGN_OR_RETURN(auto copy, FindRunningCopy(db, destination));
  if (!held || !copy) return NotCaughtUp();
  destination.copy_job = 0;
  return EndJob(db, copy->row, copy->job, v1::Job::SUCCEEDED);
}

}  // namespace nearbound::operations
