#include "server/copy/job.h"

#include <algorithm>
#include <thread>

#include "absl/strings/str_cat.h"
#include "server/copy/comparison.h"
#include "server/copy/items.h"
#include "server/copy/supervision.h"
#include "server/jobs/examples.h"
#include "server/jobs/queue.h"
#include "server/store/records.h"

namespace nearbound::copy {
namespace {

constexpr std::chrono::milliseconds kPollPeriod{25};
constexpr std::chrono::milliseconds kFirstPause{500};
// Each try may cost a batch at the embedder.
constexpr std::chrono::milliseconds kLongestPause{16'000};
// Where the stages begin, as shares of the job's progress.
constexpr double kSupervisionBegins = 0.8;
constexpr double kTrainingBegins = 0.85;
constexpr double kComparingBegins = 0.95;

absl::StatusOr<std::string> LabelFieldOf(store::Connection& db,
                                         const store::Head& source) {
  ASSIGN_OR_RETURN(const auto models,
                   store::ListModels(db, source.uid, -1, INT32_MAX));
  return NewestLabelField(db, source, models);
}

// Whoever waits for a new copy is told of a bad item at once. Later, the item
// can be corrected in the source.
bool MayPass(const absl::Status& failure, const v1::Copy& copy) {
  return absl::IsUnavailable(failure) || absl::IsAborted(failure) ||
         absl::IsResourceExhausted(failure) ||
         absl::IsFailedPrecondition(failure) ||
         (absl::IsInvalidArgument(failure) && copy.ready());
}

class Copier {
 public:
  explicit Copier(const Attempt& attempt) : attempt_(attempt), to_{attempt} {}

  absl::Status Step() {
    ASSIGN_OR_RETURN(const store::Head latest,
                     to_.store().Get(store::ReadHead, to_.source));
    if (latest.version != source_.version || latest.stamp != source_.stamp)
      RETURN_IF_ERROR(CatchUp());
    if (!notes().ready()) RETURN_IF_ERROR(Prepare());
    if (notes().ready())
      attempt_.lease.Report(1,
                            "following the source until an alias moves here");
    return absl::OkStatus();
  }

 private:
  v1::Copy notes() const { return attempt_.lease.job().copy(); }

  absl::Status CatchUp() {
    ASSIGN_OR_RETURN(const store::Head source, items_.CatchUp());
    if (source_.version == 0)
      attempt_.lease.Report(kSupervisionBegins,
                            "copying judgements and feedback");
    RETURN_IF_ERROR(supervision_.CatchUp(source));
    RETURN_IF_ERROR(
        to_.Write([&](store::Connection&, store::Head&, v1::Copy& copy) {
          copy.set_source_version(source.version);
          copy.set_stranded_judgement_count(
              supervision_.stranded_judgement_count());
          return absl::OkStatus();
        }));
    source_ = source;
    return absl::OkStatus();
  }

  // Training is a job of its own, so that this one can follow meanwhile.
  absl::Status Prepare() {
    ASSIGN_OR_RETURN(const std::string label_field,
                     to_.store().Get(LabelFieldOf, source_));
    if (notes().training_job() == 0)
      RETURN_IF_ERROR(QueueTraining(label_field));
    if (const int64_t id = notes().training_job(); id != 0) {
      attempt_.lease.Report(kTrainingBegins, "training");
      const auto training = to_.store().Get(store::ReadJob, to_.schema(), id);
      if (!absl::IsNotFound(training.status()) &&
          (!training.ok() || !training->ended))
        return training.status();
    }
    attempt_.lease.Report(kComparingBegins, "comparing with the source");
    ASSIGN_OR_RETURN(const auto comparison,
                     CompareWithSource(to_, label_field));
    return to_.Write(
        [&](store::Connection&, store::Head& head, v1::Copy& copy) {
          if (comparison) *copy.mutable_comparison() = *comparison;
          copy.set_ready(true);
          // Its pinned options may not suit other vectors.
          v1::AutoTraining setting;
          absl::Status decoded = Decode(source_.auto_training, setting);
          if (!CheckTrainingOptions(setting.options(), head).ok())
            setting.clear_options();
          head.auto_training = setting.SerializeAsString();
          return decoded;
        });
  }

  absl::Status QueueTraining(const std::string& label_field) {
    v1::TrainRequest request;
    request.set_label_field(label_field);
    const absl::Status queued =
        to_.Write([&](store::Connection& db, store::Head& head,
                      v1::Copy& copy) -> absl::Status {
          ASSIGN_OR_RETURN(const v1::Job job,
                           QueueJob(db, head, request, /*automatic=*/false));
          copy.set_training_job(job.id());
          return absl::OkStatus();
        });
    attempt_.runtime.job_queued.Raise();
    // With too little to learn from, the copy is ready without.
    return absl::IsFailedPrecondition(queued) ? absl::OkStatus() : queued;
  }

  const Attempt& attempt_;
  const Destination to_;
  ItemCopier items_{to_};
  SupervisionCopier supervision_{to_};
  store::Head source_;  // As of the version that was last caught up with.
};

}  // namespace

absl::Status RunJob(const Attempt& attempt) {
  Copier copier(attempt);
  std::chrono::milliseconds pause{};
  std::chrono::steady_clock::time_point next_try;
  for (; attempt.workers.Check().ok();
       std::this_thread::sleep_for(kPollPeriod)) {
    if (std::chrono::steady_clock::now() < next_try) continue;
    const absl::Status status = copier.Step();
    if (status.ok()) {
      pause = {};
      continue;
    }
    if (!MayPass(status, attempt.lease.job().copy())) return status;
    attempt.lease.Report(attempt.lease.job().progress(),
                         absl::StrCat("waiting: ", status.message()));
    pause = std::clamp(2 * pause, kFirstPause, kLongestPause);
    next_try = std::chrono::steady_clock::now() + pause;
  }
  // Whoever has ended the job has said why.
  return attempt.runtime.CheckRunning();
}

}  // namespace nearbound::copy
