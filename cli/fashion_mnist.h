// Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017): 28 by 28 grey pictures of
// clothes in ten classes.
#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "nearbound/v1/items.pb.h"

namespace nearbound {

class FashionMnist {
 public:
  static constexpr int kDimension = 28 * 28;

  // The first `count` pictures of the `part` "train" or "t10k", from the
  // gzipped IDX files in `folder`.
  static absl::StatusOr<FashionMnist> Load(const std::string& folder,
                                           const std::string& part, int count);

  int size() const { return static_cast<int>(classes_.size()); }
  int ClassOf(int row) const { return classes_[row]; }

  // With its row as its id, pixels from 0 to 1, and its class's name in
  // `label`.
  v1::Item ItemAt(int row) const;

 private:
  std::string pixels_;
  std::string classes_;
};

}  // namespace nearbound
