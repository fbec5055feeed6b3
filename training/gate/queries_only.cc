#include "training/gate/queries_only.h"

#include <array>
#include <cstdint>
#include <span>

#include "training/discriminant.h"

namespace nearbound::learner {
namespace {

enum Role : uint8_t { kUnjudged = 0, kQuery = 1, kResult = 2, kBoth = 3 };

using ItemsByRole = std::array<std::vector<uint32_t>, 4>;

// Of the rows that it was not fitted to, on which chance is right half the
// time.
constexpr double kMinAccuracy = 0.65;

// Takes a row for a query if it lies past the midpoint between the two kinds.
class Classifier {
 public:
  Classifier(const Discriminant& discriminant,
             std::span<const uint32_t> queries,
             std::span<const uint32_t> results)
      : discriminant_(discriminant) {
    const RowVector query = discriminant.Standardize(queries).colwise().mean();
    const RowVector result = discriminant.Standardize(results).colwise().mean();
    direction_ = discriminant.Directions((query - result).transpose());
    middle_ = (query + result).dot(direction_) / 2;
  }

  Eigen::Array<bool, Eigen::Dynamic, 1> AreQueries(
      std::span<const uint32_t> rows) const {
    return (discriminant_.Standardize(rows) * direction_).array() > middle_;
  }

 private:
  const Discriminant& discriminant_;
  Eigen::VectorXf direction_;
  float middle_;
};

// Of a classifier that is fitted to one half of the rows, on the other.
double Accuracy(const Discriminant& discriminant, const ItemsByRole& items,
                const std::vector<bool>& halves) {
  ItemsByRole fitted;
  ItemsByRole tried;
  for (const Role role : {kQuery, kResult}) {
    for (const uint32_t row : items[role]) {
      (halves[row] ? fitted : tried)[role].push_back(row);
    }
    if (fitted[role].empty() || tried[role].empty()) return 0;
  }
  const Classifier trial(discriminant, fitted[kQuery], fitted[kResult]);
  return (trial.AreQueries(tried[kQuery]).cast<double>().mean() + 1 -
          trial.AreQueries(tried[kResult]).cast<double>().mean()) /
         2;
}

}  // namespace

std::vector<bool> FindQueriesOnly(const Examples& examples, const Model& raw,
                                  const Supervision& known) {
  std::vector<uint8_t> roles(examples.size());
  // A result goes with its query, whose topic would otherwise give it away.
  std::vector<bool> halves(examples.size());
  for (const JudgedPair& pair : known.pairs) {
    halves[pair.anchor] = halves[pair.other] =
        examples.keys[pair.anchor] % 2 == 0;
    roles[pair.anchor] |= kQuery;
    roles[pair.other] |= kResult;
  }
  ItemsByRole items;
  for (uint32_t row = 0; row < examples.item_count; ++row) {
    items[roles[row]].push_back(row);
  }
  std::vector<bool> found(examples.size());
  const double expected =
      static_cast<double>(items[kQuery].size() * items[kResult].size()) /
      static_cast<double>(examples.collection_size);
  if (!(expected >= 5 && 10 * items[kBoth].size() < expected)) return found;
  for (const uint32_t row : items[kQuery]) found[row] = true;

  const Discriminant discriminant(examples, raw);
  if (Accuracy(discriminant, items, halves) < kMinAccuracy) {
    return found;
  }
  const auto queries = Classifier(discriminant, items[kQuery], items[kResult])
                           .AreQueries(items[kUnjudged]);
  for (Eigen::Index i = 0; i < queries.size(); ++i) {
    found[items[kUnjudged][i]] = queries[i];
  }
  return found;
}

}  // namespace nearbound::learner
