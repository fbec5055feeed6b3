#include "server/store/duplicates.h"

#include <cmath>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "nearbound/v1/duplicates.pb.h"
#include "server/calls/method.h"
#include "server/duplicates/job.h"
#include "server/jobs/queue.h"

namespace nearbound {
namespace {

constexpr float kDefaultMinProbability = 0.5;

absl::StatusOr<v1::Deduplication> Parse(
    const v1::FindDuplicatesRequest& request, const View& view) {
  v1::Deduplication asked;
  if (!request.across().empty()) {
    RETURN_IF_ERROR(CheckSingleValued(view, request.across(), "across"));
    asked.set_across(request.across());
  }
  if (request.has_model_version())
    asked.set_model_version(request.model_version());
  if (!request.has_max_distance()) {
    asked.set_min_probability(request.has_min_probability()
                                  ? request.min_probability()
                                  : kDefaultMinProbability);
    if (asked.min_probability() > 0 && asked.min_probability() <= 1)
      return asked;
    return InvalidArgument(
        "min_probability is %g, but must be above 0 and at most 1",
        asked.min_probability());
  }
  if (request.has_min_probability()) {
    return InvalidArgument(
        "the request has both min_probability and max_distance. Give one.");
  }
  if (!std::isfinite(request.max_distance()) ||
      (request.max_distance() < 0 && view.head.metric != BaseMetric::kDot)) {
    return InvalidArgument(
        "max_distance is %g, but must be finite, and 0 or more",
        request.max_distance());
  }
  if (!request.has_model_version()) {
    return InvalidArgument(
        "max_distance needs the model_version that it was chosen for, as "
        "training changes the scale of distances. Model %d is live.",
        view.model_version);
  }
  asked.set_max_distance(request.max_distance());
  return asked;
}

absl::Status FindDuplicates(Context& context,
                            const v1::FindDuplicatesRequest& request,
                            v1::Job& reply) {
  ASSIGN_OR_RETURN(const Pinned pinned,
                   PinLatest(context, request.collection()));
  const View& view = *pinned.view;
  const operations::Mutation mutation = MutationOf(context, request, reply);
  // A repeat gets its first reply, even if the model has changed since.
  ASSIGN_OR_RETURN(const bool repeated, mutation.WasMade());
  if (repeated) return absl::OkStatus();
  ASSIGN_OR_RETURN(const v1::Deduplication asked, Parse(request, view));
  return mutation.WriteVersion(
      [&](store::Connection& db, store::Head& head) -> absl::Status {
        // If this server has yet to switch models, the job will check.
        if (view.activation == head.activation)
          RETURN_IF_ERROR(duplicates::CheckModel(asked, view));
        ASSIGN_OR_RETURN(reply, QueueDeduplication(db, head, asked));
        return absl::OkStatus();
      },
      {}, view.head.uid);
}

// It names its job, so that a listing stays with one result to its end.
struct PageToken {
  static absl::StatusOr<PageToken> Parse(const std::string& text) {
    PageToken token;
    const std::vector<std::string> parts = absl::StrSplit(text, '.');
    if (parts.size() == 3 && absl::SimpleAtoi(parts[0], &token.job) &&
        absl::SimpleAtoi(parts[1], &token.last.cluster) &&
        absl::WebSafeBase64Unescape(parts[2], &token.last.id)) {
      return token;
    }
    return InvalidArgument(
        "page_token is not the next_page_token of a reply to this call");
  }

  std::string ToString() const {
    return absl::StrCat(job, ".", last.cluster, ".",
                        absl::WebSafeBase64Escape(last.id));
  }

  int64_t job = 0;
  store::DuplicateRow last;
};

absl::Status ListDuplicates(Context& context,
                            const v1::ListDuplicatesRequest& request,
                            v1::ListDuplicatesResponse& reply) {
  // So many of the longest ids fit into kMaxPageBytes.
  ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size(), 10'000));
  PageToken token{.job = request.job()};
  if (!request.page_token().empty()) {
    ASSIGN_OR_RETURN(token, PageToken::Parse(request.page_token()));
  }
  std::vector<store::DuplicateRow> rows;
  RETURN_IF_ERROR(operations::ReadCollection(
      context.runtime.store, request.collection(),
      [&](store::Connection& db, const store::Head& head) -> absl::Status {
        ASSIGN_OR_RETURN(token.job,
                         store::FindDuplicatesJob(db, head, token.job));
        ASSIGN_OR_RETURN(rows, store::ListDuplicates(db, head.uid, token.job,
                                                     token.last, size + 1));
        return absl::OkStatus();
      }));
  reply.set_job(token.job);
  if (std::ssize(rows) > size) {
    rows.pop_back();
    reply.set_next_page_token(PageToken{token.job, rows.back()}.ToString());
  }
  for (store::DuplicateRow& row : rows) {
    v1::Duplicate& duplicate = *reply.add_duplicates();
    duplicate.set_id(std::move(row.id));
    duplicate.set_cluster(row.cluster);
  }
  return absl::OkStatus();
}

}  // namespace

std::vector<Method> DuplicateMethods() {
  return {{"FindDuplicates", Role::kWrite, Lane::kWrite, FindDuplicates},
          {"ListDuplicates", Role::kRead, Lane::kRead, ListDuplicates}};
}

}  // namespace nearbound
