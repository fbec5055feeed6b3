// The options of commands that read files.
#pragma once

#include <string>

#include "cli/command.h"
#include "cli/files/item_file.h"
#include "cli/files/judgement_file.h"
#include "nearbound/v1/collections.pb.h"

namespace nearbound {

void BindEncoding(Command& command, std::string& encoding);

// Everything in `options` but its two paths.
void BindLayout(Command& command, ItemFileOptions& options);

// For files whose metadata is kept.
void BindDateFormat(Command& command, Layout& layout);

// Which columns hold the judgements, and what their labels and queries mean.
void BindJudgementLayout(Command& command, JudgementFileOptions& options);

// Checks the file with a progress bar, and says how its columns were read.
absl::StatusOr<ItemFile> OpenItems(const ItemFileOptions& options,
                                   Destination destination);

// The same for queries, whose columns are matched to the collection's.
absl::StatusOr<ItemFile> OpenQueries(const ItemFileOptions& options,
                                     const v1::Collection& collection);

}  // namespace nearbound
