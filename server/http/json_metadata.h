// Plain JSON to metadata.
#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "nearbound/v1/items.pb.h"
#include "server/http/json_place.h"

namespace nearbound {

// A string, a number, a bool, or a list of strings or of integers. A string
// that spells a time is a timestamp, and a number is a double if it has a
// fraction or an exponent.
absl::Status ReadMetadataValue(JsonElement json, const JsonPlace& place,
                               v1::Value& value);

// Gets a field's whole name and its value, which is no object but may be null.
using FieldVisitor = absl::FunctionRef<absl::Status(
    const std::string& name, JsonElement value, const JsonPlace& place)>;

// Visits the fields of an object. Those of a nested one get dotted names, such
// as size.width. Protobuf's form of a Value is refused, lest it be read so.
//
// One long name can stand before a million short ones, so the bytes that are
// repeated that way are taken from `prefix_allowance`, and may not exceed it.
absl::Status ForEachMetadataField(simdjson::dom::object fields,
                                  const JsonPlace& place,
                                  size_t& prefix_allowance, FieldVisitor visit);

}  // namespace nearbound
