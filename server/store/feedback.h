// The bounded log of searches and their clicks.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "server/store/collections.h"

namespace nearbound::store {

inline constexpr int64_t kMaxFeedback = 100'000;

struct FeedbackRow {
  int64_t number = 0;       // Counts from 1 within the collection.
  int64_t nonce = 0;        // Of its trial token; 0 without one.
  std::string_view record;  // An encoded v1::Feedback, with its model_version.
};

// Numbers and adds the rows, and drops the oldest beyond kMaxFeedback.
absl::Status AppendFeedback(Connection& db, Head& head,
                            std::span<const FeedbackRow> rows);

// Visits the row that has each nonce, if there is one.
absl::Status FindFeedback(
    Connection& db, int64_t uid, std::span<const int64_t> nonces,
    absl::FunctionRef<void(size_t, const FeedbackRow&)> visit);

// By their numbers.
absl::Status ReplaceFeedback(Connection& db, int64_t uid,
                             std::span<const FeedbackRow> rows);

absl::Status DeleteAllFeedback(Connection& db, Head& head);

// Up to `limit` rows, until `visit` returns false: newest first from below
// `number`, or oldest first from above it.
using FeedbackVisitor = absl::FunctionRef<bool(const FeedbackRow&)>;
absl::Status VisitFeedbackBefore(Connection& db, int64_t uid, int64_t number,
                                 int64_t limit, FeedbackVisitor visit);
absl::Status VisitFeedbackAfter(Connection& db, int64_t uid, int64_t number,
                                int64_t limit, FeedbackVisitor visit);

}  // namespace nearbound::store
