#include <algorithm>
#include <cmath>

#include "absl/container/flat_hash_map.h"
#include "nearbound/v1/search.pb.h"
#include "server/calls/method.h"
#include "server/calls/neighborhoods.h"
#include "server/calls/points.h"
#include "server/store/records.h"

namespace nearbound {
namespace {

constexpr int kMaxK = 10'000;
constexpr size_t kMaxQueries = 1'000'000;
constexpr size_t kMaxComparisons = 100'000;

// Upper bounds on the encoded size of each part of a reply, less its contents.
constexpr size_t kReplyBytes = 64;
constexpr size_t kResultBytes = 12;
constexpr size_t kNeighborBytes = 21;

// The most that may be searched on a thread that others are waiting for.
constexpr int kQuickK = 100;
constexpr size_t kQuickScanValues = 4 << 20;

// Refuses a reply as soon as it is known to be more than the client accepts.
class ReplyBudget {
 public:
  explicit ReplyBudget(uint32_t requested)
      : limit_(requested == 0 ? 4 << 20
                              : std::min<size_t>(requested, kMaxRequestBytes)) {
  }

  bool Allows(size_t bytes) const { return used_ + bytes <= limit_; }

  absl::Status Spend(size_t bytes) {
    used_ += bytes;
    if (used_ <= limit_) return absl::OkStatus();
    return Error(absl::StatusCode::kOutOfRange,
                 "the reply would pass the limit of %d bytes. Send fewer "
                 "queries, lower k, leave out vectors, or raise "
                 "max_reply_bytes (at most 64 MiB) and the client's own limit.",
                 limit_);
  }

