#include "server/calls/request_arena.h"

#include <limits>
#include <new>

#include "absl/cleanup/cleanup.h"

namespace nearbound {
namespace {

constexpr size_t kMaxParsedBytes = 256 << 20;
constexpr size_t kUnlimited = std::numeric_limits<size_t>::max();

// An arena's allocator is a plain function, so this is how it learns its limit.
thread_local size_t allowance = kUnlimited;

struct TooLarge : std::bad_alloc {};

void* Allocate(size_t bytes) {
  if (bytes > allowance) throw TooLarge();
  if (allowance != kUnlimited) allowance -= bytes;
  return ::operator new(bytes);
}

google::protobuf::ArenaOptions OptionsFor(char* block, size_t bytes) {
  google::protobuf::ArenaOptions options;
  options.initial_block = block;
  options.initial_block_size = bytes;
  options.start_block_size = 2 * bytes;
  options.max_block_size = 1 << 20;
  options.block_alloc = Allocate;
  options.block_dealloc = [](void* memory, size_t) {
    ::operator delete(memory);
  };
  return options;
}

}  // namespace

RequestArena::RequestArena()
    : arena_(OptionsFor(first_block_, sizeof(first_block_))) {}

absl::Status RequestArena::Parse(absl::FunctionRef<absl::Status()> parse) {
  allowance = kMaxParsedBytes;
  const absl::Cleanup lift = [] { allowance = kUnlimited; };
  try {
    return parse();
  } catch (const TooLarge&) {
    return absl::ResourceExhaustedError(
        "the request has so many entries that they would take more than the "
        "limit of 256 MiB in memory. Split it into several.");
  }
}

}  // namespace nearbound
