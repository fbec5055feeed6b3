#include "cli/file_options.h"

#include "absl/strings/str_split.h"
#include "cli/signals.h"
#include "cli/terminal.h"

namespace nearbound {
namespace {

constexpr const char* kGroup = "File options";

void BindNames(Command& command, const char* option, const char* help,
               std::vector<std::string>& names) {
  const auto set = [&names](const std::string& text) {
    names = absl::StrSplit(text, ',');
    return absl::OkStatus();
  };
  command.AddOption(option, help, set).Takes("NAMES").group = kGroup;
}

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
  const auto set_no_ids = [&layout](const std::string& /*text*/) {
    layout.has_ids = false;
    return absl::OkStatus();
  };
  command.AddOption("--no-id-column", "No column holds ids", set_no_ids)
      .Takes("")
      .group = kGroup;
  BindNames(command, "--vector-columns",
            "The vector's columns, such as x,y or first..last",
            layout.vector_columns);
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

void BindDateFormat(Command& command, Layout& layout) {
  command
      .Bind("--date-format", layout.date_format,
            "Of dates that are not like 2024-01-31, such as %d/%m/%Y")
      .Takes("FORMAT")
      .group = kGroup;
}

void BindJudgementLayout(Command& command, JudgementFileOptions& options) {
  BindNames(command, "--columns",
            options.triplets
                ? "Names or positions of the columns anchor, nearer and farther"
                : "Names or positions of the columns a, b and similar",
            options.columns);
  command
      .Bind("--query-file", options.query_path,
            "Vectors of the queries that the first of those columns names")
      .Takes("FILE")
      .group = kGroup;
  if (options.triplets) return;
  const auto set_threshold = [&options](const std::string& text) {
    return ParseValue(text, options.threshold.emplace());
  };
  command
      .AddOption("--threshold", "The least grade that means similar",
                 set_threshold)
      .Takes("N")
      .group = kGroup;
}

absl::StatusOr<ItemFile> OpenItems(const ItemFileOptions& options,
                                   Destination destination) {
  absl::StatusOr<ItemFile> file;
  {
    ProgressBar bar;
    file = ItemFile::Open(options, std::move(destination), [&](double share) {
      bar.Show("checking " + options.path, share);
      return CheckStopSignals();
    });
  }
  if (!file.ok()) return file;
  for (const std::string& note : file->survey().notes) PrintNote(note);
  return file;
}

absl::StatusOr<ItemFile> OpenQueries(const ItemFileOptions& options,
                                     const v1::Collection& collection) {
  return OpenItems(options, {.collection = collection});
}

}  // namespace nearbound
