#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "index/codec.h"
#include "index/numbering.h"
#include "index/pages.h"

namespace nearbound {

// The code of every node, side by side.
class Space {
 public:
  // The codes are left for the caller to write.
  Space(Codec codec, size_t size)
      : codec_(std::move(codec)),
        size_(size),
        codes_(MakePages<uint8_t>(size * codec_.code_size())) {}

  const Codec& codec() const { return codec_; }
  size_t size() const { return size_; }
  size_t memory_bytes() const { return size_ * codec_.code_size(); }
  void Truncate(size_t size) { size_ = size; }

  uint8_t* code(Node node) { return &codes_[node * codec_.code_size()]; }
  const uint8_t* code(Node node) const {
    return &codes_[node * codec_.code_size()];
  }
  std::span<const uint8_t> bytes(Node node) const {
    return {code(node), codec_.code_size()};
  }

  void PrefetchCode(Node node) const {
    Prefetch(code(node), std::min(codec_.code_size(), kPrefetchedBytes));
  }

  void Score(const uint8_t* query, std::span<const Node> nodes,
             uint32_t* scores) const {
    codec_.Score(query, codes_.get(), nodes, scores);
  }
  uint32_t Score(const uint8_t* query, Node node) const {
    uint32_t score = 0;
    Score(query, {&node, 1}, &score);
    return score;
  }

 private:
  Codec codec_;
  size_t size_;
  Pages<uint8_t> codes_;
};

}  // namespace nearbound
