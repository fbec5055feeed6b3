#include "base/hash.h"

#include <xxhash.h>

#include <bit>

namespace nearbound {

static_assert(std::endian::native == std::endian::little,
              "Stored vectors, and so their hashes, are little-endian.");

uint64_t StableHash(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace nearbound
