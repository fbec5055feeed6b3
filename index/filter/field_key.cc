#include "index/filter/field_key.h"

#include <bit>
#include <cstdint>

#include "base/hash.h"

namespace nearbound {
namespace {

constexpr uint64_t kSign = uint64_t{1} << 63;

std::string Start(KeyKind kind) { return {static_cast<char>(kind)}; }

void AppendBigEndian(uint64_t value, int bytes, std::string& key) {
  while (bytes-- > 0) key.push_back(static_cast<char>(value >> (8 * bytes)));
}

// The nearest double, then what an integer differs from that by.
std::string NumberKey(double nearest, int remainder) {
  const auto bits = std::bit_cast<uint64_t>(nearest + 0.0);  // -0 becomes 0.
  std::string key = Start(KeyKind::kNumber);
  AppendBigEndian(bits & kSign ? ~bits : bits | kSign, 8, key);
  AppendBigEndian(remainder + 0x8000, 2, key);
  return key;
}

std::string TimeKey(absl::Time time) {
  const timespec parts = absl::ToTimespec(time);
  std::string key = Start(KeyKind::kTime);
  AppendBigEndian(static_cast<uint64_t>(parts.tv_sec) ^ kSign, 8, key);
  AppendBigEndian(parts.tv_nsec, 4, key);
  return key;
}

std::string TextKey(std::string_view text) {
  std::string key =
      Start(KeyKind::kString).append(text.substr(0, kOrderedStringBytes));
  if (text.size() > kOrderedStringBytes) {
    AppendBigEndian(StableHash(text), 8, key);
  }
  return key;
}

}  // namespace

std::string KeyOf(const MetadataValue& value) {
  if (const auto* text = std::get_if<std::string>(&value)) {
    return TextKey(*text);
  }
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    const auto nearest = static_cast<double>(*integer);
    return NumberKey(
        nearest, static_cast<int>(*integer - static_cast<__int128>(nearest)));
  }
  if (const auto* real = std::get_if<double>(&value))
    return NumberKey(*real, 0);
  if (const auto* flag = std::get_if<bool>(&value)) {
    return Start(KeyKind::kBool) + (*flag ? '1' : '0');
  }
  if (const auto* time = std::get_if<absl::Time>(&value)) return TimeKey(*time);
  return Start(KeyKind::kList);
}

}  // namespace nearbound
