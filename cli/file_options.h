// The options of commands that read files.
#pragma once

#include <string>

#include "cli/command.h"
#include "cli/files/item_file.h"
#include "nearbound/v1/collections.pb.h"

namespace nearbound {

void BindEncoding(Command& command, std::string& encoding);

// Everything in `options` but its two paths.
void BindLayout(Command& command, ItemFileOptions& options);

// What `collection` asks of a vector.
ItemRules RulesOf(const v1::Collection& collection);

// Checks the file with a progress bar, and says how its columns were read.
absl::StatusOr<ItemFile> OpenItems(const ItemFileOptions& options,
                                   ItemRules rules);

// Moves the vector out of `item`.
v1::Point TakePoint(v1::Item& item);

}  // namespace nearbound
