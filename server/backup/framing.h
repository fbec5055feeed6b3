// A backup file is the line "NEARBOUND BACKUP 2" and then records. Each is a
// 32-bit length, a 64-bit checksum (both little-endian) and that many bytes.
// The checksum is XXH3 seeded with the one before it, so that a lost, repeated
// or moved record is noticed as well as a damaged one. Format 1 differs
// only in having fewer kinds of content.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace nearbound::backup {

class FrameWriter {
 public:
  // The next bytes of the file.
  std::string Frame(std::string_view record);

 private:
  bool started_ = false;
  uint64_t checksum_ = 0;
};

// The bytes may come from anyone; every fault is InvalidArgument.
class FrameReader {
 public:
  // Takes the next bytes, cut anywhere, and visits each record they complete.
  absl::Status Feed(std::string_view bytes,
                    absl::FunctionRef<absl::Status(std::string_view)> visit);

  // The bytes of an incomplete record that it holds.
  size_t pending_bytes() const { return pending_.size(); }

  // Whether the bytes so far end where a record does.
  bool at_boundary() const { return pending_.empty(); }

 private:
  bool started_ = false;
  uint64_t checksum_ = 0;
  uint64_t offset_ = 0;  // Of pending_ in the file.
  std::string pending_;
};

}  // namespace nearbound::backup
