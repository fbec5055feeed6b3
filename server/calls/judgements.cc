#include "server/store/operations/judgements.h"

#include <charconv>

#include "server/calls/method.h"
#include "server/jobs/examples.h"
#include "server/store/records.h"
#include "server/store/validation.h"
#include "server/trials/questions.h"
#include "server/trials/trial.h"
#include "training/feedback/suggest.h"
#include "training/train.h"

namespace nearbound {
namespace {

constexpr size_t kMaxJudgements = 100'000;
// Enough to find close pairs in, and few enough to answer in about a second.
constexpr size_t kSuggestionRows = 20'000;

absl::Status AddJudgements(Context& context,
                           const v1::AddJudgementsRequest& request,
                           v1::AddJudgementsResponse& reply) {
  RETURN_IF_ERROR(
      CheckCount("judgements", request.judgements_size(), kMaxJudgements));
  const bool for_trial =
      std::ranges::count(request.judgements(), v1::Judgement::TRIAL,
                         &v1::Judgement::source) > 0;
  return operations::AddJudgements(
      ContentMutationOf(context, request, reply), request,
      [&](store::Connection& db, store::Head& head) {
        return for_trial || reply.replaced_count() > 0
                   ? RecountJudgements(db, head)
                   : absl::OkStatus();
      },
      reply);
}

absl::Status ListJudgements(Context& context,
                            const v1::ListJudgementsRequest& request,
                            v1::ListJudgementsResponse& reply) {
  ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size(), 10'000));
  ASSIGN_OR_RETURN(const int64_t after,
                   ParsePageToken(request.page_token(), -1));
  PageBudget budget;
  return operations::ListJudgements(
      context.runtime.store, request, after, size,
      [&](size_t bytes) { return budget.Fits(bytes); }, reply);
}

absl::Status DeleteJudgements(Context& context,
                              const v1::DeleteJudgementsRequest& request,
                              v1::DeleteJudgementsResponse& reply) {
  if ((request.ids().empty() && request.judgements().empty()) !=
      request.all()) {
    return InvalidArgument("give either the judgements (or ids) or `all`");
  }
  std::vector<int64_t> ids;
  for (const std::string& text : request.ids()) {
    const char* const end = text.data() + text.size();
    if (text.size() != 16 ||
        std::from_chars(text.data(), end, ids.emplace_back(), 16).ptr != end) {
      return InvalidArgument(
          "\"%.64s\" is not a judgement's id. List the judgements to see them.",
          text);
    }
  }
  return operations::DeleteJudgements(
      ContentMutationOf(context, request, reply), request, std::move(ids),
      RecountJudgements, reply);
}

absl::StatusOr<std::vector<Question>> AskWhatTeachesMost(Context& context,
                                                         const Pinned& pinned,
                                                         size_t count,
                                                         uint64_t seed) {
  const store::Head& head = pinned.view->head;
  ASSIGN_OR_RETURN(const Baselines baselines,
                   context.runtime.store.Get(LoadBaselines, head));
  MemoryBudget::Reservation memory = context.runtime.memory.Hold();
  ASSIGN_OR_RETURN(
      const StoredExamples stored,
      LoadExamples(context.runtime, *pinned.view, "",
                   std::min<size_t>(MaxTrainingRows(head.dimension),
                                    kSuggestionRows + head.judgements),
                   memory, context.workers, Searches::kOmit));
  ASSIGN_OR_RETURN(const std::vector<Suggestion> suggestions,
                   nearbound::SuggestPairs(stored.examples, baselines, count,
                                           seed, context.workers));
  std::vector<Question> questions;
  questions.reserve(suggestions.size());
  for (const Suggestion& suggestion : suggestions) {
    questions.push_back({stored.item_ids[suggestion.anchor],
                         stored.item_ids[suggestion.other], suggestion.distance,
                         baselines.live_version});
  }
  return questions;
}

absl::Status SuggestPairs(Context& context,
                          const v1::SuggestPairsRequest& request,
                          v1::SuggestPairsResponse& reply) {
  ASSIGN_OR_RETURN(const int64_t count,
                   PageSize(request.count(), kMaxSuggestions, "count"));
  ASSIGN_OR_RETURN(const Pinned pinned,
                   PinLatest(context, request.collection()));
  const store::Head& head = pinned.view->head;
  reply.set_model_version(head.live_model);
  std::vector<Question> questions;
  if (head.running_trial != 0 && !request.ignore_trial() &&
      pinned.view->model_version == head.live_model) {
    ASSIGN_OR_RETURN(questions,
                     AskAboutDisagreements(context.runtime.store, pinned, count,
                                           request.seed(), context.workers));
    reply.set_for_trial(!questions.empty());
  }
  if (questions.empty()) {
    ASSIGN_OR_RETURN(
        questions, AskWhatTeachesMost(context, pinned, count, request.seed()));
  }

  // Each pair is complete once the read of its second item follows its first.
  std::vector<std::string_view> ids;
  for (const Question& question : questions)
    ids.insert(ids.end(), {question.query, question.result});
  v1::SuggestedPair pair;
  size_t first_read = ids.size();
  PageBudget budget;
  absl::Status read = store::VisitItems(
      context.runtime.store, head.uid, ids,
      request.include_vectors() ? store::Vectors::kInclude
                                : store::Vectors::kOmit,
      context.workers,
      [&](size_t i, const store::ItemRow& row) -> absl::Status {
        if (i % 2 == 0) {
          first_read = i;
          return DecodeItem(row, *pair.mutable_a());
        }
        if (first_read != i - 1) return absl::OkStatus();
        RETURN_IF_ERROR(DecodeItem(row, *pair.mutable_b()));
        pair.set_distance(questions[i / 2].distance);
        pair.set_model_version(questions[i / 2].model_version);
        if (!budget.Fits(pair.ByteSizeLong())) {
          return absl::OutOfRangeError("the page is full");
        }
        *reply.add_pairs() = pair;
        return absl::OkStatus();
      });
  return absl::IsOutOfRange(read) ? absl::OkStatus() : read;
}

}  // namespace

std::vector<Method> JudgementMethods() {
  return {{"AddJudgements", Role::kWrite, Lane::kWrite, AddJudgements},
          {"ListJudgements", Role::kRead, Lane::kRead, ListJudgements},
          {"DeleteJudgements", Role::kWrite, Lane::kWrite, DeleteJudgements},
          {"SuggestPairs", Role::kRead, Lane::kLong, SuggestPairs}};
}

}  // namespace nearbound
