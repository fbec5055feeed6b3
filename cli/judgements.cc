// `nearbound pairs` and `triplets`.

#include <set>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "cli/commands.h"
#include "cli/fields.h"
#include "cli/file_options.h"
#include "cli/files/cells.h"
#include "cli/files/item_writer.h"
#include "cli/files/judgement_file.h"
#include "cli/reports.h"
#include "cli/session.h"
#include "cli/terminal.h"
#include "cli/upload.h"

namespace nearbound {
namespace {

using Kind = v1::Judgement::KindCase;

// As much as the server takes at once, so that most files are one transaction.
constexpr int kBatchJudgements = 100'000;
constexpr size_t kBatchBytes = 60 << 20;

struct Batch {
  v1::AddJudgementsRequest request;
  std::vector<std::string> places;
};

// Empty at the end of the file.
absl::StatusOr<Batch> ReadBatch(JudgementFile& file,
                                const v1::Collection& collection) {
  Batch batch;
  batch.request.set_collection(collection.name());
  v1::Judgement judgement;
  for (size_t bytes = 0;
       batch.places.size() < kBatchJudgements && bytes < kBatchBytes;) {
    ASSIGN_OR_RETURN(const bool found, file.Next(judgement));
    if (!found) break;
    bytes += judgement.ByteSizeLong();
    for (const v1::Point* point : PointsOf(judgement)) {
      if (!point->text().empty())
        bytes += collection.dimension() * sizeof(float);
    }
    *batch.request.add_judgements() = std::move(judgement);
    batch.places.push_back(file.Place());
  }
  return batch;
}

absl::StatusOr<absl::flat_hash_set<std::string>> KnownIds(const Client& client,
                                                          const Batch& batch) {
  std::set<std::string> named;
  for (const v1::Judgement& judgement : batch.request.judgements()) {
    for (const v1::Point* point : PointsOf(judgement)) {
      if (point->has_id()) named.insert(point->id());
    }
  }
  absl::flat_hash_set<std::string> known;
  if (named.empty()) return known;
  v1::GetItemsRequest request;
  request.set_collection(batch.request.collection());
  request.set_allow_missing(true);
  request.set_omit_vectors(true);
  for (const std::string& id : named) request.add_ids(id);
  ASSIGN_OR_RETURN(const v1::GetItemsResponse reply,
                   client.GetItems(std::move(request)));
  for (const v1::Item& item : reply.items()) known.insert(item.id());
  return known;
}

// Finds what the server would refuse, to name its line. With `allow_missing`,
// it removes the judgements on unknown items instead, and returns their count.
absl::StatusOr<int> CheckBatch(const Client& client,
                               const v1::Collection& collection,
                               bool allow_missing, Batch& batch) {
  ASSIGN_OR_RETURN(const auto known, KnownIds(client, batch));
  auto& judgements = *batch.request.mutable_judgements();
  int kept = 0;
  for (int row = 0; row < judgements.size(); ++row) {
    bool missing = false;
    for (const v1::Point* point : PointsOf(judgements[row])) {
      if (point->has_vector()) {
        RETURN_IF_ERROR(At(batch.places[row],
                           CheckVector(collection, point->vector().values())));
      } else if (point->has_id() && !known.contains(point->id())) {
        missing = true;
        if (allow_missing) continue;
        return NotFound(
            "%s: collection %s has no item with the id %s; import it first, or "
            "skip such rows with --allow-missing",
            batch.places[row], Quoted(collection.name()), Quoted(point->id()));
      }
    }
    if (!missing) judgements.SwapElements(kept++, row);
  }
  const int skipped = judgements.size() - kept;
  judgements.DeleteSubrange(kept, skipped);
  return skipped;
}

// Returns how many rows name an unknown item.
absl::StatusOr<int64_t> CheckFile(const Client& client,
                                  const v1::Collection& collection,
                                  const std::string& path, bool allow_missing,
                                  JudgementFile& file) {
  int64_t rows = 0;
  int64_t skipped = 0;
  while (true) {
    ASSIGN_OR_RETURN(Batch batch, ReadBatch(file, collection));
    if (batch.places.empty()) break;
    rows += batch.places.size();
    ASSIGN_OR_RETURN(const int missing,
                     CheckBatch(client, collection, allow_missing, batch));
    skipped += missing;
  }
  if (rows == 0) {
    return InvalidArgument(
        "%s has no %s", path,
        file.blank_count() > 0 ? "labels; fill in the column similar" : "rows");
  }
  if (skipped == rows) {
    return NotFound(
        "every row of %s names an item that collection %s lacks; import the "
        "items first",
        path, Quoted(collection.name()));
  }
  RETURN_IF_ERROR(file.Rewind());
  return skipped;
}

absl::Status Account(const absl::Status& failure, int64_t written,
                     int64_t uncertain) {
  if (written + uncertain == 0) {
    return Error(failure.code(), "%s; nothing was added", failure.message());
  }
  return Error(
      failure.code(),
      "%s; the first %d judgements were added and the next %d may have "
      "been. Adding the same file again is safe",
      failure.message(), written, uncertain);
}

void PrintAdded(const v1::AddJudgementsResponse& reply) {
  std::string line = "Added " + Counted(reply.added_count(), "judgement");
  if (reply.replaced_count() > 0) {
    absl::StrAppendFormat(&line, " and replaced %d, of which %d were reversed",
                          reply.replaced_count(), reply.reversed_count());
  }
  PrintLine(line + ".");
}

struct AddOptions {
  JudgementFileOptions file;
  bool allow_missing = false;
};

absl::Status Add(const Session& session, const std::string& name,
                 const AddOptions& options) {
  ASSIGN_OR_RETURN(v1::Collection collection, session.Describe(name));
  collection.set_name(name);  // An alias keeps tokens of its own.
  const Client& client = session.client();
  auto file = JudgementFile::Open(options.file, collection);
  if (!file.ok()) return Account(file.status(), 0, 0);
  // A listing includes the judgements on items that were deleted since.
  const bool allow_missing = options.allow_missing || file->IsListing();
  const absl::StatusOr<int64_t> skipped =
      CheckFile(client, collection, options.file.path, allow_missing, *file);
  if (!skipped.ok()) return Account(skipped.status(), 0, 0);

  v1::AddJudgementsResponse whole;
  for (int64_t written = 0;;) {
    absl::StatusOr<Batch> batch = ReadBatch(*file, collection);
    if (!batch.ok()) return Account(batch.status(), written, 0);
    if (batch->places.empty()) break;
    if (*skipped > 0) {
      const auto checked =
          CheckBatch(client, collection, allow_missing, *batch);
      if (!checked.ok()) return Account(checked.status(), written, 0);
    }
    const int64_t size = batch->request.judgements_size();
    if (size == 0) continue;
    const auto part = client.AddJudgements(std::move(batch->request));
    if (!part.ok()) {
      return Account(part.status(), written,
                     MayHaveApplied(part.status()) ? size : 0);
    }
    written += size;
    whole.set_added_count(whole.added_count() + part->added_count());
    whole.set_replaced_count(whole.replaced_count() + part->replaced_count());
    whole.set_reversed_count(whole.reversed_count() + part->reversed_count());
    whole.set_consistency_token(part->consistency_token());
  }
  if (file->blank_count() > 0) {
    PrintNote("Skipped " + Counted(file->blank_count(), "row") +
              " with a blank label.");
  }
  if (*skipped > 0) {
    PrintNote("Skipped " + Counted(*skipped, "row") +
              " with an item that the collection lacks.");
  }
  return session.Show(whole, PrintAdded);
}

void AddAdd(Command& command, Session& session, Kind kind) {
  auto& request = AddRequest<v1::AddJudgementsRequest>(command);
  auto& options = command.Keep<AddOptions>();
  options.file.triplets = kind == v1::Judgement::kTriplet;
  command
      .Bind("FILE", options.file.path,
            options.file.triplets
                ? "A table with the columns anchor, nearer and farther"
                : "A table with the columns a, b and similar")
      .Required();
  command.Bind("--allow-missing", options.allow_missing,
               "Skip the rows that name an unknown item");
  const auto set_judge = [&options](const std::string& text) -> absl::Status {
    RETURN_IF_ERROR(CheckText(text));
    options.file.judge = text;
    return CheckJudge(text);
  };
  command
      .AddOption("--judge", "Who judged the rows that name no judge", set_judge)
      .Takes("NAME");
  BindJudgementLayout(command, options.file);
  BindEncoding(command, options.file.encoding);
  session.Runs(command,
               [&] { return Add(session, request.collection(), options); });
}

std::string CsvLineOf(const v1::Judgement& judgement) {
  std::vector<std::string> cells = {Guarded(judgement.id())};
  const std::vector<const v1::Point*> points = PointsOf(judgement);
  for (const v1::Point* point : points) cells.push_back(Guarded(point->id()));
  if (judgement.has_pair()) {
    cells.emplace_back(judgement.pair().similar() ? "1" : "0");
  }
  cells.push_back(KeyOf(v1::Judgement::Source_Name(judgement.source())));
  cells.push_back(std::to_string(judgement.model_version()));
  for (const v1::Point* point : points) {
    cells.push_back(VectorText(point->vector().values()));
  }
  cells.insert(cells.end(), {Guarded(judgement.judge()), judgement.time(),
                             judgement.is_void() ? "1" : "0"});
  for (const v1::Point* point : points) cells.push_back(Guarded(point->text()));
  return CsvLine(cells);
}

absl::Status List(const Session& session, v1::ListJudgementsRequest request,
                  Kind kind) {
  ASSIGN_OR_RETURN(const auto output, OutputFile::Create("-"));
  std::string text =
      kind == v1::Judgement::kPair
          ? "id,a,b,similar,source,model_version,a_vector,b_vector"
          : "id,anchor,nearer,farther,source,model_version,anchor_vector,"
            "nearer_vector,farther_vector";
  text += ",judge,time,void,";
  text += kind == v1::Judgement::kPair
              ? "a_text,b_text\n"
              : "anchor_text,nearer_text,farther_text\n";
  request.set_page_size(10'000);
  return session.client().ListJudgements(request, [&](const auto& page) {
    v1::ListJudgementsResponse kept;
    for (const v1::Judgement& judgement : page.judgements()) {
      if (judgement.kind_case() == kind) *kept.add_judgements() = judgement;
    }
    if (session.json()) return Session::PrintJson(kept);
    for (const auto& judgement : kept.judgements())
      text += CsvLineOf(judgement);
    return output->Write(std::exchange(text, ""));
  });
}

void AddList(Command& command, Session& session, Kind kind) {
  auto& request = AddRequest<v1::ListJudgementsRequest>(command);
  const auto set_item = [&request](const std::string& text) {
    request.mutable_point()->set_id(text);
    return CheckText(text);
  };
  command
      .AddOption("--query", "Only the judgements that name this item", set_item)
      .Takes("ID");
  BindField(command, "--judge", request,
            "Only this judge's; an empty name is the unnamed judge")
      .Takes("NAME");
  session.Runs(command, [&, kind] { return List(session, request, kind); });
}

void AddDelete(Command& command, Session& session) {
  auto& request = AddRequest<v1::DeleteJudgementsRequest>(command);
  BindField(command, "ID", request, "The judgements' ids, as listed", "ids");
  BindField(command, "--all", request,
            "Delete every judgement instead, pairs and triplets alike");
  session.Runs(command, [&] {
    return session.Show(
        session.client().DeleteJudgements(request), [](const auto& reply) {
          PrintLine("Deleted " + Counted(reply.deleted_count(), "judgement") +
                    ".");
        });
  });
}

}  // namespace

void AddJudgementCommands(Command& program, Session& session) {
  Command& pairs =
      program.AddCommand("pairs", "Judgements that two items are alike or not");
  AddAdd(pairs.AddCommand("add", "Add pairs from a file"), session,
         v1::Judgement::kPair);
  AddSuggestCommand(pairs, session);
  AddList(pairs.AddCommand("list", "Print the pairs as CSV"), session,
          v1::Judgement::kPair);
  AddDelete(pairs.AddCommand("delete", "Delete judgements"), session);

  Command& triplets = program.AddCommand(
      "triplets", "Judgements that one item is nearer than another");
  AddAdd(triplets.AddCommand("add", "Add triplets from a file"), session,
         v1::Judgement::kTriplet);
  AddList(triplets.AddCommand("list", "Print the triplets as CSV"), session,
          v1::Judgement::kTriplet);
  AddDelete(triplets.AddCommand("delete", "Delete judgements"), session);
}

}  // namespace nearbound
