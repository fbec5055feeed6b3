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

// `existing` is null if the collection is yet to be created.
absl::StatusOr<ItemRules> RulesFor(const v1::CreateCollectionRequest& wanted,
                                   const v1::Collection* existing) {
  const bool cosine = wanted.metric() == v1::COSINE;
  ItemRules rules =
      existing ? RulesOf(*existing) : ItemRules{.nonzero = cosine};
  rules.unique_ids = true;
  if (wanted.metric() == v1::BASE_METRIC_UNSPECIFIED ||
      cosine == rules.nonzero) {
    return rules;
  }
  return FailedPrecondition(
      "collection \"%s\" has the metric %s, which cannot change; leave out "
      "--metric, or import into another collection",
      wanted.collection(), cosine ? "euclidean" : "cosine");
}

struct Prepared {
  ItemFile file;
  bool created = false;
};

// Checks the whole file against the collection, then creates that if need be.
absl::StatusOr<Prepared> Prepare(const Session& session,
                                 v1::CreateCollectionRequest wanted,
                                 const ItemFileOptions& options) {
  const absl::StatusOr<v1::Collection> existing =
      session.Describe(wanted.collection());
  if (!absl::IsNotFound(existing.status())) RETURN_IF_ERROR(existing.status());
  ASSIGN_OR_RETURN(ItemRules rules,
                   RulesFor(wanted, existing.ok() ? &*existing : nullptr));
  ASSIGN_OR_RETURN(ItemFile file, OpenItems(options, std::move(rules)));
  if (existing.ok()) return Prepared{.file = std::move(file)};

  wanted.set_dimension(file.dimension());
  const absl::Status created =
      session.client().CreateCollection(wanted).status();
  if (absl::IsAlreadyExists(created)) {
    // Another import got there first. The server checks the dimension.
    ASSIGN_OR_RETURN(const v1::Collection other,
                     session.Describe(wanted.collection()));
    RETURN_IF_ERROR(RulesFor(wanted, &other).status());
  } else {
    RETURN_IF_ERROR(created);
  }
  return Prepared{.file = std::move(file), .created = created.ok()};
}

absl::Status Import(const Session& session,
                    const v1::CreateCollectionRequest& wanted,
                    const ImportOptions& options) {
  absl::StatusOr<Prepared> prepared = Prepare(session, wanted, options.file);
  if (!prepared.ok()) {
    return Error(prepared.status().code(), "%s; nothing was written",
                 prepared.status().message());
  }
  // From here on an interruption has something to account for.
  CatchStopSignals();
  ItemFile& file = prepared->file;
  const std::string& collection = wanted.collection();
  const absl::StatusOr<v1::UpsertItemsResponse> reply =
      UploadItems(session.client(), collection, file.size(),
                  [&](v1::Item& item) { return file.Next(item); });
  if (!reply.ok()) {
    return Error(reply.status().code(), "%s%s", reply.status().message(),
                 prepared->created ? ". The new collection remains" : "");
  }
  if (!options.no_wait) {
    RETURN_IF_ERROR(At("every row was written, but indexing has not finished",
                       WaitUntilIndexed(session.client(), collection)));
  }
  return session.Show(reply, [&](const v1::UpsertItemsResponse& whole) {
    PrintLine(absl::StrFormat("Imported %s of dimension %d into %s.",
                              Counted(whole.upserted_count(), "item"),
                              file.dimension(), collection));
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
