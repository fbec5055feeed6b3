#include "server/calls/request_arena.h"

#include <malloc.h>

#include <algorithm>
#include <new>
#include <utility>

#include "base/status.h"
#include "base/workers.h"

namespace nearbound {
namespace {

constexpr size_t kMaxParsedBytes = 256 << 20;
// This much is counted but never refused, so that small calls get through.
constexpr size_t kSmallBytes = 256 << 10;
constexpr size_t kTrimBytes = 16 << 20;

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

thread_local RequestArena* RequestArena::current_ = nullptr;

RequestArena::RequestArena(MemoryBudget& memory)
    : max_parsed_bytes_(std::min(kMaxParsedBytes, memory.limit() / 3)),
      reservation_(memory.Hold()),
      arena_(OptionsFor(first_block_, sizeof(first_block_), Allocate)) {}

RequestArena::~RequestArena() {
  if (reservation_.bytes() < kTrimBytes) return;
  // Or the strings' pages would stay with this thread, outside the budget.
  arena_.Reset();
  malloc_trim(0);
}

absl::Status RequestArena::Parse(Work parse) { return Run(parse); }

absl::Status RequestArena::Build(Work build) {
  const size_t before = reservation_.bytes();
  building_ = true;
  absl::Status status = Run(build);
  building_ = false;
  reservation_.Resize(before + (reservation_.bytes() - before) / 2);
  return status;
}

void RequestArena::Recount() { reservation_.Resize(arena_.SpaceAllocated()); }

void* RequestArena::Allocate(size_t bytes) {
  if (current_ != nullptr) {
    current_->refusal_.Update(current_->Reserve(bytes));
    if (!current_->refusal_.ok()) throw std::bad_alloc();
  }
  return ::operator new(bytes);
}

absl::Status RequestArena::Run(Work work) {
  RequestArena* const outer = std::exchange(current_, this);
  const absl::Status status = CatchExceptions(work);
  current_ = outer;
  return refusal_.ok() ? status : refusal_;
}

absl::Status RequestArena::Reserve(size_t bytes) {
  if (building_) bytes *= 2;
  const size_t total = reservation_.bytes() + bytes;
  if (total <= kSmallBytes) {
    reservation_.Resize(total);
    return absl::OkStatus();
  }
  if (!building_ && total > max_parsed_bytes_) {
    return Error(absl::StatusCode::kResourceExhausted,
                 "the request has so many entries that they would take more "
                 "than the limit of %d MiB in memory. Split it into several.",
                 max_parsed_bytes_ >> 20);
  }
  return reservation_.Grow(
      bytes, MemoryBudget::Purpose::kCall,
      building_ ? "the rest of the reply" : "the rest of this request");
}

}  // namespace nearbound
