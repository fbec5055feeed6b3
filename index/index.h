#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "base/metadata.h"
#include "base/workers.h"
#include "index/snapshot.h"
#include "metric/model.h"

namespace nearbound {

// Writes that become visible together. No id occurs twice.
struct Changes {
  std::vector<std::string> ids;      // Items to add or replace.
  std::vector<float> vectors;        // Their raw, finite vectors, row by row.
  std::vector<Metadata> metadata;    // One for each of `ids`, or none at all.
  std::vector<std::string> deleted;  // Unknown ids are ignored.
};

// The searchable copy of one collection under one model.
//
// Rows arrive through Apply and can be found at once, by scanning; Maintain
// links them into the graph. To load a collection, Apply all of it, offer a
// graph with AdoptGraph or Relink if there is one, and Maintain until idle.
//
// One thread at a time may call Apply, and one at a time the graph methods
// (Maintain, AdoptGraph, Relink); the two may overlap each other and any number
// of readers. After an error from a graph method the index is still sound.
class Index {
 public:
  explicit Index(std::shared_ptr<const Model> model);
  ~Index();

  // What an index of `items` rows occupies at its peak, while it is built.
  static size_t EstimateMemory(size_t items, size_t output_dimension);

  // The latest state. Never waits for a writer's work.
  std::shared_ptr<const Snapshot> Pin() const;

  // Embeds the vectors and publishes all of `changes`, or on error none. An
  // upsert that keeps an item's vector costs no graph work.
  absl::Status Apply(const Changes& changes, const Workers& workers);

  // Whether Maintain has anything to do. Cheap.
  bool NeedsMaintenance() const;

  // Does the most urgent piece of background work (link new rows, merge graphs,
  // reclaim dead rows, refit codes, measure recall) and publishes the result.
  absl::Status Maintain(const Workers& workers);

  // Takes over what Snapshot::SaveGraph wrote under the same model, at any
  // earlier or later state of the collection. DataLoss if `saved` is damaged or
  // of another model or format. Only for an index that has no graph yet.
  absl::Status AdoptGraph(std::string_view saved, const Workers& workers);

  // Builds the graph from that of `other`, the same collection under another
  // model, where that beats building afresh. Only for an index that has no
  // graph yet.
  absl::Status Relink(const Snapshot& other, const Workers& workers);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace nearbound
