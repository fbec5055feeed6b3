// `nearbound get`, `list`, `count`, `delete` and `export`.

#include "cli/commands.h"
#include "cli/fields.h"
#include "cli/files/cells.h"
#include "cli/files/item_writer.h"
#include "cli/reports.h"
#include "cli/session.h"
#include "cli/signals.h"
#include "cli/terminal.h"

namespace nearbound {
namespace {

constexpr int kPageSize = 10'000;
constexpr const char* kFilterHelp = "Only items whose metadata meets this";

template <typename Reply>
void PrintItems(const Reply& reply) {
  Table table = {{"ID", "METADATA", "VECTOR"}};
  for (const v1::Item& item : reply.items()) {
    table.push_back(
        {item.id(), MetadataText(item.metadata()), VectorText(item.vector())});
  }
  PrintFilledColumns(std::move(table), "No items match.");
}

void AddGet(Command& command, Session& session) {
  auto& request = AddRequest<v1::GetItemsRequest>(command);
  BindField(command, "ID", request, "The items' ids", "ids").Required();
  BindField(command, "--allow-missing", request, "Leave out unknown ids");
  BindField(command, "--omit-vectors", request, "Show ids and metadata alone");
  session.Runs(command, [&] {
    return session.Show(session.client().GetItems(request),
                        PrintItems<v1::GetItemsResponse>);
  });
}

void AddList(Command& command, Session& session) {
  auto& request = AddRequest<v1::ListItemsRequest>(command);
  auto& include_vectors = command.Keep<bool>();
  BindField(command, "--filter", request, kFilterHelp);
  command.Bind("--include-vectors", include_vectors, "Show the vectors too");
  session.Runs(command, [&] {
    request.set_page_size(kPageSize);
    request.set_omit_vectors(!include_vectors);
    return session.client().ListItems(request, [&](const auto& page) {
      return session.Show(page, PrintItems<v1::ListItemsResponse>);
    });
  });
}

void AddCount(Command& command, Session& session) {
  auto& request = AddRequest<v1::CountItemsRequest>(command);
  BindField(command, "--filter", request, kFilterHelp);
  session.Runs(command, [&] {
    return session.Show(
        session.client().CountItems(request),
        [](const auto& reply) { PrintLine(std::to_string(reply.count())); });
  });
}

void AddDelete(Command& command, Session& session) {
  auto& request = AddRequest<v1::DeleteItemsRequest>(command);
  BindField(command, "ID", request, "The items' ids", "ids");
  BindField(command, "--filter", request,
            "Delete the items whose metadata meets this instead");
  BindField(command, "--allow-missing", request, "Ignore unknown ids");
  session.Runs(command, [&] {
    return session.Show(
        session.client().DeleteItems(request), [](const auto& reply) {
          PrintLine("Deleted " + Counted(reply.deleted_count(), "item") + ".");
        });
  });
}

struct ExportOptions {
  std::string path;
  std::string metadata_path;
  std::string format;
};

absl::StatusOr<FileFormat> FormatFor(const std::string& path,
                                     const std::string& chosen) {
  if (chosen.empty() && path == "-") return FileFormat::kJsonLines;
  const std::optional<FileFormat> format =
      FormatOfName(chosen.empty() ? path : "." + chosen);
  if (format) return *format;
  return InvalidArgument(
      "cannot tell the format of %s; end its name in .npy, .csv, .tsv or "
      ".jsonl",
      path);
}

// The names of the listed items' metadata, which a table's header needs.
absl::StatusOr<std::set<std::string>> FieldsOf(const Client& client,
                                               v1::ListItemsRequest request) {
  std::set<std::string> fields;
  request.set_omit_vectors(true);
  RETURN_IF_ERROR(client.ListItems(request, [&](const auto& page) {
    for (const v1::Item& item : page.items()) {
      for (const auto& [field, value] : item.metadata()) fields.insert(field);
    }
    return CheckStopSignals();
  }));
  return fields;
}

// The writer of the vectors, and then that of the metadata if it is separate.
absl::StatusOr<std::vector<ItemWriter>> CreateWriters(
    const Client& client, const v1::ListItemsRequest& request,
    const ExportOptions& options, int dimension) {
  ASSIGN_OR_RETURN(const FileFormat format,
                   FormatFor(options.path, options.format));
  const bool separate = format == FileFormat::kNpy;
  FileFormat metadata_format = format;
  if (separate && !options.metadata_path.empty()) {
    ASSIGN_OR_RETURN(metadata_format, FormatFor(options.metadata_path, ""));
  }
  if (metadata_format == FileFormat::kNpy ||
      separate == options.metadata_path.empty()) {
    return InvalidArgument(
        "a .npy file cannot hold ids, so it needs --metadata FILE.csv; no "
        "other "
        "format takes that");
  }
  std::set<std::string> fields;
  if (metadata_format != FileFormat::kJsonLines) {
    ASSIGN_OR_RETURN(fields, FieldsOf(client, request));
  }
  std::vector<ItemWriter> writers;
  ASSIGN_OR_RETURN(ItemWriter first,
                   ItemWriter::Create(options.path, format, dimension, fields));
  writers.push_back(std::move(first));
  if (!separate) return writers;
  ASSIGN_OR_RETURN(
      ItemWriter second,
      ItemWriter::Create(options.metadata_path, metadata_format, 0, fields));
  writers.push_back(std::move(second));
  return writers;
}

absl::Status Export(const Session& session, v1::ListItemsRequest request,
                    const ExportOptions& options) {
  request.set_page_size(kPageSize);
  ASSIGN_OR_RETURN(const v1::Collection state,
                   session.Describe(request.collection()));
  CatchStopSignals();
  ASSIGN_OR_RETURN(
      std::vector<ItemWriter> writers,
      CreateWriters(session.client(), request, options, state.dimension()));
  v1::CountItemsResponse written;
  {
    ProgressBar bar;
    const auto write = [&](const v1::ListItemsResponse& page) -> absl::Status {
      for (const v1::Item& item : page.items()) {
        for (ItemWriter& writer : writers) RETURN_IF_ERROR(writer.Write(item));
      }
      written.set_count(written.count() + page.items_size());
      if (options.path != "-") {
        bar.Show("exporting", written.count(), state.item_count());
      }
      return CheckStopSignals();
    };
    RETURN_IF_ERROR(session.client().ListItems(request, write));
  }
  for (ItemWriter& writer : writers) RETURN_IF_ERROR(writer.Commit());
  if (options.path == "-" || options.metadata_path == "-") {
    return absl::OkStatus();
  }
  return session.Show(written, [&](const auto& reply) {
    PrintLine(absl::StrFormat("Exported %s to %s.",
                              Counted(reply.count(), "item"), options.path));
  });
}

void AddExport(Command& command, Session& session) {
  auto& request = AddRequest<v1::ListItemsRequest>(command);
  auto& options = command.Keep<ExportOptions>();
  command
      .Bind("FILE", options.path,
            "A .npy, .csv, .tsv or .jsonl file; - is standard output")
      .Required();
  command
      .Bind("--metadata", options.metadata_path,
            "Where the ids and metadata of a .npy file go")
      .Takes("FILE");
  const auto set_format = [&options](const std::string& text) {
    options.format = text;
    return ParseChoice(text, {"npy", "csv", "tsv", "jsonl"}).status();
  };
  command
      .AddOption("--format", "If FILE's name does not say (jsonl)", set_format)
      .Takes("npy|csv|tsv|jsonl");
  BindField(command, "--filter", request, kFilterHelp);
  session.Runs(command, [&] { return Export(session, request, options); });
}

}  // namespace

void AddItemCommands(Command& program, Session& session) {
  AddGet(program.AddCommand("get", "Show items by id"), session);
  AddList(program.AddCommand("list", "List items"), session);
  AddCount(program.AddCommand("count", "Count items"), session);
  AddDelete(program.AddCommand("delete", "Delete items"), session);
  AddExport(program.AddCommand("export", "Write items to a file"), session);
}

}  // namespace nearbound
