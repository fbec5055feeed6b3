// `nearbound import`.

#include "cli/commands.h"
#include "cli/fields.h"
#include "cli/file_options.h"
#include "cli/row_numbers.h"
#include "cli/session.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "cli/upload.h"

namespace nearbound {
namespace {

struct ImportOptions {
  ItemFileOptions file;
  bool no_wait = false;
  bool replace_metadata = false;

  // For a file without ids.
  bool append = false;
  bool replace = false;
  std::optional<int64_t> first_id;
};

// A file that may be written, with everything that its requests need.
struct Prepared {
  ItemFile file;
  v1::UpsertItemsRequest settings;
  int64_t first_id = 0;
  size_t dimension = 0;
  bool created = false;
};

absl::Status CheckMetric(const v1::CreateCollectionRequest& wanted,
                         const v1::Collection& collection) {
  const v1::BaseMetric metric = collection.metric();
  if (wanted.metric() == v1::BASE_METRIC_UNSPECIFIED ||
      wanted.metric() == metric) {
    return absl::OkStatus();
  }
  return FailedPrecondition(
      "collection \"%s\" has the metric %s, which cannot change; leave out "
      "--metric, or import into another collection",
      wanted.collection(), KeyOf(v1::BaseMetric_Name(metric)));
}

absl::Status CheckTextSettings(const v1::CreateCollectionRequest& wanted,
                               const v1::Collection& collection) {
  const v1::TextSettings& given = wanted.text();
  const v1::TextSettings& text = collection.text();
  for (const auto& [option, ours, theirs] :
       {std::tuple("--embedder", given.embedder(), text.embedder()),
        {"--text-field", given.field(), text.field()},
        {"--language", given.language(), text.language()}}) {
    if (ours.empty() || ours == theirs) continue;
    return FailedPrecondition(
        "collection \"%s\" was made with %s, which cannot change; leave out "
        "%s, or use `nearbound collections copy`",
        wanted.collection(),
        theirs.empty() ? absl::StrFormat("no %s", option)
                       : absl::StrFormat("%s %s", option, theirs),
        option);
  }
  return absl::OkStatus();
}

absl::Status CheckSettings(const v1::CreateCollectionRequest& wanted,
                           const v1::Collection& collection) {
  RETURN_IF_ERROR(CheckMetric(wanted, collection));
  return CheckTextSettings(wanted, collection);
}

// As much of a new collection as reading its file depends on.
v1::Collection Foresee(const v1::CreateCollectionRequest& wanted) {
  v1::Collection collection;
  collection.set_metric(wanted.metric());
  if (!wanted.has_text()) return collection;
  v1::TextSettings& text = *collection.mutable_text() = wanted.text();
  if (text.field().empty()) text.set_field("text");
  v1::Field& field = *collection.add_fields();
  field.set_name(text.field());
  field.add_types(v1::Field::TEXT);
  return collection;
}

// Gives the rows of a file without ids numbers that overwrite nothing unasked.
absl::Status NumberRows(const Client& client, const ImportOptions& options,
                        bool has_items, Prepared& prepared) {
  ItemFile& file = prepared.file;
  if (file.has_ids()) {
    if (!options.append && !options.first_id) return absl::OkStatus();
    return InvalidArgument(
        "the file has ids; leave out --append and --first-id, or ignore them "
        "with --no-id-column");
  }
  const std::string& collection = prepared.settings.collection();
  prepared.first_id = options.first_id.value_or(0);
  if (has_items && options.append) {
    ASSIGN_OR_RETURN(prepared.first_id, NextFreeNumber(client, collection));
  } else if (has_items && !options.replace) {
    RETURN_IF_ERROR(file.Rewind(prepared.first_id));
    RETURN_IF_ERROR(RefuseOverwriting(client, collection, file));
  }
  return file.Rewind(prepared.first_id);
}

// Checks the whole file against the collection, then creates that if need be.
absl::StatusOr<Prepared> Prepare(const Session& session,
                                 v1::CreateCollectionRequest wanted,
                                 const ImportOptions& options) {
  if (options.append && (options.replace || options.first_id)) {
    return InvalidArgument("--append excludes --replace and --first-id");
  }
  const absl::StatusOr<v1::Collection> existing =
      session.Describe(wanted.collection());
  if (!absl::IsNotFound(existing.status())) RETURN_IF_ERROR(existing.status());
  v1::Collection collection = existing.value_or(Foresee(wanted));
  RETURN_IF_ERROR(CheckSettings(wanted, collection));
  ASSIGN_OR_RETURN(ItemFile file,
                   OpenItems(options.file, {.collection = collection,
                                            .use = Destination::kImport}));
  Prepared prepared = {.file = std::move(file),
                       .dimension = collection.dimension()};
  const FileSurvey& survey = prepared.file.survey();
  prepared.settings.set_collection(wanted.collection());
  for (const std::string& column : survey.vector_columns) {
    prepared.settings.add_vector_columns(column);
  }
  for (const v1::Field& field : collection.fields()) {
    if (!options.replace_metadata && !survey.fields.contains(field.name())) {
      prepared.settings.add_keep_fields(field.name());
    }
  }
  RETURN_IF_ERROR(NumberRows(session.client(), options,
                             collection.item_count() > 0, prepared));
  if (existing.ok()) return prepared;

  wanted.set_dimension(prepared.file.dimension());
  const absl::StatusOr<v1::Collection> created =
      session.client().CreateCollection(wanted);
  if (absl::IsAlreadyExists(created.status())) {
    // Another import got there first. The server checks the dimension, the
    // columns and the types.
    ASSIGN_OR_RETURN(collection, session.Describe(wanted.collection()));
    RETURN_IF_ERROR(CheckSettings(wanted, collection));
    RETURN_IF_ERROR(NumberRows(session.client(), options,
                               collection.item_count() > 0, prepared));
  } else {
    ASSIGN_OR_RETURN(collection, created);
  }
  prepared.dimension = collection.dimension();
  prepared.created = created.ok();
  return prepared;
}

absl::Status Import(const Session& session,
                    const v1::CreateCollectionRequest& wanted,
                    const ImportOptions& options) {
  absl::StatusOr<Prepared> prepared = Prepare(session, wanted, options);
  if (!prepared.ok()) {
    return Error(prepared.status().code(), "%s; nothing was written",
                 prepared.status().message());
  }
  // From here on an interruption has something to account for.
  CatchStopSignals();
  ItemFile& file = prepared->file;
  std::string retry_advice = "Importing the same file again is safe";
  if (options.append) {
    PrintNote(absl::StrFormat("The rows get the ids %d to %d.",
                              prepared->first_id,
                              prepared->first_id + file.size() - 1));
    absl::StrAppendFormat(&retry_advice,
                          " with --first-id %d in place of --append",
                          prepared->first_id);
  }
  const std::string& collection = wanted.collection();
  const absl::StatusOr<v1::UpsertItemsResponse> reply = UploadItems(
      session.client(), prepared->settings, prepared->dimension, file.size(),
      [&](v1::Item& item) { return file.Next(item); }, retry_advice);
  if (!reply.ok()) {
    return Error(reply.status().code(), "%s%s", reply.status().message(),
                 prepared->created ? ". The new collection remains" : "");
  }
  if (!options.no_wait) {
    RETURN_IF_ERROR(At("every row was written, but indexing has not finished",
                       WaitUntilIndexed(session.client(), collection)));
  }
  return session.Show(reply, [&](const v1::UpsertItemsResponse& whole) {
    PrintLine(absl::StrFormat(
        "Imported %s of dimension %d into %s: %d added, %d replaced.",
        Counted(whole.upserted_count(), "item"), prepared->dimension,
        collection, whole.added_count(), whole.replaced_count()));
  });
}

}  // namespace

void AddImportCommand(Command& program, Session& session) {
  Command& command = program.AddCommand(
      "import", "Add or replace items from a file, creating the collection");
  auto& wanted = AddRequest<v1::CreateCollectionRequest>(command);
  auto& options = command.Keep<ImportOptions>();
  command
      .Bind("FILE", options.file.path,
            "Vectors or texts as .npy, CSV, TSV or JSON Lines; - is standard "
            "input")
      .Required();
  BindField(command, "--metric", wanted,
            "How a new collection compares vectors (euclidean; cosine with an "
            "embedder)");
  BindTextSettings(command, *wanted.mutable_text());
  command
      .Bind("--metadata", options.file.metadata_path,
            "A table of ids and metadata, with one row for each vector")
      .Takes("FILE");
  command.Bind("--replace-metadata", options.replace_metadata,
               "Let replaced items lose the fields that the file lacks");
  command.Bind("--append", options.append,
               "Number rows without ids after the collection's highest");
  command.Bind("--replace", options.replace,
               "Let rows without ids overwrite the items with their numbers");
  const auto set_first_id = [&options](const std::string& text) {
    options.first_id = ParseInteger(text);
    if (options.first_id >= 0 && text.size() <= 18) return absl::OkStatus();
    return InvalidArgument("%s is not a whole number of up to 18 digits",
                           Quoted(text));
  };
  command
      .AddOption("--first-id", "Number rows without ids from this (0)",
                 set_first_id)
      .Takes("N");
  command.Bind("--no-wait", options.no_wait,
               "Return once the items are written, before they are indexed");
  BindLayout(command, options.file);
  BindDateFormat(command, options.file.layout);
  session.Runs(command, [&] {
    if (wanted.text().ByteSizeLong() == 0) wanted.clear_text();
    return Import(session, wanted, options);
  });
}

}  // namespace nearbound
