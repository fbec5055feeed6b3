#include "server/copy/comparison.h"

#include <algorithm>

#include "server/jobs/examples.h"
#include "server/jobs/keywords.h"
#include "server/store/text.h"
#include "server/training_messages.h"
#include "training/gate/score_models.h"
#include "training/train.h"

namespace nearbound::copy {
namespace {

// Those that name a query which cannot be embedded again.
void DropStranded(StoredExamples& stored) {
  Examples& examples = stored.examples;
  const auto stranded = [&](auto... rows) {
    return ((rows >= examples.item_count &&
             stored.query_texts[rows - examples.item_count].empty()) ||
            ...);
  };
  std::erase_if(examples.pairs, [&](const JudgedPair& pair) {
    return stranded(pair.anchor, pair.other);
  });
  std::erase_if(examples.triplets, [&](const JudgedTriplet& each) {
    return stranded(each.anchor, each.nearer, each.farther);
  });
  std::erase_if(examples.searches, [&](const ClickedSearch& search) {
    return stranded(search.query);
  });
}

// The rows of `stored`, with the destination's vectors and keywords. An item
// that has just come or gone is left at zero.
absl::StatusOr<Examples> LoadSameRows(const Destination& to, const View& view,
                                      const StoredExamples& stored,
                                      MemoryBudget::Reservation& memory) {
  const Examples& theirs = stored.examples;
  const size_t dimension = to.schema().dimension;
  RETURN_IF_ERROR(memory.Grow(TrainingBytes(theirs.size(), dimension, 0),
                              MemoryBudget::Purpose::kBackground,
                              "comparing the copy"));
  Examples ours = {.dimension = dimension,
                   .vectors = std::vector<float>(theirs.size() * dimension),
                   .item_count = theirs.item_count,
                   .keys = theirs.keys};
  const auto place = [&](size_t row, const auto& vector) {
    std::ranges::copy(vector, &ours.vectors[row * dimension]);
  };

  const std::vector<std::string_view> ids(stored.item_ids.begin(),
                                          stored.item_ids.end());
  KeywordLoader keywords(
      to.schema().text ? to.schema().text->language : kNoLanguage, memory);
  size_t added = 0;
  v1::Item item;
  RETURN_IF_ERROR(store::VisitItems(
      to.store(), to.schema().uid, ids, store::Vectors::kInclude,
      to.attempt.workers,
      [&](size_t i, const store::ItemRow& row) -> absl::Status {
        RETURN_IF_ERROR(DecodeItem(row, item));
        place(i, item.vector());
        while (added++ < i) RETURN_IF_ERROR(keywords.AddItem(""));
        return keywords.AddItem(TextOf(to.schema(), item));
      }));
  if (to.schema().text)
    std::move(keywords).Finish(*view.snapshot, stored.query_texts, ours);

  std::vector<v1::Vector> queries(stored.query_texts.size());
  std::vector<embed::Slot> slots;
  for (size_t i = 0; i < queries.size(); ++i) {
    const size_t row = theirs.item_count + i;
    if (!to.embeds) {
      place(row, std::span(theirs.vectors).subspan(row * dimension, dimension));
    } else if (!stored.query_texts[i].empty()) {
      slots.push_back({{"a stored query", Place::kWhole},
                       stored.query_texts[i],
                       queries[i].mutable_values()});
    }
  }
  RETURN_IF_ERROR(to.EmbedQueries(std::move(slots)));
  for (size_t i = 0; i < queries.size(); ++i)
    place(theirs.item_count + i, queries[i].values());
  return ours;
}

}  // namespace

absl::StatusOr<std::optional<v1::ScoreModelsResponse>> CompareWithSource(
    const Destination& to, const std::string& label_field) {
  const Attempt& attempt = to.attempt;
  ASSIGN_OR_RETURN(const store::Head source,
                   to.store().Get(store::ReadHead, to.source));
  ASSIGN_OR_RETURN(const store::Head head,
                   to.store().Get(store::ReadHead, to.schema()));
  if (head.judgements + head.feedback == 0 && label_field.empty())
    return std::nullopt;
  ASSIGN_OR_RETURN(const Pinned pinned,
                   attempt.catalog.Pin(
                       source.name, {.writes = {source.uid, source.version}}));
  ASSIGN_OR_RETURN(const auto view, attempt.Pin());
  MemoryBudget::Reservation memory = attempt.runtime.memory.Hold();
  ASSIGN_OR_RETURN(
      StoredExamples stored,
      LoadExamples(attempt.runtime, *pinned.view, label_field,
                   MaxTrainingRows(std::max(source.dimension, head.dimension)),
                   memory, attempt.workers));
  if (to.embeds) DropStranded(stored);
  ASSIGN_OR_RETURN(const Examples ours,
                   LoadSameRows(to, *view, stored, memory));
  ASSIGN_OR_RETURN(const Baselines theirs,
                   to.store().Get(LoadBaselines, source));
  ASSIGN_OR_RETURN(const Baselines own, to.store().Get(LoadBaselines, head));
  const absl::StatusOr<ModelScores> scores = ScoreModels(
      stored.examples, theirs, 1, [&](size_t) { return own.live; },
      attempt.workers, &ours);
  if (absl::IsFailedPrecondition(scores.status())) return std::nullopt;
  RETURN_IF_ERROR(scores.status());
  v1::ScoreModelsResponse comparison =
      ToProto(*scores, std::vector{own.live_version});
  comparison.set_live_version(theirs.live_version);
  return comparison;
}

}  // namespace nearbound::copy
