#include "server/jobs/votes.h"

#include "absl/container/flat_hash_map.h"

namespace nearbound {

size_t CountVotes(std::vector<store::JudgementRow>& judgements) {
  const size_t void_count = std::erase_if(
      judgements,
      [](const store::JudgementRow& row) { return row.void_ends != 0; });
  struct Ballot {
    store::JudgementRow* latest;
    store::JudgementRow* dissent = nullptr;
    const store::JudgementRow* oldest = nullptr;
    int lead = 0;
  };
  std::vector<Ballot> ballots;
  absl::flat_hash_map<int64_t, size_t> by_question;
  for (store::JudgementRow& row : judgements) {
    const auto [entry, added] =
        by_question.try_emplace(row.question(), ballots.size());
    if (added) ballots.push_back({&row});
    Ballot& ballot = ballots[entry->second];
    store::JudgementRow aligned = row;
    aligned.TakeAnchorOf(*ballot.latest);
    const bool dissents = aligned.Contradicts(*ballot.latest);
    if (dissents && ballot.dissent == nullptr) ballot.dissent = &row;
    ballot.lead += dissents ? -1 : 1;
    ballot.oldest = &row;
  }
  std::vector<store::JudgementRow> winners;
  winners.reserve(ballots.size());
  for (const Ballot& ballot : ballots) {
    // A pair keeps its first anchor, so that it never leaves the held-out data.
    winners.emplace_back(*(ballot.lead >= 0 ? ballot.latest : ballot.dissent))
        .TakeAnchorOf(*ballot.oldest);
  }
  judgements = std::move(winners);
  return void_count;
}

}  // namespace nearbound
