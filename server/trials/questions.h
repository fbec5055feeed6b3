// What a running trial puts before people: interleaved results, and pairs to
// judge.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "server/engine/catalog.h"

namespace nearbound {

// Mixes the candidate's results for `candidate_queries` into `found`, which the
// live model gave for `queries`, and returns each one's token. Every distance
// stays the live model's. The candidate's index may be a little behind.
absl::StatusOr<std::vector<std::string>> InterleaveResults(
    const View& live, std::span<const Query> queries, const Snapshot& candidate,
    std::span<const Query> candidate_queries, const SearchOptions& options,
    const Workers& workers, std::span<std::vector<Neighbor>> found);

struct Question {
  std::string query;
  std::string result;
  float distance;         // Under the live model.
  int64_t model_version;  // Of the model that prefers the result.
};

// Up to `count`, two for each query. The queries are stored items that no
// judgement has as its query, so that neither model has learned their answers.
absl::StatusOr<std::vector<Question>> AskAboutDisagreements(
    store::Store& store, const Pinned& pinned, size_t count, uint64_t seed,
    const Workers& workers);

}  // namespace nearbound
