#include "server/http/json_place.h"

#include "base/status.h"

namespace nearbound {

std::string Shortened(std::string_view text, size_t limit) {
  return std::string(text.substr(0, limit)) +
         (text.size() > limit ? "..." : "");
}

std::string JsonPlace::ToString() const {
  if (parent == nullptr) return "the request";
  if (index >= 0) return absl::StrFormat("%s[%d]", parent->ToString(), index);
  return (parent->parent ? parent->ToString() + "." : "") + Shortened(key);
}

absl::Status JsonPlace::Refuse(std::string_view reason) const {
  return InvalidArgument("%s %s.", ToString(), reason);
}

absl::Status JsonPlace::Expected(JsonElement found,
                                 const std::string& wanted) const {
  if (found.is_array() || found.is_object()) return Refuse("must be " + wanted);
  return Refuse(absl::StrFormat("is %s, but must be %s",
                                Shortened(simdjson::minify(found)), wanted));
}

}  // namespace nearbound
