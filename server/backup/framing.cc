#include "server/backup/framing.h"

#include <bit>
#include <cstring>

#include "base/hash.h"
#include "base/status.h"

namespace nearbound::backup {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kSignature = "NEARBOUND BACKUP ";
constexpr std::string_view kFirstLine = "NEARBOUND BACKUP 2\n";
constexpr std::string_view kFirstLineOfFormat1 = "NEARBOUND BACKUP 1\n";
constexpr size_t kPrefixBytes = sizeof(uint32_t) + sizeof(uint64_t);
// Twice the largest record, which is an imported model.
constexpr uint32_t kMaxRecordBytes = 128 << 20;

absl::Status Damaged(uint64_t offset) {
  return InvalidArgument(
      "the backup is damaged in the record at byte %d; nothing was restored. "
      "Use another copy of it.",
      offset);
}

}  // namespace

std::string FrameWriter::Frame(std::string_view record) {
  std::string bytes(started_ ? "" : kFirstLine);
  started_ = true;
  const auto length = static_cast<uint32_t>(record.size());
  checksum_ = StableHash(record, checksum_);
  bytes += AsBytes<uint32_t>({&length, 1});
  bytes += AsBytes<uint64_t>({&checksum_, 1});
  return bytes += record;
}

absl::Status FrameReader::Feed(
    std::string_view bytes,
    absl::FunctionRef<absl::Status(std::string_view)> visit) {
  pending_ += bytes;
  std::string_view rest = pending_;
  if (!started_) {
    const std::string_view line = rest.substr(0, kFirstLine.size());
    if (!kFirstLine.starts_with(line) &&
        !kFirstLineOfFormat1.starts_with(line)) {
      return InvalidArgument(
          "%s", rest.starts_with(kSignature)
                    ? "the backup has a later format than this release reads. "
                      "Upgrade Nearbound."
                    : "the file is not a Nearbound backup");
    }
    if (rest.size() < kFirstLine.size()) return absl::OkStatus();
    rest.remove_prefix(kFirstLine.size());
    started_ = true;
  }
  while (rest.size() >= kPrefixBytes) {
    const uint64_t offset = offset_ + pending_.size() - rest.size();
    uint32_t length = 0;
    uint64_t checksum = 0;
    std::memcpy(&length, rest.data(), sizeof(length));
    std::memcpy(&checksum, rest.data() + sizeof(length), sizeof(checksum));
    if (length > kMaxRecordBytes) return Damaged(offset);
    if (rest.size() < kPrefixBytes + length) break;
    const std::string_view record = rest.substr(kPrefixBytes, length);
    checksum_ = StableHash(record, checksum_);
    if (checksum != checksum_) return Damaged(offset);
    RETURN_IF_ERROR(visit(record));
    rest.remove_prefix(kPrefixBytes + length);
  }
  offset_ += pending_.size() - rest.size();
  pending_.erase(0, pending_.size() - rest.size());
  return absl::OkStatus();
}

}  // namespace nearbound::backup
