// `nearbound search`, `compare` and `embed`.

#include <cstdio>
#include <future>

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

namespace nearbound {
namespace {

using Points = google::protobuf::RepeatedPtrField<v1::Point>;

constexpr int kBatchPoints = 1000;

// Points from the command line, or else the file that holds them.
struct PointOptions {
  ItemFileOptions file;
  Points given;
};

struct PointBatch {
  std::vector<std::string> names;  // Ids, or positions from 0.
  Points points;
};

void BindPoints(Command& command, PointOptions& options) {
  command
      .Bind("--file", options.file.path,
            "Vectors as .npy, CSV, TSV or JSON Lines; - is standard input")
      .Takes("FILE");
  const auto add_id = [&options](const std::string& text) {
    options.given.Add()->set_id(text);
    return CheckText(text);
  };
  command.AddOption("--id", "A stored item; may be repeated", add_id)
      .Takes("ID")
      .repeated = true;
  const auto add_vector = [&options](const std::string& text) -> absl::Status {
    ASSIGN_OR_RETURN(const std::vector<double> values, ParseVector(text));
    return SetVector(values,
                     *options.given.Add()->mutable_vector()->mutable_values());
  };
  command.AddOption("--vector", "A vector; may be repeated", add_vector)
      .Takes("1,2,3")
      .repeated = true;
}

// Passes on the points in batches, which `visit` may empty.
absl::Status ForEachBatch(
    const Session& session, const std::string& collection,
    const PointOptions& options, int batch_size,
    const std::function<absl::Status(PointBatch&)>& visit) {
  const auto is_id = [](const v1::Point& point) { return point.has_id(); };
  const int ways = static_cast<int>(!options.file.path.empty()) +
                   static_cast<int>(std::ranges::any_of(options.given, is_id)) +
                   static_cast<int>(!std::ranges::all_of(options.given, is_id));
  if (ways != 1) {
    return InvalidArgument("give exactly one of --file, --id and --vector");
  }
  PointBatch batch = {.points = options.given};
  for (const v1::Point& point : options.given) {
    batch.names.push_back(point.has_id() ? point.id()
                                         : std::to_string(batch.names.size()));
  }
  if (!batch.names.empty()) return visit(batch);

  ASSIGN_OR_RETURN(const v1::Collection state, session.Describe(collection));
  ASSIGN_OR_RETURN(ItemFile file, OpenItems(options.file, RulesOf(state)));
  ProgressBar bar;
  v1::Item item;
  for (int64_t row = 1; row <= file.size(); ++row) {
    RETURN_IF_ERROR(file.Next(item).status());
    batch.names.push_back(item.id());
    *batch.points.Add() = TakePoint(item);
    if (row % batch_size != 0 && row < file.size()) continue;
    RETURN_IF_ERROR(visit(batch));
    batch = {};
    // On a terminal the results themselves show the progress.
    if (!OutputIsTerminal()) bar.Show(options.file.path, row, file.size());
  }
  return absl::OkStatus();
}

std::string ProbabilityText(bool known, float probability) {
  return known ? absl::StrFormat("%.3f", probability) : "";
}

void PrintNeighbors(const std::vector<std::string>& queries,
                    const v1::SearchResponse& reply) {
  Table table = {{"QUERY", "MODEL", "RANK", "ID", "DISTANCE", "PROBABILITY",
                  "METADATA", "VECTOR"}};
  for (int query = 0; query < reply.results_size(); ++query) {
    const v1::SearchResult& result = reply.results(query);
    int rank = 0;
    for (const v1::Neighbor& neighbor : result.neighbors()) {
      table.push_back({queries[query], std::to_string(result.model_version()),
                       std::to_string(++rank), neighbor.id(),
                       absl::StrCat(neighbor.distance()),
                       ProbabilityText(neighbor.has_match_probability(),
                                       neighbor.match_probability()),
                       MetadataText(neighbor.metadata()),
                       VectorText(neighbor.vector())});
    }
  }
  PrintFilledColumns(std::move(table), "No items match.");
}

absl::Status PrintResults(bool json, const std::vector<std::string>& queries,
                          const v1::SearchResponse& reply) {
  if (reply.details_missing()) {
    PrintNote(
        "The store is unreachable, so some metadata or vectors are missing.");
  }
  if (!json) {
    PrintNeighbors(queries, reply);
    return absl::OkStatus();
  }
  for (const v1::SearchResult& result : reply.results()) {
    RETURN_IF_ERROR(Session::PrintJson(result));
  }
  return absl::OkStatus();
}

absl::Status Search(const Session& session, const v1::SearchRequest& settings,
                    const PointOptions& points) {
  constexpr int kBatchNeighbors = 100'000;
  const int batch_size =
      std::clamp(kBatchNeighbors / std::max(settings.k(), 1), 1, kBatchPoints);
  // One batch is printed while the next is searched.
  std::future<absl::Status> printed;
  const auto finish_printing = [&] {
    return printed.valid() ? printed.get() : absl::OkStatus();
  };
  const auto search = [&](PointBatch& batch) -> absl::Status {
    v1::SearchRequest request = settings;
    *request.mutable_queries() = std::move(batch.points);
    ASSIGN_OR_RETURN(v1::SearchResponse reply,
                     session.client().Search(std::move(request)));
    RETURN_IF_ERROR(finish_printing());
    printed = std::async(std::launch::async, PrintResults, session.json(),
                         std::move(batch.names), std::move(reply));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(
      ForEachBatch(session, settings.collection(), points, batch_size, search));
  return finish_printing();
}

void AddSearch(Command& command, Session& session) {
  auto& request = AddRequest<v1::SearchRequest>(command);
  auto& points = command.Keep<PointOptions>();
  BindPoints(command, points);
  BindSearchSettings(command, request);
  BindField(command, "--min-probability", request,
            "Leave out neighbors less likely than this to be similar");
  BindField(command, "--max-distance", request,
            "Leave out farther neighbors; needs --model-version");
  BindField(command, "--model-version", request,
            "Fail unless this model is live");
  BindField(command, "--preview-model-version", request,
            "Search under this model instead of the live one");
  BindField(command, "--include-metadata", request, "Show neighbors' metadata");
  BindField(command, "--include-vectors", request, "Show neighbors' vectors");
  BindLayout(command, points.file);
  session.Runs(command, [&] { return Search(session, request, points); });
}

struct CompareOptions {
  std::string path;
  std::string encoding;
  v1::PointPair given;
};

absl::Status ReadPairs(const CompareOptions& options,
                       v1::CompareRequest& request) {
  if (options.path.empty() != options.given.b().has_id() ||
      options.given.a().has_id() != options.given.b().has_id()) {
    return InvalidArgument("give either two ids or --file");
  }
  if (options.path.empty()) {
    *request.add_pairs() = options.given;
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(std::vector<v1::Pair> pairs,
                   ReadAllPairs(options.path, options.encoding,
                                /*labelled=*/false));
  for (v1::Pair& pair : pairs) {
    v1::PointPair& points = *request.add_pairs();
    points.mutable_a()->Swap(pair.mutable_a());
    points.mutable_b()->Swap(pair.mutable_b());
  }
  return absl::OkStatus();
}

absl::Status Compare(const Session& session, v1::CompareRequest& request,
                     const CompareOptions& options) {
  RETURN_IF_ERROR(ReadPairs(options, request));
  const auto name = [](const v1::Point& point) {
    return point.has_id() ? point.id() : "(vector)";
  };
  const auto print = [&](const v1::CompareResponse& reply) {
    Table table = {{"A", "B", "DISTANCE", "PROBABILITY", "MODEL"}};
    for (int i = 0; i < reply.comparisons_size(); ++i) {
      const v1::Comparison& comparison = reply.comparisons(i);
      table.push_back({name(request.pairs(i).a()), name(request.pairs(i).b()),
                       absl::StrCat(comparison.distance()),
                       ProbabilityText(comparison.has_match_probability(),
                                       comparison.match_probability()),
                       std::to_string(reply.model_version())});
    }
    PrintFilledColumns(std::move(table), "");
  };
  return session.Show(session.client().Compare(request), print);
}

void AddCompare(Command& command, Session& session) {
  auto& request = AddRequest<v1::CompareRequest>(command);
  auto& options = command.Keep<CompareOptions>();
  BindField(command, "A", *options.given.mutable_a(), "An item's id", "id");
  BindField(command, "B", *options.given.mutable_b(), "Another's", "id");
  command.Bind("--file", options.path, "Pairs, in the columns a and b")
      .Takes("FILE");
  BindEncoding(command, options.encoding);
  session.Runs(command, [&] { return Compare(session, request, options); });
}

absl::Status Embed(const Session& session, const std::string& collection,
                   const PointOptions& points, const std::string& output) {
  std::optional<ItemWriter> writer;
  std::optional<int> model_version;
  const auto embed = [&](PointBatch& batch) -> absl::Status {
    v1::EmbedRequest request;
    request.set_collection(collection);
    *request.mutable_points() = std::move(batch.points);
    ASSIGN_OR_RETURN(v1::EmbedResponse reply,
                     session.client().Embed(std::move(request)));
    if (session.json() && output == "-") return Session::PrintJson(reply);
    if (model_version.value_or(reply.model_version()) !=
        reply.model_version()) {
      return absl::AbortedError("another model went live meanwhile; repeat");
    }
    model_version = reply.model_version();
    if (!writer) {
      ASSIGN_OR_RETURN(
          writer, ItemWriter::Create(
                      output, FormatOfName(output).value_or(FileFormat::kCsv),
                      reply.embeddings(0).values_size(), {}));
    }
    v1::Item item;
    for (int i = 0; i < reply.embeddings_size(); ++i) {
      item.set_id(batch.names[i]);
      item.mutable_vector()->Swap(
          reply.mutable_embeddings(i)->mutable_values());
      RETURN_IF_ERROR(writer->Write(item));
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(
      ForEachBatch(session, collection, points, kBatchPoints, embed));
  return writer ? writer->Commit() : absl::OkStatus();
}

void AddEmbed(Command& command, Session& session) {
  auto& request = AddRequest<v1::EmbedRequest>(command);
  auto& points = command.Keep<PointOptions>();
  auto& output = command.Keep<std::string>() = "-";
  BindPoints(command, points);
  command
      .Bind("--output", output,
            "A .npy, .csv, .tsv or .jsonl file (CSV on standard output)")
      .Takes("FILE");
  BindLayout(command, points.file);
  session.Runs(command, [&] {
    return Embed(session, request.collection(), points, output);
  });
}

}  // namespace

void AddQueryCommands(Command& program, Session& session) {
  AddSearch(program.AddCommand("search", "Find the nearest items"), session);
  AddCompare(program.AddCommand("compare", "Measure the distance within pairs"),
             session);
  AddEmbed(program.AddCommand("embed", "Map vectors into the learned space"),
           session);
}

}  // namespace nearbound
