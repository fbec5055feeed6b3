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

  google::protobuf::Arena* get() { return &arena_; }

  // Runs `parse`, which fills a message on this arena from untrusted bytes. Two
  // bytes can stand for an object of a hundred, so a limit on the bytes does
  // not bound the memory. ResourceExhausted past 256 MiB, a third of the memory
  // limit, or what is free.
  absl::Status Parse(Work parse);

  // Runs `build`, which fills a reply on this arena, and interrupts it with
  // std::bad_alloc past the budget. That gives ResourceExhausted.
  absl::Status Build(Work build);

  // Counts what the arena took outside Parse and Build.
  void Recount();

 private:
  struct Scope;

  static void* Allocate(size_t bytes);
  absl::Status Run(Work work, size_t limit, const char* name);

  // An arena's allocator is a plain function, so this is how it finds its own.
  static thread_local Scope* scope_;

  const size_t max_parsed_bytes_;
  MemoryBudget::Reservation reservation_;
  // Enough for a single search and its reply.
  alignas(16) char first_block_[8192];
  google::protobuf::Arena arena_;
};

}  // namespace nearbound
