#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "nearbound/v1/search.pb.h"
#include "server/calls/method.h"
#include "server/calls/points.h"
#include "server/calls/replies.h"

namespace nearbound {
namespace {

constexpr int kMaxVoters = 1000;
// Bounds the neighbours that are in memory at once.
constexpr size_t kVotersPerStep = 1 << 14;
constexpr size_t kBytesPerVoter = 256;

// The distinct labels of one call.
class Labels {
 public:
  static constexpr size_t kNone = SIZE_MAX;

  const v1::Value& operator[](size_t number) const { return values_[number]; }

  // Equal numbers are one label, but the text "1" is another.
  size_t NumberOf(const v1::Value& value) {
    const std::optional<std::string> text = LabelOf(value);
    if (!text) return kNone;
    const auto [entry, added] = numbers_.try_emplace(
        {value.kind_case() == v1::Value::kStringValue, *text}, values_.size());
    if (added) values_.push_back(value);
    return entry->second;
  }

 private:
  absl::flat_hash_map<std::pair<bool, std::string>, size_t> numbers_;
  std::vector<v1::Value> values_;
};

// Weights go by rank, which means the same under every model and metric. A tie
// goes to the label with the nearest item.
void CountVotes(std::span<const size_t> votes, const Labels& labels,
                v1::Classification& result) {
  std::vector<std::pair<size_t, double>> weights;
  double total = 0;
  for (size_t rank = 0; const size_t label : votes) {
    if (label == Labels::kNone) continue;
    auto entry =
        std::ranges::find(weights, label, [](auto w) { return w.first; });
    if (entry == weights.end()) entry = weights.insert(entry, {label, 0});
    entry->second += 1.0 / ++rank;
    total += 1.0 / rank;
  }
  std::ranges::stable_sort(weights, {}, [](auto w) { return -w.second; });
  for (const auto& [label, weight] : weights) {
    const auto fill = [&, label = label, share = weight / total](auto& answer) {
      *answer.mutable_label() = labels[label];
      answer.set_confidence(share);
    };
    result.has_label() ? fill(*result.add_others()) : fill(result);
  }
}

absl::StatusOr<SearchOptions> ParseOptions(const v1::ClassifyRequest& request,
                                           const View& view) {
  SearchOptions options = {.exact = request.exact()};
  ASSIGN_OR_RETURN(
      options.k,
      CheckRange("k", request.has_k() ? request.k() : 10, kMaxVoters));
  if (request.label_field().empty()) {
    return InvalidArgument("give label_field, the field that holds the labels");
  }
  RETURN_IF_ERROR(
      CheckSingleValued(view, request.label_field(), "label_field"));
  ASSIGN_OR_RETURN(const Filter filter, ParseFilter(view, request.filter()));
  ASSIGN_OR_RETURN(const Filter labelled, Filter::Has(request.label_field()));
  options.filter = filter.And(labelled);
  return options;
}

// Labels are read after the search, so an item may since have lost its own.
absl::Status AddResults(Context& context, const Pinned& pinned,
                        const std::string& field,
                        std::span<const std::vector<Neighbor>> found,
                        ReplyBudget& budget, v1::ClassifyResponse& reply) {
  std::vector<std::string_view> ids;
  for (const std::vector<Neighbor>& neighbors : found) {
    for (const Neighbor& neighbor : neighbors) ids.push_back(neighbor.id);
  }
  Labels labels;
  std::vector<size_t> votes(ids.size(), Labels::kNone);
  v1::Item holder;
  MemoryBudget::Reservation memory = context.runtime.memory.Hold();
  RETURN_IF_ERROR(VisitDetails(
      context, *pinned.collection, ids, store::Vectors::kOmit,
      [&](size_t i, const store::ItemRow& row) -> absl::Status {
        RETURN_IF_ERROR(Decode(row.metadata, holder));
        const auto label = holder.metadata().find(field);
        if (label == holder.metadata().end()) return absl::OkStatus();
        votes[i] = labels.NumberOf(label->second);
        return memory.Grow(2 * label->second.string_value().size(),
                           MemoryBudget::Purpose::kCall, "this call");
      }));
  for (std::span rest = votes; const std::vector<Neighbor>& neighbors : found) {
    v1::Classification& result = *reply.add_results();
    result.set_model_version(pinned.view->model_version);
    CountVotes(rest.first(neighbors.size()), labels, result);
    rest = rest.subspan(neighbors.size());
    const size_t bytes = result.ByteSizeLong();
    RETURN_IF_ERROR(budget.Spend(bytes));
    RETURN_IF_ERROR(context.arena.ReserveStrings(bytes));
  }
  return absl::OkStatus();
}

absl::Status Classify(Context& context, const v1::ClassifyRequest& request,
                      v1::ClassifyResponse& reply) {
  RETURN_IF_ERROR(CheckCount("queries", request.queries_size(), kMaxQueries));
  ASSIGN_OR_RETURN(const Pinned pinned, Pin(context, request));
  const View& view = *pinned.view;
  ASSIGN_OR_RETURN(const SearchOptions options, ParseOptions(request, view));
  ReplyBudget budget(request.max_reply_bytes());
  RETURN_IF_ERROR(budget.Spend(request.queries_size() * kResultBytes));
  EmbeddedPoints points(view.head, *view.snapshot);
  RETURN_IF_ERROR(points.AddAll(request.queries(), "queries"));
  ASSIGN_OR_RETURN(std::span<const Query> rest, points.Embed(context));
  const size_t step = std::min(kVotersPerStep / options.k, rest.size());
  ASSIGN_OR_RETURN(const auto scratch,
                   ReserveScratch(context, step * options.k * kBytesPerVoter));
  while (!rest.empty()) {
    const auto queries = rest.first(std::min(step, rest.size()));
    rest = rest.subspan(queries.size());
    ASSIGN_OR_RETURN(const auto found,
                     view.snapshot->Search(queries, options, context.workers));
    RETURN_IF_ERROR(AddResults(context, pinned, request.label_field(), found,
                               budget, reply));
  }
  reply.set_model_token(view.model_token);
  return absl::OkStatus();
}

}  // namespace

std::vector<Method> ClassifyMethods() {
  return {{"Classify", Role::kRead, Lane::kMemory, Classify}};
}

}  // namespace nearbound
