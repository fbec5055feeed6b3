#include "server/duplicates/candidates.h"

#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"
#include "server/jobs/votes.h"
#include "server/store/items.h"
#include "server/store/judgements.h"
#include "server/store/records.h"

namespace nearbound::duplicates {
namespace {

constexpr size_t kIdsPerPage = 4096;

}  // namespace

absl::Status Reserve(MemoryBudget::Reservation& memory, size_t bytes) {
  return memory.Grow(bytes, MemoryBudget::Purpose::kBackground,
                     "finding duplicates");
}

absl::StatusOr<Candidates> Candidates::Load(store::Store& store,
                                            const View& view,
                                            const std::string& across,
                                            MemoryBudget::Reservation& memory,
                                            const Workers& workers) {
  Candidates all;
  const size_t most = view.snapshot->stats().items;
  RETURN_IF_ERROR(
      Reserve(memory, most * (sizeof(std::string) + sizeof(uint32_t))));
  all.ids_.reserve(most);
  all.sources_.reserve(across.empty() ? 0 : most);

  absl::flat_hash_map<std::string, uint32_t> sources;
  const auto add = [&](std::string_view id) {
    all.ids_.emplace_back(id);
    return Reserve(memory, id.size());
  };
  const auto add_with_source = [&](size_t,
                                   const store::ItemRow& row) -> absl::Status {
    ASSIGN_OR_RETURN(const auto value, DecodeLabel(row.metadata, across));
    if (!value) return absl::OkStatus();
    const auto [source, added] = sources.try_emplace(*value, sources.size());
    if (added)
      RETURN_IF_ERROR(Reserve(memory, 3 * sizeof(*source) + value->size()));
    all.sources_.push_back(source->second);
    return add(row.id);
  };

  for (std::string after;;) {
    RETURN_IF_ERROR(workers.Check());
    ASSIGN_OR_RETURN(const std::vector<std::string> page,
                     view.snapshot->List({}, after, kIdsPerPage));
    if (page.empty()) return all;
    after = page.back();
    if (across.empty()) {
      for (const std::string& id : page) RETURN_IF_ERROR(add(id));
    } else {
      const std::vector<std::string_view> ids(page.begin(), page.end());
      RETURN_IF_ERROR(store::VisitItems(store, view.head.uid, ids,
                                        store::Vectors::kOmit, workers,
                                        add_with_source));
    }
  }
}

std::optional<uint32_t> Candidates::Find(std::string_view id) const {
  const auto found = std::lower_bound(ids_.begin(), ids_.end(), id);
  if (found == ids_.end() || *found != id) return std::nullopt;
  return found - ids_.begin();
}

absl::StatusOr<std::vector<Constraint>> Candidates::LoadConstraints(
    store::Store& store, int64_t uid, MemoryBudget::Reservation& memory,
    const Workers& workers) const {
  const size_t held = memory.bytes();
  std::vector<store::JudgementRow> pairs;
  absl::Status status;
  const auto keep = [&](store::JudgementRow row) {
    const auto& [a, b, unused] = row.all_ends;
    status = workers.Check();
    if (status.ok() && row.verdict != store::Verdict::kTriplet &&
        !a.id.empty() && !b.id.empty()) {
      // The vector's spare room, and the copies that counting votes makes.
      status = Reserve(
          memory,
          4 * sizeof(row) + 2 * (a.id.size() + b.id.size() + row.judge.size()));
      pairs.push_back(std::move(row));
    }
    return status.ok();
  };
  RETURN_IF_ERROR(store.Read([&](store::Connection& db) {
    return store::VisitJudgements(db, uid, keep);
  }));
  RETURN_IF_ERROR(status);
  std::ranges::reverse(pairs);
  CountVotes(pairs);

  std::vector<Constraint> constraints;
  constraints.reserve(pairs.size());
  for (const store::JudgementRow& pair : pairs) {
    const std::optional<uint32_t> a = Find(pair.all_ends[0].id);
    const std::optional<uint32_t> b = Find(pair.all_ends[1].id);
    const bool similar = pair.verdict == store::Verdict::kSimilar;
    if (a && b && (!similar || MayPair(*a, *b)))
      constraints.push_back({*a, *b, similar});
  }
  memory.Resize(held + constraints.capacity() * sizeof(Constraint));
  return constraints;
}

}  // namespace nearbound::duplicates
