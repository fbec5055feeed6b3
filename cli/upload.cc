#include "cli/upload.h"

#include <algorithm>
#include <future>

#include "absl/time/clock.h"
#include "base/status.h"
#include "cli/signals.h"
#include "cli/terminal.h"

namespace nearbound {
namespace {

// Large enough to hide the cost of a commit, small enough to show progress.
constexpr size_t kBatchBytes = 8 << 20;
constexpr int kBatchItems = 20'000;

absl::Status ReadBatch(const ItemSource& next, size_t dimension,
                       v1::UpsertItemsRequest& batch) {
  RETURN_IF_ERROR(CheckStopSignals());
  for (size_t bytes = 0;
       bytes < kBatchBytes && batch.items_size() < kBatchItems;) {
    v1::Item item;
    ASSIGN_OR_RETURN(const bool found, next(item));
    if (!found) break;
    bytes += item.ByteSizeLong() +
             (item.vector().empty() ? dimension * sizeof(float) : 0);
    *batch.add_items() = std::move(item);
  }
  return absl::OkStatus();
}

absl::Status Account(const absl::Status& failure, int64_t written,
                     int64_t uncertain, int64_t total,
                     const std::string& retry_advice) {
  std::string account =
      written == 0 && uncertain == 0
          ? "nothing was written"
          : absl::StrFormat("of %s, the first %d were written",
                            Counted(total, "row"), written);
  if (uncertain > 0) {
    absl::StrAppendFormat(&account,
                          ", the next %d were either all written or not at all",
                          uncertain);
  }
  if (written + uncertain > 0) {
    absl::StrAppendFormat(&account, ", and the other %d were not. %s",
                          total - written - uncertain, retry_advice);
  }
  return Error(failure.code(), "%s; %s", failure.message(), account);
}

}  // namespace

bool MayHaveApplied(const absl::Status& failure) {
  return absl::IsUnavailable(failure) || absl::IsCancelled(failure) ||
         absl::IsDeadlineExceeded(failure);
}

absl::StatusOr<v1::UpsertItemsResponse> UploadItems(
    const Client& client, const v1::UpsertItemsRequest& settings,
    size_t dimension, int64_t total, const ItemSource& next,
    const std::string& retry_advice) {
  ProgressBar bar;
  v1::UpsertItemsResponse whole;
  std::future<absl::StatusOr<v1::UpsertItemsResponse>> reply;
  int64_t written = 0;
  int64_t in_flight = 0;
  do {
    bar.Show("writing", written, total);
    v1::UpsertItemsRequest batch = settings;
    const absl::Status read = ReadBatch(next, dimension, batch);
    if (reply.valid()) {
      const absl::StatusOr<v1::UpsertItemsResponse> part = reply.get();
      if (!part.ok()) {
        return Account(part.status(), written,
                       MayHaveApplied(part.status()) ? in_flight : 0, total,
                       retry_advice);
      }
      whole.set_added_count(whole.added_count() + part->added_count());
      whole.set_replaced_count(whole.replaced_count() + part->replaced_count());
      whole.set_consistency_token(part->consistency_token());
      written += in_flight;
    }
    if (!read.ok()) return Account(read, written, 0, total, retry_advice);
    in_flight = batch.items_size();
    if (in_flight > 0) {
      reply = std::async(std::launch::async, &Client::UpsertItems, &client,
                         std::move(batch));
    }
  } while (in_flight > 0);
  whole.set_upserted_count(written);
  return whole;
}

absl::Status WaitUntilIndexed(const Client& client,
                              const std::string& collection) {
  v1::GetCollectionRequest request;
  request.set_collection(collection);
  ProgressBar bar;
  for (absl::Duration pause = absl::Milliseconds(2);;
       pause = std::min(2 * pause, absl::Milliseconds(50))) {
    RETURN_IF_ERROR(CheckStopSignals());
    ASSIGN_OR_RETURN(const v1::Collection state, client.GetCollection(request));
    if (state.unindexed_count() == 0) return absl::OkStatus();
    if (!state.problem().empty()) {
      return FailedPrecondition("%s", state.problem());
    }
    bar.Show("indexing", 1.0 * state.item_count() - state.unindexed_count(),
             state.item_count());
    absl::SleepFor(pause);
  }
}

}  // namespace nearbound
