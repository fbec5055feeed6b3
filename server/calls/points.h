#pragma once

#include <memory>
#include <span>
#include <vector>

#include "index/snapshot.h"
#include "nearbound/v1/items.pb.h"
#include "server/calls/context.h"
#include "server/store/validation.h"

namespace nearbound {

// A request's points in the space of one snapshot's model. The snapshot and the
// points must outlive it.
class EmbeddedPoints {
 public:
  // With `mixes_keywords`, a point's text also goes into its query.
  EmbeddedPoints(const store::Schema& schema, const Snapshot& snapshot,
                 bool mixes_keywords = true)
      : schema_(schema),
        snapshot_(snapshot),
        mixes_keywords_(mixes_keywords && schema.text != nullptr) {}

  // Checks the point, and looks it up if it is an id.
  absl::Status Add(const v1::Point& point, const Place& place);

  absl::Status AddAll(
      const google::protobuf::RepeatedPtrField<v1::Point>& points,
      const char* list);

  // For a search by keywords alone, in which each must have a text.
  absl::Status AddKeywords(
      const google::protobuf::RepeatedPtrField<v1::Point>& points);

  // Adds the ends of each pair in turn.
  template <typename Pairs>
  absl::Status AddPairs(const Pairs& pairs) {
    absl::Status status;
    for (size_t i = 0; i < pairs.size() && status.ok(); ++i) {
      status.Update(Add(pairs[i].a(), {"pairs", i, ".a"}));
      status.Update(Add(pairs[i].b(), {"pairs", i, ".b"}));
    }
    return status;
  }

  // Embeds the inline vectors, all at once, and returns every point in order. A
  // point that is an item excludes itself.
  absl::StatusOr<std::span<const Query>> Embed(Context& context);

  // After Embed, for points that end with so many `like` and then `unlike`
  // examples: each of the others combined with those, or if there are no
  // others, the examples alone.
  absl::StatusOr<std::span<const Query>> CombineWithExamples(size_t like,
                                                             size_t unlike);

 private:
  const store::Schema& schema_;
  const Snapshot& snapshot_;
  const bool mixes_keywords_;
  std::vector<Query> queries_;
  std::vector<const float*> raw_;
  MemoryBudget::Reservation memory_;
  std::unique_ptr<float[]> embedded_;
  std::vector<float> combined_;
};

}  // namespace nearbound
