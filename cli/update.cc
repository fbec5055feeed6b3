// `nearbound update`.

#include <algorithm>
#include <array>

#include "cli/commands.h"
#include "cli/fields.h"
#include "cli/file_options.h"
#include "cli/files/field_reader.h"
#include "cli/session.h"
#include "cli/terminal.h"

namespace nearbound {
namespace {

struct UpdateOptions {
  ItemFileOptions file;
  std::vector<std::pair<std::string, std::string>> assignments;
  bool unset_blanks = false;
};

absl::Status CheckUsage(const v1::UpdateItemsRequest& request,
                        const UpdateOptions& options) {
  const bool has_file = !options.file.path.empty();
  if (std::ranges::count(std::array{has_file, !request.ids().empty(),
                                    !request.filter().empty()},
                         true) != 1) {
    return InvalidArgument("give exactly one of ids, --filter and --file");
  }
  if (has_file) return absl::OkStatus();
  if (options.unset_blanks) {
    return InvalidArgument("--unset-blanks needs --file");
  }
  if (options.assignments.empty() && request.unset().empty()) {
    return InvalidArgument("give --set NAME=VALUE or --unset NAME");
  }
  return absl::OkStatus();
}

absl::Status ReadAssignments(const v1::Collection& collection,
                             const UpdateOptions& options,
                             v1::UpdateItemsRequest& request) {
  const Notation notation = {.date_format = options.file.layout.date_format};
  for (const auto& [name, text] : options.assignments) {
    ASSIGN_OR_RETURN(const auto field,
                     ReadFieldValue(collection, name, text, notation));
    if (!request.mutable_set()->insert({field.first, field.second}).second) {
      return InvalidArgument("--set names %s twice; give it one value",
                             Quoted(field.first));
    }
  }
  return absl::OkStatus();
}

absl::Status ReadUpdates(const v1::Collection& collection,
                         const UpdateOptions& options,
                         v1::UpdateItemsRequest& request) {
  ASSIGN_OR_RETURN(ItemFile file,
                   OpenItems(options.file, {.collection = collection,
                                            .use = Destination::kUpdate}));
  if (file.survey().fields.empty() && request.set().empty() &&
      request.unset().empty()) {
    return InvalidArgument(
        "%s has no metadata; add columns, or give --set or --unset",
        options.file.path);
  }
  int64_t blanks = 0;
  v1::Item item;
  for (int64_t row = 0; row < file.size(); ++row) {
    RETURN_IF_ERROR(file.Next(item).status());
    v1::ItemUpdate& update = *request.add_updates();
    update.set_id(item.id());
    for (auto& [name, value] : *item.mutable_metadata()) {
      if (value.kind_case() != v1::Value::KIND_NOT_SET) {
        (*update.mutable_set())[name] = std::move(value);
      } else if (!options.unset_blanks) {
        ++blanks;
      } else if (FindField(collection, name) != nullptr) {
        update.add_unset(name);
      }
    }
  }
  if (blanks > 0) {
    PrintNote("Skipped " + Counted(blanks, "blank cell") +
              "; with --unset-blanks, a blank removes its field.");
  }
  return absl::OkStatus();
}

absl::Status Update(const Session& session, v1::UpdateItemsRequest& request,
                    const UpdateOptions& options) {
  RETURN_IF_ERROR(CheckUsage(request, options));
  ASSIGN_OR_RETURN(const v1::Collection collection,
                   session.Describe(request.collection()));
  absl::Status read = ReadAssignments(collection, options, request);
  if (read.ok() && !options.file.path.empty()) {
    read = ReadUpdates(collection, options, request);
  }
  if (!read.ok()) {
    return Error(read.code(), "%s; nothing was changed", read.message());
  }
  return session.Show(
      session.client().UpdateItems(std::move(request)), [](const auto& reply) {
        PrintLine("Updated " + Counted(reply.updated_count(), "item") + ".");
      });
}

}  // namespace

void AddUpdateCommand(Command& program, Session& session) {
  Command& command = program.AddCommand("update", "Change items' metadata");
  auto& request = AddRequest<v1::UpdateItemsRequest>(command);
  auto& options = command.Keep<UpdateOptions>();
  BindField(command, "ID", request, "The items' ids", "ids");
  BindField(command, "--filter", request,
            "Change the items whose metadata meets this instead");
  command
      .Bind("--file", options.file.path,
            "A table or JSON Lines with ids and each item's new values")
      .Takes("FILE");
  const auto assign = [&options](const std::string& text) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return InvalidArgument("%s is not NAME=VALUE", Quoted(text));
    }
    options.assignments.emplace_back(text.substr(0, equals),
                                     text.substr(equals + 1));
    return CheckText(text);
  };
  command.AddOption("--set", "Give a field a value; may be repeated", assign)
      .Takes("NAME=VALUE")
      .repeated = true;
  BindField(command, "--unset", request, "Remove a field; may be repeated")
      .Takes("NAME");
  command.Bind("--unset-blanks", options.unset_blanks,
               "Let a blank or null in the file remove its field");
  BindField(command, "--allow-missing", request, "Ignore unknown ids");
  BindLayout(command, options.file);
  BindDateFormat(command, options.file.layout);
  session.Runs(command, [&] { return Update(session, request, options); });
}

}  // namespace nearbound
