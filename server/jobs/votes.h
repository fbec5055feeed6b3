#pragma once

#include <vector>

#include "server/store/judgements.h"

namespace nearbound {

// Takes judgements, newest first, and leaves one for each question, in that
// order: the answer of most judges, or in a tie the latest. Void ones have no
// vote; returns how many those were.
size_t CountVotes(std::vector<store::JudgementRow>& judgements);

}  // namespace nearbound
