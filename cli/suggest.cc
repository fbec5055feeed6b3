// `nearbound pairs suggest`.

#include <algorithm>
#include <filesystem>
#include <map>

#include "absl/strings/str_cat.h"
#include "cli/commands.h"
#include "cli/fields.h"
#include "cli/files/cells.h"
#include "cli/files/item_writer.h"
#include "cli/files/judgement_file.h"
#include "cli/session.h"
#include "cli/terminal.h"

namespace nearbound {
namespace {

// The label comes early, and each field of a stands beside that of b.
std::string SuggestionsCsv(const v1::SuggestPairsResponse& reply) {
  std::map<std::string, std::string> fields;  // By the name of their columns.
  for (const v1::SuggestedPair& pair : reply.pairs()) {
    for (const v1::Item* item : {&pair.a(), &pair.b()}) {
      for (const auto& [field, value] : item->metadata()) {
        fields.emplace(KeyOf(field), field);
      }
    }
  }
  std::vector<std::string> names = {"a", "b", "similar"};
  for (const auto& [key, field] : fields) {
    names.insert(names.end(), {"a." + field, "b." + field});
  }
  names.insert(names.end(), {"distance", "source", "model_version"});
  std::string text = CsvLine(names);
  for (const v1::SuggestedPair& pair : reply.pairs()) {
    std::vector<std::string> cells = {SuggestedIdCell(pair.a().id()),
                                      SuggestedIdCell(pair.b().id()), ""};
    for (const auto& [key, field] : fields) {
      cells.insert(cells.end(), {MetadataCell(pair.a(), field),
                                 MetadataCell(pair.b(), field)});
    }
    cells.insert(cells.end(), {absl::StrCat(pair.distance()),
                               reply.for_trial() ? "trial" : "suggested",
                               absl::StrCat(pair.model_version())});
    text += CsvLine(cells);
  }
  // A spreadsheet needs the byte-order mark to read the rest as UTF-8.
  const bool ascii =
      std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; });
  return (ascii ? "" : "\xef\xbb\xbf") + text;
}

absl::Status Suggest(const Session& session,
                     const v1::SuggestPairsRequest& request,
                     const std::string& path) {
  // It may hold labels that someone has typed and not yet added.
  if (std::filesystem::is_regular_file(path) && path != "-") {
    return Error(absl::StatusCode::kAlreadyExists,
                 "%s exists; remove it, or give another name", path);
  }
  ASSIGN_OR_RETURN(const v1::SuggestPairsResponse reply,
                   session.client().SuggestPairs(request));
  if (session.json() && path == "-") return Session::PrintJson(reply);
  RETURN_IF_ERROR(WriteWholeFile(path, SuggestionsCsv(reply)));
  if (reply.for_trial()) {
    PrintNote(
        "These pairs are for the running trial, and count once both of a query "
        "are labelled. Keep the columns source and model_version, but hide "
        "model_version and distance from the judge: they tell which model "
        "chose a pair.");
  }
  if (path == "-") return absl::OkStatus();
  return session.Show(reply, [&](const auto& /*reply*/) {
    PrintLine(absl::StrFormat(
        "Wrote %s to %s. Fill in the column similar with yes or no, then give "
        "the file to `nearbound pairs add`.",
        Counted(reply.pairs_size(), "pair"), path));
  });
}

}  // namespace

void AddSuggestCommand(Command& pairs, Session& session) {
  Command& command =
      pairs.AddCommand("suggest", "Write the pairs most worth labelling");
  auto& request = AddRequest<v1::SuggestPairsRequest>(command);
  auto& path = command.Keep<std::string>() = "-";
  command.Bind("FILE", path, "A new CSV file (standard output)");
  BindField(command, "--count", request, "How many pairs (100)");
  BindField(command, "--seed", request, "Another seed gives other pairs");
  BindField(command, "--ignore-trial", request,
            "Choose the pairs that teach most, even while a trial runs");
  session.Runs(command, [&] { return Suggest(session, request, path); });
}

}  // namespace nearbound
