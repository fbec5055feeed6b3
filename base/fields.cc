#include "base/fields.h"

#include <algorithm>
#include <numeric>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "base/status.h"

namespace nearbound {
namespace {

constexpr size_t kMostListed = 20;
constexpr size_t kLongestCompared = 64;

// Levenshtein's, whatever the letter case.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> costs(b.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : a) {
    size_t diagonal = costs[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (absl::ascii_tolower(letter) !=
                                          absl::ascii_tolower(b[j - 1]));
      diagonal = costs[j];
      costs[j] = std::min({replaced, costs[j] + 1, costs[j - 1] + 1});
    }
  }
  return costs.back();
}

std::string Cure(const Fields& fields, std::string_view name) {
  if (fields.empty()) return "Its items have no metadata.";
  std::string_view nearest;
  size_t least = std::min<size_t>(3, (name.size() + 1) / 2);
  std::vector<std::string> listed;
  for (const auto& [known, types] : fields) {
    if (listed.size() < kMostListed)
      listed.push_back(absl::StrFormat("\"%.64s\"", known));
    if (std::max(known.size(), name.size()) > kLongestCompared) continue;
    if (const size_t distance = EditDistance(name, known); distance < least) {
      least = distance;
      nearest = known;
    }
  }
  if (!nearest.empty()) return absl::StrFormat("Did you mean \"%s\"?", nearest);
  return absl::StrFormat("It has %s%s.", absl::StrJoin(listed, ", "),
                         fields.size() > kMostListed ? " and more" : "");
}

}  // namespace

std::vector<FieldType> FieldTypes::List() const {
  std::vector<FieldType> types;
  for (int number = 1; bits_ >> number != 0; ++number) {
    if (Has(FieldType{number})) types.push_back(FieldType{number});
  }
  return types;
}

std::string FieldTypes::ToString() const {
  constexpr const char* kNames[] = {
      "text",       "integers",      "doubles",          "bools",
      "timestamps", "lists of text", "lists of integers"};
  return absl::StrJoin(List(), " and ", [&](std::string* text, FieldType type) {
    *text += kNames[static_cast<int>(type) - 1];
  });
}

absl::Status CheckField(const Fields& fields, std::string_view name,
                        std::string_view user) {
  if (fields.contains(name) || !AreAllKnown(fields)) return absl::OkStatus();
  return InvalidArgument(
      "%s names the field \"%.200s\", which the collection does not have. %s A "
      "field that no item has yet can be declared by updating the collection.",
      user, name, Cure(fields, name));
}

}  // namespace nearbound
