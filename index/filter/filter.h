#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace nearbound {

// A parsed condition on metadata, such as `brand = 'acme' AND price < 10`.
// Immutable, cheap to copy, and tied to no collection.
class Filter {
 public:
  static constexpr size_t kMaxBytes = 4096;
  static constexpr int kMaxDepth = 32;

  // Matches every item.
  Filter() = default;

  // Blank text matches every item. InvalidArgument gives the position of the
  // fault and what was expected there, or the limit that was passed.
  static absl::StatusOr<Filter> Parse(std::string_view text);

  // `field IS NOT NULL`, or without `present`, `field IS NULL`.
  static absl::StatusOr<Filter> Has(const std::string& field,
                                    bool present = true);

  // The fields whose absence can make an item match.
  std::vector<std::string> FieldsMatchedWhenMissing() const;

  bool matches_all() const { return root_ == nullptr; }

  // What was parsed; empty if matches_all().
  const std::string& text() const { return text_; }

  struct Node;
  const Node* root() const { return root_.get(); }

 private:
  std::string text_;
  std::shared_ptr<const Node> root_;
};

}  // namespace nearbound
