#include <algorithm>
#include <cmath>

#include "nearbound/v1/search.pb.h"
#include "server/calls/method.h"
#include "server/calls/neighborhoods.h"
#include "server/calls/points.h"
#include "server/calls/replies.h"
#include "server/trials/questions.h"

namespace nearbound {
namespace {

constexpr int kMaxK = 10'000;
constexpr int kMaxGroupSize = 100;
constexpr size_t kMaxExcluded = 10'000;
constexpr size_t kMaxExamples = 100;
constexpr size_t kMaxInterleaved = 100;

// An upper bound on a neighbour's encoded size, less its contents.
constexpr size_t kNeighborBytes = 24;
constexpr size_t kScoreBytes = 5;
// The same in memory, for a group's key.
constexpr size_t kGroupKeyBytes = 96;

// The most that may be searched on a thread that others are waiting for.
constexpr int kQuickK = 100;
constexpr size_t kQuickTextBytes = 1024;
constexpr size_t kQuickKeywordWork = 200'000'000;  // Bytes × items.
constexpr size_t kQuickScanValues = 4 << 20;
constexpr size_t kQuickFilterWork = 1 << 20;  // Its bytes times the items.

size_t ExampleCount(const v1::SearchRequest& request) {
  return request.like_size() + request.unlike_size();
}

bool ByKeywordsAlone(const v1::SearchRequest& request) {
  return request.mode() == v1::SearchRequest::KEYWORDS;
}
bool MixesKeywords(const v1::SearchRequest& request) {
  return request.mode() != v1::SearchRequest::VECTORS;
}

absl::Status CheckMode(const v1::SearchRequest& request) {
  if (!v1::SearchRequest::Mode_IsValid(request.mode())) {
    return InvalidArgument("mode is %d; choose HYBRID, VECTORS or KEYWORDS",
                           request.mode());
  }
  if (ByKeywordsAlone(request) &&
      (ExampleCount(request) > 0 || request.has_max_distance() ||
       request.has_min_probability())) {
    return InvalidArgument(
        "a search by keywords alone has no distances, so it takes no like, "
        "unlike, max_distance or min_probability");
  }
  return absl::OkStatus();
}

absl::Status CheckCounts(const v1::SearchRequest& request) {
  if (request.like().empty() || !request.queries().empty())
    RETURN_IF_ERROR(CheckCount("queries", request.queries_size(), kMaxQueries));
  for (const auto& [name, count, most] :
       {std::tuple<const char*, size_t, size_t>(
            "ids in exclude", request.exclude_size(), kMaxExcluded),
        {"examples in like", request.like_size(), kMaxExamples},
        {"examples in unlike", request.unlike_size(), kMaxExamples},
        {"results to skip by offset", request.offset(), kMaxK}}) {
    if (count <= most) continue;
    return InvalidArgument("the request has %d %s, but the limit is %d", count,
                           name, most);
  }
  return absl::OkStatus();
}

absl::Status ParseGrouping(const v1::SearchRequest& request, const View& view,
                           SearchOptions& options) {
  if (request.group_by().empty()) {
    return request.has_group_size()
               ? InvalidArgument("group_size needs group_by")
               : absl::OkStatus();
  }
  RETURN_IF_ERROR(CheckSingleValued(view, request.group_by(), "group_by"));
  options.group_by = request.group_by();
  if (!request.has_group_size()) return absl::OkStatus();
  ASSIGN_OR_RETURN(
      options.group_size,
      CheckRange("group_size", request.group_size(), kMaxGroupSize));
  if (options.k * options.group_size <= kMaxK) return absl::OkStatus();
  return InvalidArgument("k times group_size is %d, but the limit is %d",
                         options.k * options.group_size, kMaxK);
}

absl::Status CheckCutOffs(const v1::SearchRequest& request, const View& view) {
  if (request.has_max_distance()) {
    if (std::isnan(request.max_distance()) ||
        (request.max_distance() < 0 && view.head.metric != BaseMetric::kDot)) {
      return InvalidArgument("max_distance is %g, but must be 0 or more",
                             request.max_distance());
    }
    if (!request.has_model_version() && !request.has_preview_model_version()) {
      return InvalidArgument(
          "max_distance needs the model_version that it was chosen for, as "
          "training changes the scale of distances. Set that, or use "
          "min_probability.");
    }
  }
  if (!(request.min_probability() >= 0 && request.min_probability() <= 1)) {
    return InvalidArgument("min_probability is %g, but must be from 0 to 1",
                           request.min_probability());
  }
  if (request.has_min_probability() && ExampleCount(request) > 0) {
    return InvalidArgument(
        "min_probability cannot be used with like or unlike, as probabilities "
        "are for one query. Use max_distance.");
  }
  return absl::OkStatus();
}

absl::StatusOr<SearchOptions> ParseOptions(const v1::SearchRequest& request,
                                           const View& view) {
  SearchOptions options;
  if (request.has_k()) {
    ASSIGN_OR_RETURN(options.k, CheckRange("k", request.k(), kMaxK));
  }
  if (request.has_recall()) {
    if (!(request.recall() > 0 && request.recall() <= 1)) {
      return InvalidArgument("recall is %g, but must be above 0 and at most 1",
                             request.recall());
    }
    options.recall = request.recall();
  }
  RETURN_IF_ERROR(CheckCutOffs(request, view));
  if (request.has_max_distance()) options.max_distance = request.max_distance();
  options.exact = request.exact() || request.has_preview_model_version();
  ASSIGN_OR_RETURN(options.filter, ParseFilter(view, request.filter()));
  RETURN_IF_ERROR(ParseGrouping(request, view, options));
  return options;
}

// Those that the request names, and the examples that are items.
std::vector<std::string_view> ExcludedIds(const v1::SearchRequest& request) {
  std::vector<std::string_view> ids(request.exclude().begin(),
                                    request.exclude().end());
  for (const auto* examples : {&request.like(), &request.unlike()}) {
    for (const v1::Point& example : *examples) {
      if (example.has_id()) ids.push_back(example.id());
    }
  }
  return ids;
}

size_t NeighborBytes(const v1::SearchRequest& request, const Model& model) {
  return kNeighborBytes + (request.include_vectors()
                               ? model.input_dimension() * sizeof(float)
                               : 0);
}

// Spends what each group's first neighbour takes without its id and metadata,
// and reserves the memory for the search.
absl::StatusOr<MemoryBudget::Reservation> ReserveResults(
    Context& context, const v1::SearchRequest& request,
    const Snapshot& snapshot, const SearchOptions& options,
    ReplyBudget& budget) {
  const size_t queries = std::max(request.queries_size(), 1);
  const size_t returned = options.k - request.offset();
  const auto size_with = [&](size_t matches) {
    return queries *
           (kResultBytes + std::min(returned, matches) *
                               NeighborBytes(request, snapshot.model()));
  };
  size_t matches = snapshot.stats().items;
  if (!budget.Allows(2 * size_with(matches))) {
    ASSIGN_OR_RETURN(matches, snapshot.Count(options.filter));
  }
  RETURN_IF_ERROR(budget.Spend(size_with(matches)));
  // Keywords bring twice as many candidates again.
  const bool has_text = std::ranges::any_of(
      request.queries(),
      [](const v1::Point& point) { return !point.text().empty(); });
  const size_t found =
      (has_text ? 3 : 1) *
      std::min(std::max(options.k * options.group_size, Neighborhood::kSize),
               matches);
  return ReserveScratch(
      context,
      queries * (sizeof(Neighborhood) +
                 found * (sizeof(Neighbor) +
                          (options.group_by.empty() ? 0 : kGroupKeyBytes))));
}

// `neighborhood` is null if the neighbours get no probability.
absl::Status AddNeighbors(const v1::SearchRequest& request, const Model& model,
                          const Query& query, std::span<const Neighbor> found,
                          const Neighborhood* neighborhood, ReplyBudget& budget,
                          v1::SearchResult& result) {
  result.mutable_neighbors()->Reserve(
      found.size() - std::min<size_t>(found.size(), request.offset()));
  int64_t place = -1 - int64_t{request.offset()};
  for (size_t i = 0; i < found.size(); ++i) {
    const auto& [id, distance, score, match, group] = found[i];
    const bool leads = i == 0 || group.empty() || group != found[i - 1].group;
    place += leads;
    if (place < 0) continue;
    v1::Neighbor& neighbor = *result.add_neighbors();
    if (!query.embedded.empty()) neighbor.set_distance(distance);
    if (!query.text.empty()) neighbor.set_score(score + 0.0F);  // Never -0.
    if (neighborhood != nullptr)
      SetScore(model, distance, *neighborhood, neighbor);
    if (neighbor.match_probability() < request.min_probability()) {
      result.mutable_neighbors()->RemoveLast();
      continue;
    }
    RETURN_IF_ERROR(budget.Spend(id.size() +
                                 (query.text.empty() ? 0 : kScoreBytes) +
                                 (leads ? 0 : NeighborBytes(request, model))));
    neighbor.set_id(id);
    if (!request.group_by().empty()) neighbor.set_group(place);
  }
  return absl::OkStatus();
}

// Returns a token for each query, or none if it has left `found` as it was.
absl::StatusOr<std::vector<std::string>> MaybeInterleave(
    Context& context, const v1::SearchRequest& request, const Pinned& pinned,
    std::span<const Query> queries, const SearchOptions& options,
    std::span<std::vector<Neighbor>> found) {
  std::vector<std::string> none;
  if (!request.interleave() || ByKeywordsAlone(request) ||
      options.k > kMaxInterleaved || request.offset() > 0 ||
      !request.group_by().empty() || ExampleCount(request) > 0 ||
      request.has_max_distance() || request.has_min_probability() ||
      request.has_preview_model_version()) {
    return none;
  }
  const View& view = *pinned.view;
  const auto candidate = pinned.collection->challenger.Pin(view);
  // An index that is behind cannot tell what a filter matches now.
  if (!candidate ||
      (!options.filter.matches_all() &&
       candidate->head.last_item_write != view.head.last_item_write)) {
    return none;
  }
  EmbeddedPoints points(view.head, *candidate->snapshot,
                        MixesKeywords(request));
  if (!points.AddAll(request.queries(), "queries").ok()) return none;
  ASSIGN_OR_RETURN(const auto scratch,
                   ReserveScratch(context, queries.size() * options.k * 2 *
                                               sizeof(Neighbor)));
  ASSIGN_OR_RETURN(const auto candidate_queries, points.Embed(context));
  return InterleaveResults(view, queries, *candidate->snapshot,
                           candidate_queries, options, context.workers, found);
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

  std::vector<std::string_view> ids;
  std::vector<v1::Neighbor*> neighbors;
  for (v1::SearchResult& result : *reply.mutable_results()) {
    for (v1::Neighbor& neighbor : *result.mutable_neighbors()) {
      ids.push_back(neighbor.id());
      neighbors.push_back(&neighbor);
    }
  }
  absl::Status read =
      VisitDetails(context, collection, ids,
                   request.include_vectors() ? store::Vectors::kInclude
                                             : store::Vectors::kOmit,
                   [&](size_t i, const store::ItemRow& row) {
                     return add(row, *neighbors[i]);
                   });
  if (!absl::IsUnavailable(read)) return read;
  reply.set_details_missing(true);
  return absl::OkStatus();
}

absl::Status Search(Context& context, const v1::SearchRequest& request,
                    v1::SearchResponse& reply) {
  RETURN_IF_ERROR(CheckCounts(request));
  RETURN_IF_ERROR(CheckMode(request));
  ASSIGN_OR_RETURN(const Pinned pinned, Pin(context, request));
  ASSIGN_OR_RETURN(SearchOptions options, ParseOptions(request, *pinned.view));
  const std::vector<std::string_view> excluded = ExcludedIds(request);
  options.excluded = excluded;
  // A miss among the skipped results moves the page by one, so it counts as a
  // miss on the page.
  if (request.offset() > 0) {
    options.recall =
        1 - (1 - options.recall) * options.k / (options.k + request.offset());
    options.k += request.offset();
  }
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

  EmbeddedPoints points(schema, *snapshot, MixesKeywords(request));
  RETURN_IF_ERROR(ByKeywordsAlone(request)
                      ? points.AddKeywords(request.queries())
                      : points.AddAll(request.queries(), "queries"));
  RETURN_IF_ERROR(points.AddAll(request.like(), "like"));
  RETURN_IF_ERROR(points.AddAll(request.unlike(), "unlike"));
  ReplyBudget budget(request.max_reply_bytes());
  ASSIGN_OR_RETURN(
      const auto scratch,
      ReserveResults(context, request, *snapshot, options, budget));
  ASSIGN_OR_RETURN(auto queries, points.Embed(context));
  SurroundedResults found;
  if (ExampleCount(request) == 0 && !ByKeywordsAlone(request)) {
    ASSIGN_OR_RETURN(found, SearchWithNeighborhoods(*snapshot, queries, options,
                                                    context.workers));
  } else {
    if (ExampleCount(request) > 0) {
      ASSIGN_OR_RETURN(queries,
                       points.CombineWithExamples(request.like_size(),
                                                  request.unlike_size()));
    }
    ASSIGN_OR_RETURN(found.neighbors,
                     snapshot->Search(queries, options, context.workers));
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> tokens,
                   MaybeInterleave(context, request, pinned, queries, options,
                                   found.neighbors));
  reply.mutable_results()->Reserve(queries.size());
  for (size_t i = 0; i < queries.size(); ++i) {
    v1::SearchResult& result = *reply.add_results();
    result.set_model_version(version);
    if (!tokens.empty()) {
      RETURN_IF_ERROR(budget.Spend(kResultBytes + tokens[i].size()));
      result.set_trial_token(tokens[i]);
    }
    RETURN_IF_ERROR(AddNeighbors(
        request, model, queries[i], found.neighbors[i],
        found.neighborhoods.empty() ? nullptr : &found.neighborhoods[i], budget,
        result));
  }
  reply.set_model_token(pinned.view->model_token);
  if (!request.include_metadata() && !request.include_vectors()) {
    return absl::OkStatus();
  }
  return AddDetails(context, *pinned.collection, request, budget, reply);
}

bool SearchIsQuick(const Catalog& catalog, const Message& message) {
  const auto& request = static_cast<const v1::SearchRequest&>(message);
  if (request.queries_size() > 1 || !request.group_by().empty() ||
      std::max(request.k(), 0) + ExampleCount(request) + request.offset() +
              request.exclude_size() >
          kQuickK ||
      request.include_metadata() || request.include_vectors() ||
      request.has_preview_model_version()) {
    return false;
  }
  const absl::StatusOr<Tokens> tokens = TokensOf(request);
  const auto pinned = tokens.ok()
                          ? catalog.TryPin(request.collection(), *tokens)
                          : std::nullopt;
  // The candidate's index may have to be read from the disk.
  if (!pinned ||
      (request.interleave() && pinned->view->head.running_trial != 0))
    return false;
  const Snapshot& snapshot = *pinned->view->snapshot;
  const IndexStats stats = snapshot.stats();
  if (!request.queries().empty() &&
      (request.queries(0).text().size() > kQuickTextBytes ||
       request.queries(0).text().size() * stats.items > kQuickKeywordWork))
    return false;
  // Selecting a filter's rows cannot be interrupted.
  if (request.filter().size() * stats.items > kQuickFilterWork) return false;
  const bool may_scan_all = request.exact() || !request.filter().empty() ||
                            request.offset() > 0 ||
                            request.recall() > SearchOptions().recall;
  return (may_scan_all ? stats.items : stats.scanned_rows) *
             snapshot.model().output_dimension() <=
         kQuickScanValues;
}

}  // namespace

std::vector<Method> SearchMethods() {
  Method search("Search", Role::kRead, Lane::kMemory, Search);
  search.is_quick = SearchIsQuick;
  return {search};
}

}  // namespace nearbound
