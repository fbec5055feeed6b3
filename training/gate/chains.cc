#include "training/gate/chains.h"

namespace nearbound::learner {

Chains::Chains(size_t row_count, const Supervision& known,
               std::span<const uint32_t> anchors) {
  constexpr size_t kFolds = 5;
  for (size_t fold = 0; fold < kFolds; ++fold) {
    std::vector<bool> left_out(row_count);
    for (size_t a = fold; a < anchors.size(); a += kFolds) {
      left_out[anchors[a]] = true;
    }
    Supervision rest{.pairs = known.pairs};
    std::erase_if(rest.pairs, [&](const JudgedPair& pair) {
      return left_out[pair.anchor] || left_out[pair.other];
    });
    folds_.emplace_back(row_count, rest);
  }
}

}  // namespace nearbound::learner
