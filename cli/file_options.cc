#include "cli/file_options.h"

#include "absl/strings/str_split.h"
#include "cli/signals.h"
#include "cli/terminal.h"

namespace nearbound {
namespace {

constexpr const char* kGroup = "File options";

}  // namespace

void BindEncoding(Command& command, std::string& encoding) {
  command.Bind("--encoding", encoding, "Of text files, such as latin1 (UTF-8)")
      .Takes("NAME")
      .group = kGroup;
}

void BindLayout(Command& command, ItemFileOptions& options) {
  Layout& layout = options.layout;
  command.Bind("--id-column", layout.id_column, "The column of ids (id)")
      .Takes("NAME")
      .group = kGroup;
  const auto set_columns = [&layout](const std::string& text) {
    layout.vector_columns = absl::StrSplit(text, ',');
    return absl::OkStatus();
  };
  command
      .AddOption("--vector-columns",
                 "The vector's columns, such as x,y or first..last",
                 set_columns)
      .Takes("NAMES")
      .group = kGroup;
  for (const bool header : {true, false}) {
    const auto set_header = [&layout, header](const std::string& /*text*/) {
      layout.header = header;
      return absl::OkStatus();
    };
    command
        .AddOption(header ? "--header" : "--no-header",
                   header ? "The table's first row is names"
                          : "The table's first row is data",
                   set_header)
        .Takes("")
        .group = kGroup;
  }
  BindEncoding(command, options.encoding);
}

ItemRules RulesOf(const v1::Collection& collection) {
  return {.collection = collection.name(),
          .dimension = static_cast<int>(collection.dimension()),
          .nonzero = collection.metric() == v1::COSINE};
}

absl::StatusOr<ItemFile> OpenItems(const ItemFileOptions& options,
                                   ItemRules rules) {
  absl::StatusOr<ItemFile> file;
  {
    ProgressBar bar;
    file = ItemFile::Open(options, std::move(rules), [&](double share) {
      bar.Show("checking " + options.path, share);
      return CheckStopSignals();
    });
  }
  if (file.ok() && !file->Interpretation().empty()) {
    PrintNote(file->Interpretation());
  }
  return file;
}

v1::Point TakePoint(v1::Item& item) {
  v1::Point point;
  point.mutable_vector()->mutable_values()->Swap(item.mutable_vector());
  return point;
}

}  // namespace nearbound
