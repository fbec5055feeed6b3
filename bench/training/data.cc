#include "bench/training/data.h"

#include <csv.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "base/hash.h"
#include "base/status.h"
#include "bench/support/matrix.h"
#include "training/train.h"

namespace nearbound::learner {
namespace {

using Cells = std::vector<std::string>;
using Classes = std::map<std::string, int32_t>;

// The rows below the header.
std::vector<Cells> ReadCsv(const std::filesystem::path& path) {
  using Rows = std::vector<Cells>;
  const auto on_cell = [](void* text, size_t size, void* rows) {
    static_cast<Rows*>(rows)->back().emplace_back(static_cast<char*>(text),
                                                  size);
  };
  const auto on_row = [](int, void* rows) {
    static_cast<Rows*>(rows)->emplace_back();
  };
  const std::string text = Checked(ReadWholeFile(path));
  Rows rows(1);
  csv_parser parser;
  csv_init(&parser, 0);
  csv_parse(&parser, text.data(), text.size(), on_cell, on_row, &rows);
  csv_fini(&parser, on_cell, on_row, &rows);
  csv_free(&parser);
  if (rows.size() < 3) Check(InvalidArgument("%s has no rows", path.string()));
  return {rows.begin() + 1, rows.end() - 1};
}

int32_t ClassOf(const std::string& name, Classes& classes) {
  return classes.try_emplace(name, classes.size()).first->second;
}

// The labels are in the second column.
LabelledRows ReadLabelled(const std::filesystem::path& npy,
                          const std::filesystem::path& csv, Classes& classes) {
  LabelledRows rows{ReadVectors(npy)};
  for (const Cells& cells : ReadCsv(csv)) {
    rows.labels.push_back(ClassOf(cells.at(1), classes));
  }
  if (rows.labels.size() != rows.size()) {
    Check(InvalidArgument("%s and %s differ in length", npy.string(),
                          csv.string()));
  }
  return rows;
}

Examples ExamplesOf(const Matrix& items, std::span<const uint32_t> rows,
                    uint64_t seed) {
  Examples examples{.dimension = static_cast<size_t>(items.cols()),
                    .vectors = ToVector(Gather(items, rows)),
                    .item_count = rows.size(),
                    .collection_size = static_cast<size_t>(items.rows())};
  for (const uint32_t row : rows) {
    examples.keys.push_back(StableHash(std::to_string(row), seed));
  }
  return examples;
}

// In ascending order, so a collection within the limit keeps its row numbers.
std::vector<uint32_t> RowsToLoad(const Matrix& items,
                                 const std::vector<JudgedPair>& pairs,
                                 uint64_t seed) {
  std::vector<bool> judged(items.rows());
  for (const JudgedPair& pair : pairs) {
    judged[pair.anchor] = true;
    judged[pair.other] = true;
  }
  Random random(seed);
  std::vector<uint32_t> rows = RandomRows(items.rows(), items.rows(), random);
  const size_t named =
      std::stable_partition(rows.begin(), rows.end(),
                            [&](uint32_t row) { return judged[row]; }) -
      rows.begin();
  const size_t limit = MaxTrainingRows(items.cols());
  rows.resize(std::min(std::max(limit, named), rows.size()));
  std::ranges::sort(rows);
  return rows;
}

}  // namespace

LabelledRows LabelledRows::Subset(std::span<const uint32_t> rows) const {
  LabelledRows subset{Gather(vectors, rows)};
  for (const uint32_t row : rows) subset.labels.push_back(labels[row]);
  return subset;
}

Matrix ReadVectors(const std::filesystem::path& npy) {
  const auto file = Checked(ReadNpy(npy));
  return Matrix::Map(file.values.data(), file.rows(), file.columns);
}

std::vector<JudgedPair> ReadPairs(const std::filesystem::path& csv) {
  std::vector<JudgedPair> pairs;
  for (const Cells& cells : ReadCsv(csv)) {
    pairs.push_back({static_cast<uint32_t>(std::stoul(cells.at(0))),
                     static_cast<uint32_t>(std::stoul(cells.at(1))),
                     cells.at(2) == "1"});
  }
  return pairs;
}

LabelledRows ReadTable(const std::filesystem::path& path) {
  Classes classes;
  if (path.extension() == ".npy") {
    const std::string labels = path.stem().string() + "_labels.csv";
    return ReadLabelled(path, path.parent_path() / labels, classes);
  }
  const std::vector<Cells> rows = ReadCsv(path);
  LabelledRows table{Matrix(rows.size(), rows.front().size() - 1)};
  for (size_t i = 0; i < rows.size(); ++i) {
    for (size_t j = 0; j < table.vectors.cols(); ++j) {
      table.vectors(i, j) = std::stof(rows[i].at(j));
    }
    table.labels.push_back(ClassOf(rows[i].back(), classes));
  }
  return table;
}

std::vector<uint32_t> RandomRows(size_t size, size_t count, Random& random) {
  std::vector<uint32_t> rows(size);
  std::iota(rows.begin(), rows.end(), 0);
  return SampleOf(std::move(rows), count, random);
}

DataSet SplitTable(const std::string& name, const LabelledRows& table,
                   uint64_t seed, double query_share) {
  Random random(seed);
  const std::vector<uint32_t> rows =
      RandomRows(table.size(), table.size(), random);
  const auto queries = static_cast<size_t>(query_share * rows.size());
  return {name, table.Subset(std::span(rows).subspan(queries)),
          table.Subset(std::span(rows).first(queries))};
}

DataSet ReadDataSet(const std::filesystem::path& path) {
  if (path.has_extension()) return SplitTable(path.stem(), ReadTable(path), 0);
  Classes classes;
  return {path.filename(),
          ReadLabelled(path / "items.npy", path / "items.csv", classes),
          ReadLabelled(path / "queries.npy", path / "queries.csv", classes)};
}

Examples MakeExamples(const Matrix& items, std::vector<JudgedPair> pairs,
                      uint64_t seed) {
  const std::vector<uint32_t> rows = RowsToLoad(items, pairs, seed);
  Examples examples = ExamplesOf(items, rows, seed);
  // As in the store, the latest judgement of two items stands.
  std::map<std::pair<uint32_t, uint32_t>, JudgedPair> latest;
  for (JudgedPair& pair : pairs) {
    for (uint32_t* end : {&pair.anchor, &pair.other}) {
      *end = std::ranges::lower_bound(rows, *end) - rows.begin();
    }
    latest.insert_or_assign(std::minmax(pair.anchor, pair.other), pair);
  }
  for (const auto& [ends, pair] : latest) examples.pairs.push_back(pair);
  return examples;
}

Examples MakeExamples(const LabelledRows& items, uint64_t seed) {
  const std::vector<uint32_t> rows = RowsToLoad(items.vectors, {}, seed);
  Examples examples = ExamplesOf(items.vectors, rows, seed);
  for (const uint32_t row : rows) examples.labels.push_back(items.labels[row]);
  return examples;
}

}  // namespace nearbound::learner
