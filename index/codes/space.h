#pragma once

#include <algorithm>
#include <memory>
#include <span>

#include "index/codes/codec.h"
#include "index/rows/array.h"
#include "index/rows/numbering.h"

namespace nearbound {

// The code of every node, side by side.
class Space {
 public:
  Space() = default;  // Has no codec.
  // The codes are left for the caller to write.
  Space(std::shared_ptr<const Codec> codec, size_t size)
      : codec_(std::move(codec)),
        code_size_(codec_->code_size()),
        codes_(size * code_size_) {}

  const Codec& codec() const { return *codec_; }
  const std::shared_ptr<const Codec>& shared_codec() const { return codec_; }
  size_t size() const { return codes_.size() / code_size_; }
  void Truncate(size_t size) { codes_.Truncate(size * code_size_); }
  Array<uint8_t>& codes() { return codes_; }

  uint8_t* code(Node node) { return &codes_[node * code_size_]; }
  const uint8_t* code(Node node) const { return &codes_[node * code_size_]; }
  std::span<const uint8_t> bytes(Node node) const {
    return {code(node), code_size_};
  }

  void PrefetchCode(Node node) const {
    Prefetch(code(node), std::min(code_size_, kPrefetchedBytes));
  }

  void Score(const uint8_t* query, std::span<const Node> nodes,
             uint32_t* scores) const {
    codec_->Score(query, codes_.data(), nodes, scores);
  }

  uint32_t Score(const uint8_t* query, Node node) const {
    uint32_t score = 0;
    Score(query, {&node, 1}, &score);
    return score;
  }

 private:
  std::shared_ptr<const Codec> codec_;
  size_t code_size_ = 1;
  Array<uint8_t> codes_;
};

}  // namespace nearbound
