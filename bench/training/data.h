// Labelled data sets, and the supervision that the benchmarks make from them.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "bench/support/checked.h"
#include "training/examples.h"
#include "training/matrix.h"

namespace nearbound::learner {

struct LabelledRows {
  Matrix vectors;
  std::vector<int32_t> labels;

  size_t size() const { return vectors.rows(); }
  LabelledRows Subset(std::span<const uint32_t> rows) const;
};

struct DataSet {
  std::string name;
  LabelledRows items;
  LabelledRows queries;  // Never seen by training.
};

Matrix ReadVectors(const std::filesystem::path& npy);

// A CSV file with the columns a, b and similar, which holds row numbers.
std::vector<JudgedPair> ReadPairs(const std::filesystem::path& csv);

// A CSV file with the label last, or NAME.npy beside NAME_labels.csv.
LabelledRows ReadTable(const std::filesystem::path& path);

// A random split, with `query_share` of the rows as queries.
DataSet SplitTable(const std::string& name, const LabelledRows& table,
                   uint64_t seed, double query_share = 0.2);

// A folder of items.npy, queries.npy and, for their labels, items.csv and
// queries.csv; or a table, which is split.
DataSet ReadDataSet(const std::filesystem::path& path);

// `count` of the rows below `size`, or all of them, in random order.
std::vector<uint32_t> RandomRows(size_t size, size_t count, Random& random);

// The items as a server would load them: every judged one, and others up to the
// learner's limit. `seed` decides their keys, and so which are
// held out.
Examples MakeExamples(const Matrix& items, std::vector<JudgedPair> pairs,
                      uint64_t seed);

// Likewise, with every item's class as the supervision.
Examples MakeExamples(const LabelledRows& items, uint64_t seed);

}  // namespace nearbound::learner
