#include "training/clicks/skipped.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/status.h"
#include "training/gate/pool.h"
#include "training/gate/ranking.h"
#include "training/neighbors.h"

namespace nearbound::learner {
namespace {

constexpr size_t kPageDepth = 2 * kTop;
// Of queries with answers of both kinds. Judged results end on a similar one
// about half the time, so that this many never pass by chance.
constexpr size_t kMinQueries = 30;
constexpr size_t kSampleQueries = 200;
constexpr double kMinShareEndingOnClick = 0.9;
constexpr double kMinShareOfClicksOnPage = 0.75;
constexpr double kMinShareJudgedAbove = 0.5;
// Without skips to go by, more of them must be.
constexpr double kMinShareOfMatchesOnPage = 0.95;

// What was judged for one query.
struct Page {
  std::map<uint32_t, bool> clicked;  // By row.
  int64_t model_version = 0;         // The newest that proposed any of it.
  std::vector<uint32_t> results;     // That model's, once searched for.

  size_t CountClicks() const {
    return std::ranges::count_if(
        clicked, [](const auto& entry) { return entry.second; });
  }
  // How many of `results` there are down to the last that was judged.
  size_t Depth() const {
    size_t depth = results.size();
    while (depth > 0 && !clicked.contains(results[depth - 1])) --depth;
    return depth;
  }
};

using Pages = std::map<uint32_t, Page>;  // By query.

bool MayBeClick(const Provenance& provenance) {
  return provenance.source != JudgementSource::kSuggested;
}

Pages PagesOf(const Supervision& supervision) {
  Pages pages;
  const auto add = [&](const auto& judgement, uint32_t row, bool clicked) {
    if (!MayBeClick(judgement.provenance)) return;
    Page& page = pages[judgement.anchor];
    page.clicked[row] |= clicked;
    page.model_version =
        std::max(page.model_version, judgement.provenance.proposed_by);
  };
  for (const JudgedPair& pair : supervision.pairs) {
    add(pair, pair.other, pair.similar);
  }
  for (const JudgedTriplet& triplet : supervision.triplets) {
    add(triplet, triplet.nearer, true);
    add(triplet, triplet.farther, false);
  }
  return pages;
}

void AddBestMatches(std::span<const float> matches,
                    std::vector<uint32_t>& rows) {
  std::vector<float> negated(matches.size());
  std::ranges::transform(matches, negated.begin(), std::negate());
  Least best(kPageDepth);
  best.Offer(negated, 0);
  for (const uint32_t row : best.Indices()) {
    if (std::ranges::count(rows, row) == 0) rows.push_back(row);
  }
}

// Fills in the results of those `queries` whose pages are of that `version`.
absl::Status Search(const Examples& examples, const Model& model,
                    int64_t version, std::vector<uint32_t> queries,
                    Pages& pages, const Workers& workers) {
  std::erase_if(queries, [&](uint32_t query) {
    return pages[query].model_version != version;
  });
  if (queries.empty()) return absl::OkStatus();
  const Matrix rows = Embed(model, VectorsOf(examples));
  ASSIGN_OR_RETURN(
      auto nearest,
      NearestRows(Gather(rows, queries), rows.topRows(examples.item_count),
                  kPageDepth + 1, Self::kNone, workers,
                  model.distance().is_dot()));
  std::vector<float> matches(examples.size());
  for (size_t q = 0; q < queries.size(); ++q) {
    std::erase(nearest[q], queries[q]);
    const size_t depth = nearest[q].size();
    const bool mixes = examples.HasKeywords(queries[q]);
    if (mixes) {
      examples.keywords[queries[q]](matches);
      AddBestMatches(std::span(matches).first(examples.item_count), nearest[q]);
    }
    std::ranges::stable_sort(nearest[q], {}, [&](uint32_t row) {
      return MixedDistance(
          model.distance()(Row(rows, queries[q]), Row(rows, row)),
          mixes ? matches[row] : 0, model.keyword_weight());
    });
    nearest[q].resize(depth);
    pages[queries[q]].results = std::move(nearest[q]);
  }
  return absl::OkStatus();
}

// Likewise under each baseline.
absl::Status Search(const Examples& examples, const Baselines& baselines,
                    const std::vector<uint32_t>& queries, Pages& pages,
                    const Workers& workers) {
  RETURN_IF_ERROR(Search(examples, *baselines.raw, 0, queries, pages, workers));
  if (baselines.live_version == 0) return absl::OkStatus();
  return Search(examples, *baselines.live, baselines.live_version, queries,
                pages, workers);
}

// The queries whose searches can be repeated.
std::vector<uint32_t> QueriesOf(const Baselines& baselines,
                                const Pages& pages) {
  std::vector<uint32_t> queries;
  for (const auto& [query, page] : pages) {
    if (page.model_version == 0 || page.model_version == baselines.live_version)
      queries.push_back(query);
  }
  return queries;
}

// Empty if there are too few to tell anything from.
std::vector<uint32_t> SampleOf(const Examples& examples,
                               std::vector<uint32_t> queries) {
  if (queries.size() < kMinQueries || examples.item_count == 0) return {};
  SortByKey(examples, queries);
  queries.resize(std::min(queries.size(), kSampleQueries));
  return queries;
}

// The clicks on the page's results.
size_t CountClicksShown(const Page& page) {
  return std::ranges::count_if(page.results, [&](uint32_t row) {
    return page.clicked.contains(row) && page.clicked.at(row);
  });
}

// A click on something else, such as a promoted item, may have come last.
bool EndsOnClick(const Page& page) {
  const size_t depth = page.Depth();
  return CountClicksShown(page) < page.CountClicks() ||
         (depth > 0 && page.clicked.at(page.results[depth - 1]));
}

bool AreClickedOverSkipped(const Pages& pages,
                           std::span<const uint32_t> queries) {
  double ending_on_click = 0;
  // Once each, as a promoted item may be clicked on every page.
  std::set<uint32_t> clicked_elsewhere;
  double clicks_shown = 0;
  double judged = 0;
  double depths = 0;
  for (const uint32_t query : queries) {
    const Page& page = pages.at(query);
    ending_on_click += EndsOnClick(page);
    for (const auto& [row, clicked] : page.clicked) {
      if (clicked && std::ranges::count(page.results, row) == 0)
        clicked_elsewhere.insert(row);
    }
    clicks_shown += CountClicksShown(page);
    judged += page.clicked.size();
    depths += page.Depth();
  }
  return ending_on_click >= kMinShareEndingOnClick * queries.size() &&
         clicks_shown >= kMinShareOfClicksOnPage *
                             (clicks_shown + clicked_elsewhere.size()) &&
         judged >= kMinShareJudgedAbove * depths;
}

// The results below the last click were shown too. One above it that nobody
// judged was filtered out, or is a click that no triplet could express.
ClickedSearch SearchOf(uint32_t query, Page page) {
  ClickedSearch search{.query = query, .model_version = page.model_version};
  const size_t depth = page.Depth();
  page.results.resize(std::min(page.results.size(), std::max(depth, kTop)));
  for (const uint32_t row : page.results) {
    const auto judged = page.clicked.extract(row);
    const bool known = !judged.empty() || search.shown.size() >= depth;
    search.shown.push_back({known ? row : ClickedSearch::kGone,
                            !judged.empty() && judged.mapped()});
  }
  return search;
}

}  // namespace

absl::StatusOr<std::vector<ClickedSearch>> RebuildSearches(
    const Examples& examples, const Baselines& baselines,
    Supervision& supervision, const Workers& workers) {
  Pages pages = PagesOf(supervision);
  const std::vector<uint32_t> queries = QueriesOf(baselines, pages);
  std::vector<uint32_t> mixed = queries;
  std::erase_if(mixed, [&](uint32_t query) {
    const size_t clicks = pages[query].CountClicks();
    return clicks == 0 || clicks == pages[query].clicked.size();
  });
  const std::vector<uint32_t> sample = SampleOf(examples, std::move(mixed));
  RETURN_IF_ERROR(Search(examples, baselines, sample, pages, workers));
  std::vector<ClickedSearch> searches;
  if (sample.empty() || !AreClickedOverSkipped(pages, sample)) return searches;

  RETURN_IF_ERROR(Search(examples, baselines, queries, pages, workers));
  Supervision rest;
  for (auto& [query, page] : pages) {
    if (!page.results.empty()) {
      if (EndsOnClick(page)) searches.push_back(SearchOf(query, page));
      continue;
    }
    for (const auto& [row, clicked] : page.clicked) {
      if (!clicked) continue;
      rest.pairs.push_back(
          {query, row, true, {.proposed_by = page.model_version}});
    }
  }
  const auto is_taken = [&](const auto& judgement) {
    if (!MayBeClick(judgement.provenance)) return false;
    const Page& page = pages.at(judgement.anchor);
    return page.results.empty() || EndsOnClick(page);
  };
  std::erase_if(supervision.pairs, is_taken);
  std::erase_if(supervision.triplets, is_taken);
  supervision.Append(rest);
  return searches;
}

absl::StatusOr<std::vector<ClickedSearch>> SearchesBehindMatches(
    const Examples& examples, const Baselines& baselines,
    const Supervision& supervision, const Workers& workers) {
  std::vector<ClickedSearch> searches;
  if (!supervision.triplets.empty() ||
      !std::ranges::all_of(supervision.pairs, &JudgedPair::similar)) {
    return searches;
  }
  Pages pages = PagesOf(supervision);
  const std::vector<uint32_t> queries = QueriesOf(baselines, pages);
  const std::vector<uint32_t> sample = SampleOf(examples, queries);
  RETURN_IF_ERROR(Search(examples, baselines, sample, pages, workers));
  double matches = 0;
  double shown = 0;
  std::vector<float> depths;
  for (const uint32_t query : sample) {
    matches += pages[query].clicked.size();
    shown += CountClicksShown(pages[query]);
    depths.push_back(pages[query].Depth());
  }
  if (sample.empty() || shown < kMinShareOfMatchesOnPage * matches)
    return searches;

  RETURN_IF_ERROR(Search(examples, baselines, queries, pages, workers));
  // A page holds at least the top results, however early the clicks came.
  const size_t length =
      std::max<size_t>(kTop, Quantile(depths, kMinShareOfMatchesOnPage));
  for (const uint32_t query : queries) {
    Page& page = pages[query];
    page.results.resize(std::min(page.results.size(), length));
    for (const uint32_t row : page.results) page.clicked.emplace(row, false);
    searches.push_back(SearchOf(query, std::move(page)));
  }
  return searches;
}

}  // namespace nearbound::learner
