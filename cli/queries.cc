// `nearbound classify`, `compare` and `embed`.

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/commands.h"
#include "cli/fields.h"
#include "cli/file_options.h"
#include "cli/files/item_writer.h"
#include "cli/files/json_lines.h"
#include "cli/files/judgement_file.h"
#include "cli/points.h"
#include "cli/reports.h"
#include "cli/session.h"
#include "cli/terminal.h"

namespace nearbound {
namespace {

std::string LabelText(const v1::Value& label) {
  return label.has_string_value() ? label.string_value() : ToJsonText(label);
}

void PrintLabels(const std::vector<std::string>& queries,
                 const v1::ClassifyResponse& reply) {
  const auto append_candidate = [](std::string* text, const auto& other) {
    absl::StrAppendFormat(text, "%s (%.3f)", LabelText(other.label()),
                          other.confidence());
  };
  Table table = {{"QUERY", "MODEL", "LABEL", "CONFIDENCE", "OTHERS"}};
  for (int query = 0; query < reply.results_size(); ++query) {
    const v1::Classification& result = reply.results(query);
    table.push_back({queries[query], std::to_string(result.model_version()),
                     result.has_label() ? LabelText(result.label()) : "",
                     ProbabilityText(true, result.confidence()),
                     absl::StrJoin(result.others(), ", ", append_candidate)});
  }
  PrintFilledColumns(std::move(table), "");
}

absl::Status Classify(const Session& session,
                      const v1::ClassifyRequest& settings,
                      const PointOptions& points) {
  const auto classify = [&](PointBatch& batch) -> absl::Status {
    v1::ClassifyRequest request = settings;
    *request.mutable_queries() = std::move(batch.points);
    ASSIGN_OR_RETURN(const v1::ClassifyResponse reply,
                     session.client().Classify(std::move(request)));
    if (session.json()) return Session::PrintEachAsJson(reply.results());
    PrintLabels(batch.names, reply);
    return absl::OkStatus();
  };
  return ForEachBatch(session, settings.collection(), points, kBatchPoints,
                      classify);
}

void AddClassify(Command& command, Session& session) {
  auto& request = AddRequest<v1::ClassifyRequest>(command);
  auto& points = command.Keep<PointOptions>();
  BindField(command, "--label-field", request,
            "The metadata field that holds the labels")
      .Takes("NAME")
      .Required();
  BindPoints(command, points);
  BindField(command, "-k", request, "How many neighbors vote (10)");
  BindField(command, "--filter", request, "Only items that match may vote");
  BindField(command, "--exact", request, "Miss no true neighbor");
  BindLayout(command, points.file);
  session.Runs(command, [&] { return Classify(session, request, points); });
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
                   ReadAllPairs({.path = options.path,
                                 .encoding = options.encoding,
                                 .labelled = false}));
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
    if (!point.text().empty()) return point.text();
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
  AddClassify(
      program.AddCommand("classify", "Label queries by their neighbors' votes"),
      session);
  AddCompare(program.AddCommand("compare", "Measure the distance within pairs"),
             session);
  AddEmbed(program.AddCommand("embed", "Map vectors into the learned space"),
           session);
}

}  // namespace nearbound
