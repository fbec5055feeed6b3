#include "server/store/feedback.h"

#include "nearbound/v1/feedback.pb.h"
#include "server/calls/method.h"
#include "server/store/validation.h"
#include "server/trials/feedback_log.h"
#include "server/trials/trial.h"

namespace nearbound {
namespace {

void CountClicks(Context& context, const store::Head& head,
                 std::span<const LoggedSearch> searches) {
  const auto pinned = context.catalog.TryPin(head.name, {});
  if (!pinned) return;
  for (const LoggedSearch& search : searches) {
    const int64_t model = search.model.value_or(ClickCounts::kInterleaved);
    if (model < head.next_model) {
      pinned->collection->clicks.Add(
          model,
          {.searches = search.is_new, .clicked = search.is_newly_clicked});
    }
  }
}

absl::Status AddFeedback(Context& context,
                         const v1::AddFeedbackRequest& request,
                         v1::AddFeedbackResponse& reply) {
  RETURN_IF_ERROR(
      CheckCount("feedback", request.feedback_size(), store::kMaxFeedback));
  constexpr size_t kBytesPerEntry = 512;
  ASSIGN_OR_RETURN(
      const auto scratch,
      ReserveScratch(context, request.ByteSizeLong() +
                                  request.feedback_size() * kBytesPerEntry));
  operations::Mutation mutation = ContentMutationOf(context, request, reply);
  std::vector<LoggedSearch> logged;
  mutation.committed = [&,
                        apply = mutation.committed](const store::Head* head) {
    apply(head);
    if (head != nullptr) CountClicks(context, *head, logged);
  };
  return mutation.WriteVersion(
      [&](store::Connection& db, store::Head& head) -> absl::Status {
        ASSIGN_OR_RETURN(logged,
                         LogFeedback(db, head, request.feedback(), reply));
        return absl::OkStatus();
      },
      {.small = request.feedback_size() <= operations::kSmallWriteRows});
}

absl::Status DeleteFeedback(Context& context,
                            const v1::DeleteFeedbackRequest& request,
                            v1::DeleteFeedbackResponse& reply) {
  return ContentMutationOf(context, request, reply)
      .WriteVersion(
          [&](store::Connection& db, store::Head& head) -> absl::Status {
            reply.set_deleted_count(head.feedback);
            // Only the log knows which tokens have been counted.
            ASSIGN_OR_RETURN(const v1::ModelTrial trial, TrialOf(head));
            if (head.running_trial != 0 && trial.has_clicked())
              RETURN_IF_ERROR(StartTrial(db, head, head.trial_model).status());
            return store::DeleteAllFeedback(db, head);
          },
          {.access = store::Access::kDelete});
}

absl::Status Start(Context& context, const v1::StartTrialRequest& request,
                   v1::ModelTrial& reply) {
  return MutationOf(context, request, reply)
      .WriteVersion(
          [&](store::Connection& db, store::Head& head) -> absl::Status {
            ASSIGN_OR_RETURN(
                reply,
                StartTrial(db, head,
                           VersionOf(request).value_or(head.previous_model)));
            return absl::OkStatus();
          });
}

absl::Status Stop(Context& context, const v1::StopTrialRequest& request,
                  v1::ModelTrial& reply) {
  return MutationOf(context, request, reply)
      .WriteVersion(
          [&](store::Connection& db, store::Head& head) -> absl::Status {
            if (head.running_trial == 0)
              return FailedPrecondition(
                  "collection \"%s\" has no running trial", head.name);
            RETURN_IF_ERROR(StopTrial(db, head, "a user asked"));
            ASSIGN_OR_RETURN(reply, TrialOf(head));
            return absl::OkStatus();
          });
}

}  // namespace

std::vector<Method> FeedbackMethods() {
  return {{"AddFeedback", Role::kWrite, Lane::kWrite, AddFeedback},
          {"DeleteFeedback", Role::kWrite, Lane::kWrite, DeleteFeedback},
          {"StartTrial", Role::kAdmin, Lane::kWrite, Start},
          {"StopTrial", Role::kAdmin, Lane::kWrite, Stop}};
}

}  // namespace nearbound
