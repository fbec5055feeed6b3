// `nearbound import`.

#include "cli/commands.h"
#include "cli/fields.h"
#include "cli/file_options.h"
#include "cli/session.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "cli/upload.h"

namespace nearbound {
namespace {

struct ImportOptions {
  ItemFileOptions file;
  bool no_wait = false;
};

// Checks the whole file against the collection, then creates that if need be.
absl::StatusOr<ItemFile> Prepare(const Session& session,
                                 v1::CreateCollectionRequest wanted,
                                 const ItemFileOptions& options) {
  const absl::StatusOr<v1::Collection> existing =
      session.Describe(wanted.collection());
  if (!existing.ok() && !absl::IsNotFound(existing.status())) {
    return existing.status();
  }
  ItemRules rules = {.nonzero = wanted.metric() == v1::COSINE};
  if (existing.ok()) {
    const bool cosine = rules.nonzero;
    rules = RulesOf(*existing);
    if (wanted.metric() != v1::BASE_METRIC_UNSPECIFIED &&
        cosine != rules.nonzero) {
      return FailedPrecondition(
          "collection \"%s\" has the metric %s, which cannot change; leave out "
          "--metric, or import into another collection",
          wanted.collection(), rules.nonzero ? "cosine" : "euclidean");
    }
  }
  rules.unique_ids = true;
  ASSIGN_OR_RETURN(ItemFile file, OpenItems(options, std::move(rules)));
  if (existing.ok()) return file;

  wanted.set_dimension(file.dimension());
  const absl::Status created =
      session.client().CreateCollection(wanted).status();
  // Another import got there first, so the file must suit what that created.
  if (absl::IsAlreadyExists(created)) {
    ASSIGN_OR_RETURN(const v1::Collection other,
                     session.Describe(wanted.collection()));
    if ((other.metric() == v1::COSINE) == (wanted.metric() == v1::COSINE) &&
        other.dimension() == wanted.dimension()) {
      return file;
    }
  }
  RETURN_IF_ERROR(created);
  return file;
}

absl::Status Import(const Session& session,
                    const v1::CreateCollectionRequest& wanted,
                    const ImportOptions& options) {
  absl::StatusOr<ItemFile> file = Prepare(session, wanted, options.file);
  if (!file.ok()) {
    return Error(file.status().code(), "%s; nothing was written",
                 file.status().message());
  }
  // From here on an interruption has something to account for.
  CatchStopSignals();
  const std::string& collection = wanted.collection();
  ASSIGN_OR_RETURN(
      const v1::UpsertItemsResponse reply,
      UploadItems(session.client(), collection, file->size(),
                  [&](v1::Item& item) { return file->Next(item); }));
  if (!options.no_wait) {
    RETURN_IF_ERROR(At("every row was written, but indexing has not finished",
                       WaitUntilIndexed(session.client(), collection)));
  }
  return session.Show(reply, [&](const v1::UpsertItemsResponse& whole) {
    PrintLine(absl::StrFormat("Imported %s of dimension %d into %s.",
                              Counted(whole.upserted_count(), "item"),
                              file->dimension(), collection));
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
            "Vectors as .npy, CSV, TSV or JSON Lines; - is standard input")
      .Required();
  BindField(command, "--metric", wanted,
            "How a new collection compares vectors (euclidean)");
  command
      .Bind("--metadata", options.file.metadata_path,
            "A table of ids and metadata, with one row for each vector")
      .Takes("FILE");
  command.Bind("--no-wait", options.no_wait,
               "Return once the items are written, before they are indexed");
  BindLayout(command, options.file);
  session.Runs(command, [&] { return Import(session, wanted, options); });
}

}  // namespace nearbound
