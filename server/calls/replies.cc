#include "server/calls/replies.h"

#include "absl/container/flat_hash_map.h"

namespace nearbound {

ReplyBudget::ReplyBudget(uint32_t requested)
    : limit_(requested == 0 ? 4 << 20
                            : std::min<size_t>(requested, kMaxRequestBytes)) {}

absl::Status ReplyBudget::Spend(size_t bytes) {
  used_ += bytes;
  if (used_ <= limit_) return absl::OkStatus();
  return Error(absl::StatusCode::kOutOfRange,
               "the reply would pass the limit of %d bytes. Send fewer "
               "queries, lower k, leave out vectors, or raise "
               "max_reply_bytes (at most 64 MiB) and the client's own limit.",
               limit_);
}

absl::Status VisitDetails(
    Context& context, Collection& collection,
    std::span<const std::string_view> ids, store::Vectors vectors,
    absl::FunctionRef<absl::Status(size_t, const store::ItemRow&)> visit) {
  RecentCache& cache = collection.live.metadata_cache();
  std::vector<std::string_view> unknown;
  absl::flat_hash_map<std::string_view, std::vector<size_t>> waiting;
  for (size_t i = 0; i < ids.size(); ++i) {
    if (const auto cached = vectors == store::Vectors::kInclude
                                ? std::nullopt
                                : cache.Find(ids[i])) {
      RETURN_IF_ERROR(visit(i, {.metadata = *cached}));
      continue;
    }
    std::vector<size_t>& places = waiting[ids[i]];
    if (places.empty()) unknown.push_back(ids[i]);
    places.push_back(i);
  }
  const uint64_t epoch = cache.epoch();
  return store::VisitItems(
      context.runtime.store, collection.schema().uid, unknown, vectors,
      context.workers, [&](size_t, const store::ItemRow& row) -> absl::Status {
        cache.Insert(row.id, row.metadata, epoch);
        for (const size_t i : waiting[row.id]) RETURN_IF_ERROR(visit(i, row));
        return absl::OkStatus();
      });
}

}  // namespace nearbound
