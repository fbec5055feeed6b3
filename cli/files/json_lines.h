// JSON Lines: one object or array a line. The one user of the JSON library,
// which is slow to compile.
#pragma once

#include <memory>
#include <string>

#include "cli/files/item_reader.h"
#include "cli/files/records.h"

namespace nearbound {

// `text` must outlive the result of either.
std::unique_ptr<ItemReader> OpenJsonItems(TextInput& text,
                                          const Layout& layout);
std::unique_ptr<RecordReader> OpenJsonRecords(TextInput& text);

// One line, without its end, in the form that OpenJsonItems reads.
std::string ToJsonLine(const v1::Item& item);

// As JSON, in which a double always has a fraction or an exponent.
std::string ToJsonText(const v1::Value& value);

// Whether `text` is a JSON array of strings, which is then put in `value`.
bool ParseStringList(const std::string& text, v1::Value& value);

}  // namespace nearbound
