#include "server/calls/request_arena.h"

#include <algorithm>
#include <limits>
#include <new>
#include <utility>

#include "base/status.h"
#include "base/workers.h"

namespace nearbound {
namespace {

constexpr size_t kMaxParsedBytes = 256 << 20;
// This much is counted but never refused, so that small calls get through.
constexpr size_t kSmallBytes = 256 << 10;

google::protobuf::ArenaOptions OptionsFor(char* block, size_t bytes,
                                          void* (*allocate)(size_t)) {
  google::protobuf::ArenaOptions options;
  options.initial_block = block;
  options.initial_block_size = bytes;
  options.start_block_size = 2 * bytes;
  options.max_block_size = 1 << 20;
  options.block_alloc = allocate;
  options.block_dealloc = [](void* memory, size_t) {
    ::operator delete(memory);
  };
  return options;
}

}  // namespace

// One run of Parse or Build.
struct RequestArena::Scope {
  absl::Status Take(size_t bytes) {
    const size_t total = reservation.bytes() + bytes;
    if (total > limit) {
      return Error(
          absl::StatusCode::kResourceExhausted,
          "the request has so many entries that they would take more than the "
          "limit of %d MiB in memory. Split it into several.",
          limit >> 20);
    }
    if (total > kSmallBytes) {
      return reservation.Grow(bytes, MemoryBudget::Purpose::kCall, name);
    }
    reservation.Resize(total);
    return absl::OkStatus();
  }

  MemoryBudget::Reservation& reservation;
  const size_t limit;
  const char* const name;
  absl::Status refusal;
};

thread_local RequestArena::Scope* RequestArena::scope_ = nullptr;

RequestArena::RequestArena(MemoryBudget& memory)
    : max_parsed_bytes_(std::min(kMaxParsedBytes, memory.limit() / 3)),
      reservation_(memory.Hold()),
      arena_(OptionsFor(first_block_, sizeof(first_block_), Allocate)) {}

absl::Status RequestArena::Parse(Work parse) {
  return Run(parse, max_parsed_bytes_, "the rest of this request");
}

absl::Status RequestArena::Build(Work build) {
  return Run(build, std::numeric_limits<size_t>::max(),
             "the rest of the reply");
}

void RequestArena::Recount() { reservation_.Resize(arena_.SpaceAllocated()); }

void* RequestArena::Allocate(size_t bytes) {
  if (scope_ != nullptr) {
    scope_->refusal.Update(scope_->Take(bytes));
    if (!scope_->refusal.ok()) throw std::bad_alloc();
  }
  return ::operator new(bytes);
}

absl::Status RequestArena::Run(Work work, size_t limit, const char* name) {
  Scope scope = {reservation_, limit, name};
  Scope* const outer = std::exchange(scope_, &scope);
  const absl::Status status = CatchExceptions(work);
  scope_ = outer;
  return scope.refusal.ok() ? status : scope.refusal;
}

}  // namespace nearbound
