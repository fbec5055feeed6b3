#pragma once

#include <algorithm>
#include <span>

#include "index/rows/pages.h"

namespace nearbound {

// Values side by side, which it owns or which lie in a mapped file. The same
// structures thus serve while they are built and after they were written.
template <typename T>
class Array {
 public:
  using value_type = T;

  Array() = default;
  // The values are left for the caller to write.
  explicit Array(size_t size)
      : owned_(MakePages<T>(size)), values_(owned_.get(), size) {}
  Array(size_t size, T value) : Array(size) {
    std::ranges::fill(values_, value);
  }

  static Array Copy(std::span<const T> values) {
    Array copy(values.size());
    std::ranges::copy(values, copy.begin());
    return copy;
  }

  // `values` must outlive the result, which must not be written to.
  static Array View(std::span<const T> values) {
    Array view;
    view.values_ = {const_cast<T*>(values.data()), values.size()};
    return view;
  }

  size_t size() const { return values_.size(); }
  size_t size_bytes() const { return values_.size_bytes(); }
  bool empty() const { return values_.empty(); }
  void Truncate(size_t size) { values_ = values_.first(size); }

  T* data() { return values_.data(); }
  const T* data() const { return values_.data(); }
  T* begin() { return data(); }
  const T* begin() const { return data(); }
  T* end() { return data() + size(); }
  const T* end() const { return data() + size(); }
  T& operator[](size_t i) { return data()[i]; }
  const T& operator[](size_t i) const { return data()[i]; }

 private:
  Pages<T> owned_;
  std::span<T> values_;
};

}  // namespace nearbound
