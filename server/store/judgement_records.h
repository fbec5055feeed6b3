// Translates between judgements as users see them and as they are stored.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "nearbound/v1/judgements.pb.h"
#include "server/store/judgements.h"
#include "server/store/validation.h"

namespace nearbound {

// That the pair says whether it is similar.
absl::Status CheckLabel(const v1::Pair& pair, const Place& place);

// For an item, without its hash.
store::End EndOf(const v1::Point& point);
store::QueryVector QueryOf(const v1::Point& point);

struct JudgementBatch {
  // Checks and appends a judgement. The hashes of its items are left at 0.
  absl::Status Add(const store::Head& head, const v1::Judgement& judgement,
                   PointUse use = PointUse::kMeasure);

  // Records the vectors that the judged items have now. NotFound names one that
  // does not exist.
  absl::Status HashItems(store::Connection& db, const store::Head& head);

  std::vector<store::JudgementRow> rows;
  store::QueryVectors vectors;
};

// `vectors` must hold every inline end of `row`.
void DescribeJudgement(const store::JudgementRow& row,
                       const store::QueryVectors& vectors,
                       v1::Judgement& judgement);

}  // namespace nearbound
