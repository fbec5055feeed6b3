#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "bench/support/checked.h"
#include "bench/support/matrix.h"
#include "index/index.h"

namespace nearbound {

inline constexpr size_t kTop = 10;

// A data set under one model. Items are named by their row numbers.
struct Workload {
  std::string name;
  Matrix items;
  Matrix queries;
  std::shared_ptr<const Model> model;
};

// A seeded, rotated PCA to at most 128 dimensions, under the sigmoid.
std::shared_ptr<const Model> PcaModel(const Matrix& items, float deviation);

Matrix Embed(const Model& model, const Matrix& raw);

// The items [first, first + count).
Changes Upserts(const Matrix& items, size_t first, size_t count);

// Applies all items in batches, as the server does when it loads a collection.
std::unique_ptr<Index> Load(const Matrix& items,
                            std::shared_ptr<const Model> model,
                            const Workers& workers = {});

// Maintains until idle.
void Settle(Index& index, const Workers& workers = {},
            Index::Pace pace = Index::Pace::kThorough);

using Answers = std::vector<std::vector<Neighbor>>;

// One call for each of the embedded queries, on this thread.
Answers SearchEach(const Snapshot& snapshot, const Matrix& queries,
                   const SearchOptions& options);

// The share of the true results that `found` equals or beats in distance.
double Recall(const Answers& found, const Answers& truth);

// The recall of a search against the exact one with the same options.
double RecallOf(const Snapshot& snapshot, const Matrix& queries,
                SearchOptions options = {});

}  // namespace nearbound
