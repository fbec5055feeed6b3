#pragma once

#include <google/protobuf/arena.h>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "base/memory_budget.h"

namespace nearbound {

// Memory for one call's messages, which is reserved as they grow and freed at
// once. The contents of long strings lie outside it. For one thread at a time.
class RequestArena {
 public:
  using Work = absl::FunctionRef<absl::Status()>;

  explicit RequestArena(MemoryBudget& memory);
  ~RequestArena();

  google::protobuf::Arena* get() { return &arena_; }

  // Runs `parse`, which fills a message on this arena from untrusted bytes. Two
  // bytes can stand for an object of a hundred, so a limit on the bytes does
  // not bound the memory. ResourceExhausted past 256 MiB, a third of the memory
  // limit, or what is free.
  absl::Status Parse(Work parse);

  // Runs `build`, which fills a reply on this arena, and interrupts it with
  // std::bad_alloc past the budget. That gives ResourceExhausted. Meanwhile the
  // reply counts twice, so that none is built which could not be encoded.
  absl::Status Build(Work build);

  // During Build, reserves strings that are about to join the reply.
  absl::Status ReserveStrings(size_t bytes) { return Reserve(bytes); }

  // Counts what the arena took outside Parse and Build.
  void Recount();

 private:
  static void* Allocate(size_t bytes);
  absl::Status Run(Work work);
  absl::Status Reserve(size_t bytes);

  // The arena whose Parse or Build this thread is in. An arena's allocator is a
  // plain function, so this is how it finds its own.
  static thread_local RequestArena* current_;

  const size_t max_parsed_bytes_;
  MemoryBudget::Reservation reservation_;
  bool building_ = false;
  absl::Status refusal_;
  // Enough for a single search and its reply.
  alignas(16) char first_block_[8192];
  google::protobuf::Arena arena_;
};

}  // namespace nearbound
