// A collection's text settings, and the rules for texts.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "nearbound/v1/collections.pb.h"
#include "nearbound/v1/items.pb.h"
#include "server/store/validation.h"

namespace nearbound {

// Null for settings without a field.
std::shared_ptr<const store::TextSchema> FromProto(
    const v1::TextSettings& settings);
v1::TextSettings ToProto(const store::TextSchema& text);

// Empty if the item has none.
std::string_view TextOf(const store::Schema& schema, const v1::Item& item);

// That a text is neither blank nor too long.
absl::Status CheckText(std::string_view text, const Place& place);

// InvalidArgument if `field` is the text field, which `action` may not touch.
absl::Status CheckNotTextField(const store::Schema& schema,
                               std::string_view field, const char* action);

}  // namespace nearbound
