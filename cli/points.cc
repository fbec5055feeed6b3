#include "cli/points.h"

#include <set>

#include "cli/fields.h"
#include "cli/file_options.h"
#include "cli/files/cells.h"
#include "cli/terminal.h"

namespace nearbound {

void BindIds(Command& command, const std::string& name,
             google::protobuf::RepeatedPtrField<v1::Point>& points,
             const std::string& help) {
  const auto add = [&points](const std::string& text) {
    points.Add()->set_id(text);
    return CheckText(text);
  };
  command.AddOption(name, help + "; may be repeated", add)
      .Takes("ID")
      .repeated = true;
}

void BindPoints(Command& command, PointOptions& options) {
  command
      .Bind("--file", options.file.path,
            "Vectors or texts as .npy, CSV, TSV or JSON Lines; - is standard "
            "input")
      .Takes("FILE");
  BindIds(command, "--id", options.given, "A stored item");
  const auto add_vector = [&options](const std::string& text) -> absl::Status {
    ASSIGN_OR_RETURN(const std::vector<double> values, ParseVector(text));
    return SetVector(values,
                     *options.given.Add()->mutable_vector()->mutable_values());
  };
  command.AddOption("--vector", "A vector; may be repeated", add_vector)
      .Takes("1,2,3")
      .repeated = true;
  const auto add_text = [&options](const std::string& text) {
    options.given.Add()->set_text(text);
    return Trimmed(text).empty() ? InvalidArgument("the text is blank")
                                 : CheckText(text);
  };
  command.AddOption("--text", "Words to search for; may be repeated", add_text)
      .Takes("WORDS")
      .repeated = true;
}

absl::Status ForEachBatch(
    const Session& session, const std::string& collection,
    const PointOptions& options, int batch_size,
    const std::function<absl::Status(PointBatch&)>& visit) {
  std::set<v1::Point::KindCase> kinds;
  for (const v1::Point& point : options.given) kinds.insert(point.kind_case());
  if (kinds.size() + !options.file.path.empty() != 1) {
    return InvalidArgument(
        "give exactly one of --file, --id, --vector and --text");
  }
  PointBatch batch = {.points = options.given};
  for (const v1::Point& point : options.given) {
    batch.names.push_back(point.has_id() ? point.id()
                                         : std::to_string(batch.names.size()));
  }
  if (!batch.names.empty()) return visit(batch);

  ASSIGN_OR_RETURN(const v1::Collection state, session.Describe(collection));
  ASSIGN_OR_RETURN(ItemFile file, OpenQueries(options.file, state));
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

}  // namespace nearbound
