#include "server/trials/feedback_log.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "base/status.h"
#include "server/store/feedback.h"
#include "server/store/validation.h"
#include "server/trials/token.h"
#include "server/trials/trial.h"

namespace nearbound {
namespace {

constexpr int kMaxShown = 100;

absl::Status Check(const store::Head& head, const v1::Feedback& feedback,
                   size_t index) {
  const Place place = {"feedback", index};
  RETURN_IF_ERROR(
      CheckPoint(head, feedback.query(), {"feedback", index, ".query"}));
  if (feedback.shown().empty() || feedback.shown_size() > kMaxShown) {
    return InvalidArgument(
        "%s has %d ids in shown. Give the first 1 to %d results, in order.",
        place.ToString(), feedback.shown_size(), kMaxShown);
  }
  if (feedback.model_version() < 0)
    return InvalidArgument("%s has a negative model_version", place.ToString());
  absl::flat_hash_set<std::string_view> shown;
  for (const std::string& id : feedback.shown()) {
    RETURN_IF_ERROR(CheckId(id, {"feedback", index, ".shown"}));
    if (shown.insert(id).second) continue;
    return InvalidArgument("%s has \"%s\" twice in shown", place.ToString(),
                           id);
  }
  for (const std::string& id : feedback.clicked()) {
    if (shown.contains(id)) continue;
    return InvalidArgument("%s has \"%.256s\" in clicked, but not in shown",
                           place.ToString(), id);
  }
  return absl::OkStatus();
}

// Without repeated clicks, and with the model that it is of.
std::string Record(const store::Head& head, v1::Feedback feedback) {
  auto& clicked = *feedback.mutable_clicked();
  std::sort(clicked.begin(), clicked.end());
  clicked.erase(std::unique(clicked.begin(), clicked.end()), clicked.end());
  if (!feedback.has_model_version())
    feedback.set_model_version(head.live_model);
  return feedback.SerializeAsString();
}

struct Entry {
  const v1::Feedback* feedback;
  std::optional<TrialToken> token;
  std::string record;
  int64_t number = 0;  // Of the row that it replaces.
  v1::Feedback replaced;
};

// One for each search: of those with one token, the last.
absl::StatusOr<std::vector<Entry>> ReadEntries(
    const store::Head& head,
    const google::protobuf::RepeatedPtrField<v1::Feedback>& feedback) {
  std::vector<Entry> entries;
  absl::flat_hash_map<int64_t, size_t> by_nonce;
  for (size_t i = 0; i < feedback.size(); ++i) {
    RETURN_IF_ERROR(Check(head, feedback[i], i));
    Entry entry = {&feedback[i], {}, Record(head, feedback[i])};
    size_t place = entries.size();
    if (!feedback[i].trial_token().empty()) {
      entry.token = TrialToken::Read(feedback[i].trial_token());
      if (!entry.token) {
        return InvalidArgument(
            "feedback[%d] has a trial_token that no server gave out. Send it "
            "unchanged, or leave it empty.",
            i);
      }
      place = by_nonce.try_emplace(entry.token->nonce(), place).first->second;
    }
    (place < entries.size() ? entries[place] : entries.emplace_back()) =
        std::move(entry);
  }
  return entries;
}

absl::Status FindReplaced(store::Connection& db, int64_t uid,
                          std::vector<Entry>& entries) {
  std::vector<int64_t> nonces;
  std::vector<Entry*> with_token;
  for (Entry& entry : entries) {
    if (!entry.token) continue;
    nonces.push_back(entry.token->nonce());
    with_token.push_back(&entry);
  }
  absl::Status decoded;
  RETURN_IF_ERROR(store::FindFeedback(
      db, uid, nonces, [&](size_t i, const store::FeedbackRow& row) {
        with_token[i]->number = row.number;
        decoded.Update(Decode(row.record, with_token[i]->replaced));
        with_token[i]->replaced.clear_query();
      }));
  return decoded;
}

}  // namespace

absl::StatusOr<std::vector<LoggedSearch>> LogFeedback(
    store::Connection& db, store::Head& head,
    const google::protobuf::RepeatedPtrField<v1::Feedback>& feedback,
    v1::AddFeedbackResponse& reply) {
  ASSIGN_OR_RETURN(std::vector<Entry> entries, ReadEntries(head, feedback));
  RETURN_IF_ERROR(FindReplaced(db, head.uid, entries));
  ASSIGN_OR_RETURN(v1::ModelTrial trial, TrialOf(head));
  std::vector<store::FeedbackRow> added;
  std::vector<store::FeedbackRow> replacing;
  std::vector<LoggedSearch> logged;
  size_t of_trial = 0;
  for (const Entry& entry : entries) {
    (entry.number == 0 ? added : replacing)
        .push_back({entry.number, entry.token ? entry.token->nonce() : 0,
                    entry.record});
    const v1::Feedback& search = *entry.feedback;
    LoggedSearch& change = logged.emplace_back(LoggedSearch{
        .is_new = entry.number == 0,
        .is_newly_clicked =
            !search.clicked().empty() && entry.replaced.clicked().empty()});
    if (!entry.token)
      change.model =
          search.has_model_version() ? search.model_version() : head.live_model;
    head.new_judgements += change.is_newly_clicked;
    if (!entry.token || !entry.token->IsOfRunningTrial(head)) continue;
    ++of_trial;
    if (entry.number != 0)
      AddOutcome(entry.token->Credit(entry.replaced), -1,
                 *trial.mutable_clicked());
    AddOutcome(entry.token->Credit(search), 1, *trial.mutable_clicked());
  }
  RETURN_IF_ERROR(store::ReplaceFeedback(db, head.uid, replacing));
  RETURN_IF_ERROR(store::AppendFeedback(db, head, added));
  reply.set_added_count(added.size());
  reply.set_replaced_count(feedback.size() - added.size());
  reply.set_trial_count(of_trial);
  if (of_trial > 0) RETURN_IF_ERROR(WeighTrial(db, head, trial));
  return logged;
}

}  // namespace nearbound
