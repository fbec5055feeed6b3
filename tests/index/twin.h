#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "index/index.h"
#include "tests/support/support.h"

namespace nearbound {

using Results = std::vector<std::pair<float, std::string>>;
using Predicate = std::function<bool(const Metadata&)>;

// A random linear head whose outputs have about this deviation on unit noise.
std::shared_ptr<const Model> RandomModel(size_t d, size_t h, uint32_t seed,
                                         float deviation = 0.5,
                                         Distance distance = {});

std::shared_ptr<const Model> Euclidean(size_t dimension);

// Items named first, first + 1, ... with these vectors.
Changes Numbered(std::vector<float> vectors, size_t dimension,
                 size_t first = 0);

Filter ParseOrDie(const std::string& text);

// An index beside a plain map of the same items, which answers by brute force.
class Twin {
 public:
  struct Item {
    std::vector<float> raw;
    std::vector<float> embedded;
    Metadata metadata;
  };

  explicit Twin(std::shared_ptr<const Model> model, Workers workers = {},
                IndexEnvironment environment = {});

  Index& index() { return *index_; }
  const Model& model() const { return *model_; }
  const std::map<std::string, Item>& items() const { return items_; }
  IndexStats stats() const { return index_->Pin()->stats(); }

  void Apply(const Changes& changes);
  void Settle();  // Maintains until idle.

  // Replaces the index by one under `model` that has the items but no graph.
  void Reload(std::shared_ptr<const Model> model);

  // For a lasting folder. Reopen replaces the index by that of the checkpoint,
  // which must have every write.
  void WriteCheckpoint() const;
  absl::Status Reopen();

  Results Search(std::span<const float> raw, const SearchOptions& options = {},
                 const std::string& excluded = "") const;

  // `matches` stands for options.filter.
  Results Expected(std::span<const float> raw,
                   const SearchOptions& options = {},
                   const Predicate& matches = nullptr,
                   const std::string& excluded = "") const;

  // The share of results no farther than the true k-th. Fails the test unless
  // each query gets the right number of distinct, matching items at their true
  // distances.
  double Recall(std::span<const float> queries,
                const SearchOptions& options = {},
                const Predicate& matches = nullptr) const;

 private:
  Changes Upserts(const std::vector<std::string>& ids) const;

  std::shared_ptr<const Model> model_;
  Workers workers_;
  IndexEnvironment environment_;
  std::unique_ptr<Index> index_;
  std::map<std::string, Item> items_;
};

}  // namespace nearbound
