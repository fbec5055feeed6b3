#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "base/workers.h"
#include "index/codes/codec.h"
#include "index/codes/space.h"
#include "index/rows/vectors.h"

namespace nearbound {

// Bytes that span all but the extreme quantiles of `vectors`, so that an
// outlier cannot coarsen them. Quick to find, and good enough for a scan. For a
// dot product, whose codes clamp nothing, bytes around the mean.
CodecParameters CoverRange(const Vectors& vectors, const Distance& distance);

struct FittedCodec {
  CodecParameters Wide() const {
    return {.center = bytes.center, .lift = bytes.lift};
  }

  CodecParameters bytes;
  // Whether those cannot rank near neighbours, so that floats would be faster.
  bool too_coarse = false;
};

// Chooses the bytes that best reproduce the distances between `vectors` and
// their near neighbours. There must be at least one vector.
absl::StatusOr<FittedCodec> FitCodec(const Vectors& vectors,
                                     const Distance& distance,
                                     const Workers& workers);

// A code for each row.
absl::StatusOr<Space> EncodeAll(const Vectors& vectors,
                                std::shared_ptr<const Codec> codec,
                                const Workers& workers);

}  // namespace nearbound
