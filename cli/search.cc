// `nearbound search`.

#include <algorithm>
#include <future>

#include "absl/strings/str_cat.h"
#include "cli/commands.h"
#include "cli/fields.h"
#include "cli/file_options.h"
#include "cli/files/cells.h"
#include "cli/points.h"
#include "cli/reports.h"
#include "cli/session.h"
#include "cli/terminal.h"

namespace nearbound {
namespace {

absl::Status ExcludeIdColumn(const std::string& path,
                             const std::string& encoding,
                             v1::SearchRequest& request) {
  ItemFileOptions options = {.path = path, .encoding = encoding};
  options.layout.id_column = "id";
  ASSIGN_OR_RETURN(ItemFile file,
                   ItemFile::Open(options, {.use = Destination::kIds}));
  v1::Item item;
  for (int64_t row = 0; row < file.size(); ++row) {
    RETURN_IF_ERROR(file.Next(item).status());
    request.add_exclude(item.id());
  }
  return absl::OkStatus();
}

absl::Status ExcludeLines(const std::string& path, const std::string& encoding,
                          v1::SearchRequest& request) {
  ASSIGN_OR_RETURN(InputFile file, InputFile::Open(path));
  ASSIGN_OR_RETURN(TextInput text, TextInput::Open(file, encoding));
  while (true) {
    ASSIGN_OR_RETURN(const std::string_view line, text.NextFilledLine());
    if (line.empty()) return absl::OkStatus();
    request.add_exclude(
        std::string(line.substr(0, line.find_first_of("\r\n"))));
  }
}

// The server ignores unknown ids, so a table taken for lines would silently
// exclude nothing.
absl::Status ExcludeFile(const std::string& path, const PointOptions& points,
                         v1::SearchRequest& request) {
  if (path == "-" && points.file.path == "-") {
    return InvalidArgument(
        "--file and --exclude-file cannot both read standard input");
  }
  return FormatOfName(path)
             ? ExcludeIdColumn(path, points.file.encoding, request)
             : ExcludeLines(path, points.file.encoding, request);
}

void PrintNeighbors(const std::vector<std::string>& queries, uint32_t offset,
                    const v1::SearchResponse& reply) {
  Table table = {{"QUERY", "MODEL", "GROUP", "RANK", "ID", "SCORE", "DISTANCE",
                  "PROBABILITY", "METADATA", "VECTOR", "TRIAL TOKEN"}};
  for (int query = 0; query < reply.results_size(); ++query) {
    const v1::SearchResult& result = reply.results(query);
    uint32_t rank = 0;
    for (const v1::Neighbor& neighbor : result.neighbors()) {
      // The offset counts groups if there are any, and otherwise neighbors.
      const bool grouped = neighbor.has_group();
      table.push_back(
          {queries[query], std::to_string(result.model_version()),
           grouped ? std::to_string(offset + neighbor.group() + 1) : "",
           std::to_string(++rank + (grouped ? 0 : offset)), neighbor.id(),
           neighbor.has_score() ? absl::StrCat(neighbor.score()) : "",
           neighbor.has_distance() ? absl::StrCat(neighbor.distance()) : "",
           ProbabilityText(neighbor.has_match_probability(),
                           neighbor.match_probability()),
           MetadataText(neighbor.metadata()), VectorText(neighbor.vector())});
      table.back().push_back(rank == 1 ? result.trial_token() : "");
    }
  }
  PrintFilledColumns(std::move(table), "No items match.");
}

absl::Status PrintResults(bool json, const std::vector<std::string>& queries,
                          uint32_t offset, const v1::SearchResponse& reply) {
  if (reply.details_missing()) {
    PrintNote(
        "The store is unreachable, so some metadata or vectors are missing.");
  }
  if (json) return Session::PrintEachAsJson(reply.results());
  PrintNeighbors(queries, offset, reply);
  return absl::OkStatus();
}

absl::Status Search(const Session& session, const v1::SearchRequest& settings,
                    const PointOptions& points) {
  constexpr int kBatchNeighbors = 100'000;
  const int batch_size =
      std::clamp(kBatchNeighbors / std::max(settings.k(), 1) /
                     std::max(settings.group_size(), 1),
                 1, kBatchPoints);
  // One batch is printed while the next is searched.
  std::future<absl::Status> printed;
  const auto finish_printing = [&] {
    return printed.valid() ? printed.get() : absl::OkStatus();
  };
  bool interleaved = false;
  const auto search = [&](PointBatch& batch) -> absl::Status {
    v1::SearchRequest request = settings;
    *request.mutable_queries() = std::move(batch.points);
    ASSIGN_OR_RETURN(v1::SearchResponse reply,
                     session.client().Search(std::move(request)));
    for (const v1::SearchResult& result : reply.results()) {
      interleaved |= !result.trial_token().empty();
    }
    RETURN_IF_ERROR(finish_printing());
    printed =
        std::async(std::launch::async, PrintResults, session.json(),
                   std::move(batch.names), settings.offset(), std::move(reply));
    return absl::OkStatus();
  };
  if (!points.empty()) {
    RETURN_IF_ERROR(ForEachBatch(session, settings.collection(), points,
                                 batch_size, search));
  } else if (settings.like().empty()) {
    return InvalidArgument("give --file, --id, --vector, --text or --like");
  } else {
    PointBatch examples_alone = {.names = {""}};
    RETURN_IF_ERROR(search(examples_alone));
  }
  RETURN_IF_ERROR(finish_printing());
  if (settings.interleave() && !interleaved && !session.json()) {
    PrintNote(
        "Nothing was interleaved: no trial is running, its candidate is still "
        "being indexed, or another option rules it out.");
  }
  return absl::OkStatus();
}

void AddSearch(Command& command, Session& session) {
  auto& request = AddRequest<v1::SearchRequest>(command);
  auto& points = command.Keep<PointOptions>();
  BindPoints(command, points);
  BindIds(command, "--like", *request.mutable_like(),
          "An example to move towards");
  BindIds(command, "--unlike", *request.mutable_unlike(),
          "An example to move away from");
  BindSearchSettings(command, request);
  BindField(command, "--mode", request, "How a text is searched for (hybrid)");
  BindField(command, "--exclude", request,
            "An item to leave out; may be repeated")
      .Takes("ID");
  auto& exclude_path = command.Keep<std::string>();
  command
      .Bind("--exclude-file", exclude_path,
            "Ids to leave out: one a line, or the column id of a .csv, .tsv or "
            ".jsonl file")
      .Takes("FILE");
  BindField(command, "--offset", request, "How many of the nearest to skip");
  BindField(command, "--group-by", request,
            "Find k groups, each of items with one value in this field")
      .Takes("FIELD");
  BindField(command, "--group-size", request,
            "The most neighbors in a group (1)");
  BindField(command, "--min-probability", request,
            "Leave out neighbors less likely than this to be similar");
  BindField(command, "--max-distance", request,
            "Leave out farther neighbors; needs --model-version");
  BindField(command, "--model-version", request,
            "Fail unless this model is live");
  BindField(command, "--preview-model-version", request,
            "Search under this model instead of the live one");
  BindField(
      command, "--interleave", request,
      "In a trial, mix both models' results and give a token for feedback");
  BindField(command, "--include-metadata", request, "Show neighbors' metadata");
  BindField(command, "--include-vectors", request, "Show neighbors' vectors");
  BindLayout(command, points.file);
  session.Runs(command, [&]() -> absl::Status {
    if (!exclude_path.empty()) {
      RETURN_IF_ERROR(
          At("--exclude-file", ExcludeFile(exclude_path, points, request)));
    }
    return Search(session, request, points);
  });
}

}  // namespace

void AddSearchCommand(Command& program, Session& session) {
  AddSearch(program.AddCommand("search", "Find the nearest items"), session);
}

}  // namespace nearbound
