#include "server/store/judgement_records.h"

#include <algorithm>

#include "base/status.h"
#include "server/store/records.h"

namespace nearbound {
namespace {

constexpr size_t kMaxJudgeBytes = 128;

const char* MemberOf(const store::JudgementRow& row, size_t end) {
  constexpr const char* kPair[] = {".pair.a", ".pair.b"};
  constexpr const char* kTriplet[] = {".triplet.anchor", ".triplet.nearer",
                                      ".triplet.farther"};
  return row.verdict == store::Verdict::kTriplet ? kTriplet[end] : kPair[end];
}

}  // namespace

absl::Status CheckLabel(const v1::Pair& pair, const Place& place) {
  if (pair.has_similar()) return absl::OkStatus();
  return InvalidArgument("%s has no label; set `similar` to true or false",
                         place.ToString());
}

store::End EndOf(const v1::Point& point) {
  if (point.has_id()) return {point.id()};
  return {"",
          store::HashQuery(VectorBytes(point.vector().values()), point.text())};
}

store::QueryVector QueryOf(const v1::Point& point) {
  return {std::string(VectorBytes(point.vector().values())), point.text()};
}

absl::Status JudgementBatch::Add(const store::Head& head,
                                 const v1::Judgement& judgement, PointUse use) {
  Place place = {"judgements", rows.size()};
  store::JudgementRow row;
  std::array<const v1::Point*, 3> points = {};
  if (judgement.has_pair()) {
    const v1::Pair& pair = judgement.pair();
    RETURN_IF_ERROR(CheckLabel(pair, place));
    row.verdict =
        pair.similar() ? store::Verdict::kSimilar : store::Verdict::kDissimilar;
    points = {&pair.a(), &pair.b()};
  } else if (judgement.has_triplet()) {
    const v1::Triplet& triplet = judgement.triplet();
    row.verdict = store::Verdict::kTriplet;
    points = {&triplet.anchor(), &triplet.nearer(), &triplet.farther()};
  } else {
    return InvalidArgument("%s has neither a pair nor a triplet",
                           place.ToString());
  }
  if (!v1::Judgement::Source_IsValid(judgement.source())) {
    return InvalidArgument("%s has the unknown source %d", place.ToString(),
                           judgement.source());
  }
  if (judgement.judge().size() > kMaxJudgeBytes) {
    return InvalidArgument("%s has a judge of %d bytes, but the limit is %d",
                           place.ToString(), judgement.judge().size(),
                           kMaxJudgeBytes);
  }
  row.judge = judgement.judge();
  row.source = std::max(judgement.source(), v1::Judgement::UPLOADED);
  row.model = judgement.has_model_version() ? judgement.model_version()
                                            : head.live_model;

  for (size_t e = 0; e < row.ends().size(); ++e) {
    place.member = MemberOf(row, e);
    RETURN_IF_ERROR(CheckPoint(head, *points[e], place, use));
    const store::End& end = row.all_ends[e] = EndOf(*points[e]);
    if (end.id.empty() && !vectors.contains(end.vector_hash))
      vectors[end.vector_hash] = QueryOf(*points[e]);
  }
  rows.push_back(std::move(row));
  return absl::OkStatus();
}

absl::Status JudgementBatch::HashItems(store::Connection& db,
                                       const store::Head& head) {
  absl::flat_hash_map<std::string_view, std::optional<int64_t>> hashes;
  std::vector<std::string_view> ids;
  for (const store::JudgementRow& row : rows) {
    for (const store::End& end : row.ends()) {
      if (!end.id.empty() && hashes.try_emplace(end.id).second) {
        ids.push_back(end.id);
      }
    }
  }
  RETURN_IF_ERROR(store::ReadItems(db, head.uid, ids, store::Vectors::kOmit,
                                   [&](size_t, const store::ItemRow& item) {
                                     hashes[item.id] = item.vector_hash;
                                   }));
  for (size_t i = 0; i < rows.size(); ++i) {
    for (size_t e = 0; e < rows[i].ends().size(); ++e) {
      store::End& end = rows[i].all_ends[e];
      if (end.id.empty()) continue;
      const std::optional<int64_t> hash = hashes[end.id];
      if (!hash) {
        return NoSuchItem(head, end.id,
                          {"judgements", i, MemberOf(rows[i], e)});
      }
      end.vector_hash = *hash;
    }
  }
  return absl::OkStatus();
}

void DescribeJudgement(const store::JudgementRow& row,
                       const store::QueryVectors& vectors,
                       v1::Judgement& judgement) {
  judgement.set_id(absl::StrFormat("%016x", row.id()));
  judgement.set_source(static_cast<v1::Judgement::Source>(row.source));
  judgement.set_model_version(row.model);
  judgement.set_judge(row.judge);
  if (row.time != 0) judgement.set_time(FormatTime(row.time));
  judgement.set_is_void(row.void_ends != 0);
  std::array<v1::Point*, 3> points = {};
  if (row.verdict == store::Verdict::kTriplet) {
    v1::Triplet& triplet = *judgement.mutable_triplet();
    points = {triplet.mutable_anchor(), triplet.mutable_nearer(),
              triplet.mutable_farther()};
  } else {
    v1::Pair& pair = *judgement.mutable_pair();
    pair.set_similar(row.verdict == store::Verdict::kSimilar);
    points = {pair.mutable_a(), pair.mutable_b()};
  }
  for (size_t e = 0; const store::End& end : row.ends()) {
    v1::Point& point = *points[e++];
    if (end.id.empty()) {
      const store::QueryVector& query = vectors.at(end.vector_hash);
      CopyVector(query.vector, *point.mutable_vector()->mutable_values());
      point.set_text(query.text);
    } else {
      point.set_id(end.id);
    }
  }
}

}  // namespace nearbound
