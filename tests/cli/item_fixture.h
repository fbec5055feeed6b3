#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "cli/files/item_file.h"
#include "cli/files/json_lines.h"
#include "tests/cli/file_fixture.h"

namespace nearbound {

// Reads files of items for `destination`.
class ItemFixture : public FileFixture {
 protected:
  absl::StatusOr<std::vector<v1::Item>> ReadItems(
      const ItemFileOptions& options) const {
    ASSIGN_OR_RETURN(ItemFile file, ItemFile::Open(options, destination));
    std::vector<v1::Item> items(file.size());
    for (v1::Item& item : items) RETURN_IF_ERROR(file.Next(item).status());
    return items;
  }

  // The items as JSON Lines with single quotes, or the error.
  std::string Show(const ItemFileOptions& options) const {
    const auto items = ReadItems(options);
    if (!items.ok()) return items.status().ToString();
    std::string text;
    for (const v1::Item& item : *items) text += ToJsonLine(item);
    std::ranges::replace(text, '"', '\'');
    return text;
  }

  std::string Read(const std::string& bytes, const Layout& layout = {}) {
    return Show({.path = Save("items", bytes), .layout = layout});
  }

  FileSurvey Survey(const std::string& bytes, const Layout& layout = {}) {
    return ItemFile::Open({.path = Save("items", bytes), .layout = layout},
                          destination)
        .value()
        .survey();
  }

  std::string Notes(const std::string& bytes) {
    return absl::StrJoin(Survey(bytes).notes, " ");
  }

  void Remember(const std::string& name,
                std::initializer_list<v1::Field::Type> types) {
    v1::Field& field = *destination.collection.add_fields();
    field.set_name(name);
    for (const v1::Field::Type type : types) field.add_types(type);
  }

  Destination destination = {.use = Destination::kImport};
};

}  // namespace nearbound
