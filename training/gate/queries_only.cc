#include "training/gate/queries_only.h"

#include <array>
#include <cstdint>
#include <span>

#include "training/discriminant.h"

namespace nearbound::learner {
namespace {

enum Role : uint8_t { kUnjudged = 0, kQuery = 1, kResult = 2, kBoth = 3 };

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

}  // namespace

std::vector<bool> FindQueriesOnly(const Examples& examples, const Model& raw,
                                  const Supervision& known) {
  std::vector<uint8_t> roles(examples.size());
  for (const JudgedPair& pair : known.pairs) {
    roles[pair.anchor] |= kQuery;
    roles[pair.other] |= kResult;
  }
  std::array<std::vector<uint32_t>, 4> items;
  for (uint32_t row = 0; row < examples.item_count; ++row) {
    items[roles[row]].push_back(row);
  }
  std::vector<bool> found(examples.size());
  const double expected =
      static_cast<double>(items[kQuery].size() * items[kResult].size()) /
      static_cast<double>(examples.collection_size);
  if (!(expected >= 10 && 10 * items[kBoth].size() < expected)) return found;
  for (const uint32_t row : items[kQuery]) found[row] = true;

  SortByKey(examples, items[kQuery]);
  SortByKey(examples, items[kResult]);
  const auto first_half = [&](Role role) {
    return std::span(items[role]).first(items[role].size() / 2);
  };
  const Discriminant discriminant(examples, raw);
  const Classifier trial(discriminant, first_half(kQuery), first_half(kResult));
  const auto share_taken = [&](Role role) {
    const auto rest = std::span(items[role]).subspan(items[role].size() / 2);
    return trial.AreQueries(rest).cast<double>().mean();
  };
  if ((share_taken(kQuery) + 1 - share_taken(kResult)) / 2 < kMinAccuracy) {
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
