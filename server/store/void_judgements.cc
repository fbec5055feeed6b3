#include "server/store/void_judgements.h"

#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"
#include "server/store/judgements.h"
#include "server/store/records.h"

namespace nearbound::store {
namespace {

// Of the vector's length. It covers rounding to 16-bit floats of either kind.
constexpr double kSlightChange = 0.01;
// As a share of a typical value. It lets rounding to bytes pass.
constexpr double kSlightNoise = 0.1;
constexpr size_t kItemsPerStep = 256;

bool DiffersSlightly(std::string_view before, std::string_view after,
                     BaseMetric metric) {
  std::vector<float> a;
  std::vector<float> b;
  AppendVector(before, a);
  AppendVector(after, b);
  double aa = 0;
  double ab = 0;
  double bb = 0;
  for (size_t i = 0; i < std::min(a.size(), b.size()); ++i) {
    aa += double{a[i]} * a[i];
    ab += double{a[i]} * b[i];
    bb += double{b[i]} * b[i];
  }
  const double scale = metric == BaseMetric::kCosine ? std::sqrt(aa / bb) : 1;
  if (aa - 2 * scale * ab + scale * scale * bb >
      kSlightChange * kSlightChange * aa)
    return false;
  // One large value, such as a year, must not hide a change of the others.
  std::vector<float> sizes(a.size());
  std::ranges::transform(a, sizes.begin(), [](float x) { return std::abs(x); });
  const auto median = sizes.begin() + (sizes.size() - 1) / 2;
  std::ranges::nth_element(sizes, median);
  return std::ranges::equal(a, b, [&](float was, float is) {
    return std::abs(scale * is - was) <=
           kSlightChange * std::abs(was) + kSlightNoise * *median;
  });
}

struct Change {
  const ItemRow* row;
  int64_t hash;
  bool slight = false;
};
using Changes = absl::flat_hash_map<std::string_view, Change>;

// Returns whether that changed the judgement.
bool Follow(const Changes& changes, JudgementRow& judgement) {
  const int64_t void_before = judgement.void_ends;
  bool moved = false;
  for (size_t e = 0; e < judgement.ends().size(); ++e) {
    End& end = judgement.all_ends[e];
    const auto found = changes.find(end.id);
    if (found == changes.end()) continue;
    const Change& change = found->second;
    const int64_t bit = int64_t{1} << e;
    if (change.slight && (void_before & bit) == 0)
      moved |= std::exchange(end.vector_hash, change.hash) != change.hash;
    judgement.void_ends &= ~bit;
    if (change.row->deleted() || end.vector_hash != change.hash)
      judgement.void_ends |= bit;
  }
  return moved || judgement.void_ends != void_before;
}

absl::Status Step(Connection& db, Head& head, std::span<const ItemRow> rows) {
  std::vector<End> points;
  Changes changes;
  for (const ItemRow& row : rows) {
    points.push_back({std::string(row.id)});
    changes[row.id] = {&row, HashVector(row.vector)};
  }
  ASSIGN_OR_RETURN(std::vector<JudgementRow> judgements,
                   JudgementsNaming(db, head.uid, points));
  std::vector<std::string_view> moved;
  for (const JudgementRow& judgement : judgements) {
    for (const End& end : judgement.ends()) {
      const auto found = changes.find(end.id);
      if (found != changes.end() && !found->second.row->deleted() &&
          found->second.hash != end.vector_hash)
        moved.push_back(found->first);
    }
  }
  std::ranges::sort(moved);
  moved.erase(std::unique(moved.begin(), moved.end()), moved.end());
  absl::Status read = ReadItems(
      db, head.uid, moved, Vectors::kInclude, [&](size_t, const ItemRow& old) {
        Change& change = changes.at(old.id);
        change.slight =
            DiffersSlightly(old.vector, change.row->vector, head.metric);
      });
  // Writing a damaged item again is its cure.
  if (!absl::IsDataLoss(read)) RETURN_IF_ERROR(read);

  std::vector<JudgementRow> changed;
  for (JudgementRow& judgement : judgements) {
    const bool was_void = judgement.void_ends != 0;
    if (!Follow(changes, judgement)) continue;
    head.void_judgements += int{judgement.void_ends != 0} - int{was_void};
    changed.push_back(std::move(judgement));
  }
  return db
      .ChangeMany(
          "UPDATE judgements SET a_hash = $3, b_hash = $4, c_hash = $5, "
          "void_ends = $6 WHERE uid = $1 AND id = $2",
          changed.size(),
          [&](size_t i, auto& bound) {
            bound = {head.uid, changed[i].id()};
            for (const End& end : changed[i].all_ends)
              bound.emplace_back(end.vector_hash);
            bound.emplace_back(changed[i].void_ends);
          })
      .status();
}

}  // namespace

absl::Status FollowItemChanges(Connection& db, Head& head,
                               std::span<const ItemRow> rows) {
  while (head.judgements > 0 && !rows.empty()) {
    const size_t count = std::min(kItemsPerStep, rows.size());
    RETURN_IF_ERROR(Step(db, head, rows.first(count)));
    rows = rows.subspan(count);
  }
  return absl::OkStatus();
}

#define VOID_BIT(end, bit)                                               \
  "CASE WHEN length(" end                                                \
  "_id) > 0 AND coalesce((SELECT 0 FROM items WHERE items.uid = $1 AND " \
  "items.id = " end "_id AND deleted = 0 AND vector_hash = " end         \
  "_hash), 1) = 1 THEN " bit " ELSE 0 END"
#define VOID_ENDS \
  VOID_BIT("a", "1") " + " VOID_BIT("b", "2") " + " VOID_BIT("c", "4")

absl::Status MarkVoidJudgements(Connection& db, Head& head) {
  ASSIGN_OR_RETURN(head.void_judgements,
                   db.Change("UPDATE judgements SET void_ends = " VOID_ENDS
                             " WHERE uid = $1 AND " VOID_ENDS " > 0",
                             {head.uid}));
  return db.Execute(
      "UPDATE collections SET void_judgements = $2 WHERE uid = $1",
      {head.uid, head.void_judgements});
}

}  // namespace nearbound::store