 private:
  const size_t limit_;
  size_t used_ = kReplyBytes;
};

absl::StatusOr<SearchOptions> ParseOptions(const v1::SearchRequest& request) {
  SearchOptions options;
  if (request.has_k()) {
    if (request.k() < 1 || request.k() > kMaxK) {
      return InvalidArgument("k is %d, but must be from 1 to %d", request.k(),
                             kMaxK);
    }
    options.k = request.k();
  }
  if (request.has_recall()) {
    if (!(request.recall() > 0 && request.recall() <= 1)) {
      return InvalidArgument("recall is %g, but must be above 0 and at most 1",
                             request.recall());
    }
    options.recall = request.recall();
  }
  if (request.has_max_distance()) {
    if (!(request.max_distance() >= 0)) {
      return InvalidArgument("max_distance is %g, but must be 0 or more",
                             request.max_distance());
    }
    if (!request.has_model_version() && !request.has_preview_model_version()) {
      return InvalidArgument(
          "max_distance needs the model_version that it was chosen for, as "
          "training changes the scale of distances. Set that, or use "
          "min_probability.");
    }
    options.max_distance = request.max_distance();
  }
  if (!(request.min_probability() >= 0 && request.min_probability() <= 1)) {
    return InvalidArgument("min_probability is %g, but must be from 0 to 1",
                           request.min_probability());
  }
  options.exact = request.exact() || request.has_preview_model_version();
  ASSIGN_OR_RETURN(options.filter, Filter::Parse(request.filter()));
  return options;
}

template <typename Scored>
void SetScore(const Model& model, float distance,
              const Neighborhood& neighborhood, Scored& scored) {
  scored.set_distance(distance);
  if (!model.calibration().empty()) {
    scored.set_match_probability(
        model.calibration().Probability(distance, neighborhood));
  }
}

// Gives each neighbour its metadata and vector, as far as they were asked for.
absl::Status AddDetails(Context& context, Collection& collection,
                        const v1::SearchRequest& request, ReplyBudget& budget,
                        v1::SearchResponse& reply) {
  const auto add = [&](const store::ItemRow& row,
                       v1::Neighbor& neighbor) -> absl::Status {
    CopyVector(row.vector, *neighbor.mutable_vector());
    if (!request.include_metadata() || row.metadata.empty()) {
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(budget.Spend(row.metadata.size()));
    RETURN_IF_ERROR(context.arena.ReserveStrings(row.metadata.size()));
    v1::Item holder;
    RETURN_IF_ERROR(Decode(row.metadata, holder));
    *neighbor.mutable_metadata() = holder.metadata();
    return absl::OkStatus();
  };

  MetadataCache& cache = collection.live.metadata_cache();
  std::vector<std::string_view> ids;
  absl::flat_hash_map<std::string_view, std::vector<v1::Neighbor*>> waiting;
  for (v1::SearchResult& result : *reply.mutable_results()) {
    for (v1::Neighbor& neighbor : *result.mutable_neighbors()) {
      if (const auto cached = request.include_vectors()
                                  ? std::nullopt
                                  : cache.Find(neighbor.id())) {
        RETURN_IF_ERROR(add({.metadata = *cached}, neighbor));
        continue;
      }
      std::vector<v1::Neighbor*>& others = waiting[neighbor.id()];
      if (others.empty()) ids.push_back(neighbor.id());
      others.push_back(&neighbor);
    }
  }

  const uint64_t epoch = cache.epoch();
  absl::Status read = store::VisitItems(
      context.runtime.store, collection.schema().uid, ids,
      request.include_vectors() ? store::Vectors::kInclude
                                : store::Vectors::kOmit,
      context.workers, [&](size_t, const store::ItemRow& row) -> absl::Status {
        cache.Insert(row.id, row.metadata, epoch);
        for (v1::Neighbor* neighbor : waiting[row.id]) {
          RETURN_IF_ERROR(add(row, *neighbor));
        }
        return absl::OkStatus();
      });
  if (!absl::IsUnavailable(read)) return read;
  reply.set_details_missing(true);
  return absl::OkStatus();
}

absl::Status Search(Context& context, const v1::SearchRequest& request,
                    v1::SearchResponse& reply) {
  RETURN_IF_ERROR(CheckCount("queries", request.queries_size(), kMaxQueries));
  ASSIGN_OR_RETURN(const SearchOptions options, ParseOptions(request));
  ASSIGN_OR_RETURN(const Pinned pinned, Pin(context, request));
  const store::Schema& schema = pinned.collection->schema();
  int64_t version = pinned.view->model_version;
  if (request.has_model_version() && request.model_version() != version) {
    return FailedPrecondition(
        "the request is for model %d, but collection \"%s\" now serves model "
        "%d. Choose max_distance again for that one, or use min_probability.",
        request.model_version(), schema.name, version);
  }
  const Snapshot* snapshot = pinned.view->snapshot.get();
  std::shared_ptr<const Snapshot> preview;
  if (request.has_preview_model_version()) {
    version = request.preview_model_version();
    ASSIGN_OR_RETURN(preview,
                     pinned.collection->preview.Pin(version, context.workers));
    snapshot = preview.get();
  }
  const Model& model = snapshot->model();
  if (request.has_min_probability() && model.calibration().empty()) {
    return FailedPrecondition(
        "model %d of collection \"%s\" is not calibrated, so min_probability "
        "cannot be used. Train on judged search results, or use max_distance.",
        version, schema.name);
  }

  EmbeddedPoints points(schema, *snapshot);
  for (size_t i = 0; i < request.queries_size(); ++i) {
    RETURN_IF_ERROR(points.Add(request.queries(i), {"queries", i}));
  }
  ReplyBudget budget(request.max_reply_bytes());
  const auto size_with = [&](size_t matches) {
    const size_t vector_bytes =
        request.include_vectors() ? schema.dimension * sizeof(float) : 0;
    return request.queries_size() *
           (kResultBytes +
            std::min(options.k, matches) * (kNeighborBytes + vector_bytes));
  };
  size_t matches = snapshot->stats().items;
  if (!budget.Allows(2 * size_with(matches))) {
    ASSIGN_OR_RETURN(matches, snapshot->Count(options.filter));
  }
  RETURN_IF_ERROR(budget.Spend(size_with(matches)));

  ASSIGN_OR_RETURN(
      const auto scratch,
      ReserveScratch(
          context,
          request.queries_size() *
              (sizeof(Neighborhood) +
               std::min(std::max(options.k, Neighborhood::kSize), matches) *
                   sizeof(Neighbor))));
  ASSIGN_OR_RETURN(const auto queries, points.Embed(context));
  ASSIGN_OR_RETURN(
      const SurroundedResults found,
      SearchWithNeighborhoods(*snapshot, queries, options, context.workers));
  reply.mutable_results()->Reserve(queries.size());
  for (size_t i = 0; i < queries.size(); ++i) {
    v1::SearchResult& result = *reply.add_results();
    result.set_model_version(version);
    result.mutable_neighbors()->Reserve(found.neighbors[i].size());
    for (const auto& [id, distance] : found.neighbors[i]) {
      v1::Neighbor& neighbor = *result.add_neighbors();
      SetScore(model, distance, found.neighborhoods[i], neighbor);
      if (neighbor.match_probability() < request.min_probability()) {
        result.mutable_neighbors()->RemoveLast();
        break;
      }
      RETURN_IF_ERROR(budget.Spend(id.size()));
      neighbor.set_id(id.data(), id.size());
    }
  }
  reply.set_model_token(pinned.view->model_token);
  if (!request.include_metadata() && !request.include_vectors()) {
    return absl::OkStatus();
  }
  return AddDetails(context, *pinned.collection, request, budget, reply);
}

bool SearchIsQuick(const Catalog& catalog, const Message& message) {
  const auto& request = static_cast<const v1::SearchRequest&>(message);
  if (request.queries_size() != 1 || request.k() > kQuickK ||
      request.include_metadata() || request.include_vectors() ||
      request.has_preview_model_version()) {
    return false;
  }
  const absl::StatusOr<Tokens> tokens = TokensOf(request);
  const auto pinned = tokens.ok()
                          ? catalog.TryPin(request.collection(), *tokens)
                          : std::nullopt;
  if (!pinned) return false;
  const Snapshot& snapshot = *pinned->view->snapshot;
  const IndexStats stats = snapshot.stats();
  const bool may_scan_all = request.exact() || !request.filter().empty() ||
                            request.recall() > SearchOptions().recall;
  return (may_scan_all ? stats.items : stats.scanned_rows) *
             snapshot.model().output_dimension() <=
         kQuickScanValues;
}

absl::Status Compare(Context& context, const v1::CompareRequest& request,
                     v1::CompareResponse& reply) {
  RETURN_IF_ERROR(CheckCount("pairs", request.pairs_size(), kMaxComparisons));
  ASSIGN_OR_RETURN(const Pinned pinned, Pin(context, request));
  const View& view = *pinned.view;
  EmbeddedPoints points(view.head, *view.snapshot);
  RETURN_IF_ERROR(points.AddPairs(request.pairs()));
  ASSIGN_OR_RETURN(const auto ends, points.Embed(context));
  const Model& model = view.snapshot->model();
  std::vector<Query> queries;
  for (size_t i = 0; i < ends.size(); i += 2) queries.push_back(ends[i]);
  ASSIGN_OR_RETURN(const std::vector<Neighborhood> neighborhoods,
                   FindNeighborhoods(*view.snapshot, queries, context.workers));
  for (size_t i = 0; i < queries.size(); ++i) {
    SetScore(model,
             model.distance()(queries[i].embedded, ends[2 * i + 1].embedded),
             neighborhoods[i], *reply.add_comparisons());
  }
  reply.set_model_version(view.model_version);
  reply.set_model_token(view.model_token);
  return absl::OkStatus();
}

absl::Status Embed(Context& context, const v1::EmbedRequest& request,
                   v1::EmbedResponse& reply) {
  RETURN_IF_ERROR(CheckCount("points", request.points_size(), kMaxQueries));
  ASSIGN_OR_RETURN(const Pinned pinned, Pin(context, request));
  const View& view = *pinned.view;
  const size_t h = view.snapshot->model().output_dimension();
  RETURN_IF_ERROR(
      ReplyBudget(request.max_reply_bytes())
          .Spend(request.points_size() * (kResultBytes + h * sizeof(float))));
  EmbeddedPoints points(view.head, *view.snapshot);
  for (size_t i = 0; i < request.points_size(); ++i) {
    RETURN_IF_ERROR(points.Add(request.points(i), {"points", i}));
  }
  ASSIGN_OR_RETURN(const auto embedded, points.Embed(context));
  for (const Query& point : embedded) {
    CopyVector(VectorBytes(point.embedded),
               *reply.add_embeddings()->mutable_values());
  }
  reply.set_model_version(view.model_version);
  reply.set_model_token(view.model_token);
  return absl::OkStatus();
}

}  // namespace

std::vector<Method> QueryMethods() {
  Method search("Search", Role::kRead, Lane::kMemory, Search);
  search.is_quick = SearchIsQuick;
  return {search,
          {"Compare", Role::kRead, Lane::kMemory, Compare},
          {"Embed", Role::kRead, Lane::kMemory, Embed}};
}

}  // namespace nearbound
