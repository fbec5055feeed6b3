#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "base/fields.h"

namespace nearbound {

// A parsed condition on metadata, such as `brand = 'acme' AND price < 10`.
// Immutable and cheap to copy.
class Filter {
 public:
  static constexpr size_t kMaxBytes = 4096;
  static constexpr int kMaxDepth = 32;

  // Matches every item.
  Filter() = default;

  // Blank text matches every item. InvalidArgument gives the position of the
  // fault and what was expected there, or the limit that was passed.
  static absl::StatusOr<Filter> Parse(std::string_view text);

  // The same for a collection with `fields`. It also refuses any other field,
  // and a value of a type that its field never holds. `id` and `_id` are the
  // item's id, unless a field has that name.
  static absl::StatusOr<Filter> Parse(std::string_view text,
                                      const Fields& fields);

  // `field IS NOT NULL`, or without `present`, `field IS NULL`.
  static absl::StatusOr<Filter> Has(const std::string& field,
                                    bool present = true);

  Filter And(const Filter& other) const;

  bool matches_all() const { return root_ == nullptr; }

  // Filters with one key match the same items. Empty if matches_all().
  const std::string& key() const { return key_; }

  struct Node;
  const Node* root() const { return root_.get(); }

 private:
  std::string key_;
  std::shared_ptr<Node> root_;
};

}  // namespace nearbound
