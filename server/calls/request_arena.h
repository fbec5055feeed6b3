#pragma once

#include <google/protobuf/arena.h>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace nearbound {

// Memory for one call's messages, freed at once.
class RequestArena {
 public:
  RequestArena();

  google::protobuf::Arena* get() { return &arena_; }

  // Runs `parse`, which fills a message on such an arena from untrusted bytes.
  // Two bytes can stand for an object of a hundred, so a limit on the bytes
  // does not bound the memory: this one is ResourceExhausted past 256 MiB.
  static absl::Status Parse(absl::FunctionRef<absl::Status()> parse);

 private:
  // Enough for a single search and its reply.
  alignas(16) char first_block_[8192];
  google::protobuf::Arena arena_;
};

}  // namespace nearbound
