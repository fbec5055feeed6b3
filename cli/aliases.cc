// `nearbound aliases`.

#include "cli/commands.h"
#include "cli/fields.h"
#include "cli/session.h"
#include "cli/terminal.h"

namespace nearbound {
namespace {

void AddSet(Command& command, Session& session) {
  auto& request = command.Keep<v1::SetAliasRequest>();
  BindField(command, "ALIAS", request, "The name to create or switch")
      .Required();
  BindField(command, "COLLECTION", request, "The collection that it is to mean")
      .Required();
  session.Runs(command, [&] {
    return session.Show(
        session.client().SetAlias(request), [](const v1::Alias& alias) {
          PrintLine(alias.name() + " now means " + alias.collection() + ".");
        });
  });
}

void PrintAliases(const v1::ListAliasesResponse& reply) {
  Table table = {{"ALIAS", "COLLECTION"}};
  for (const v1::Alias& alias : reply.aliases()) {
    table.push_back({alias.name(), alias.collection()});
  }
  PrintFilledColumns(std::move(table), "There are no aliases.");
}

void AddDelete(Command& command, Session& session) {
  auto& request = command.Keep<v1::DeleteAliasRequest>();
  BindField(command, "ALIAS", request, "The alias's name").Required();
  session.Runs(command, [&] {
    return session.Show(
        session.client().DeleteAlias(request), [&](const auto& /*reply*/) {
          PrintLine("Deleted the alias " + request.alias() + ".");
        });
  });
}

}  // namespace

void AddAliasCommands(Command& program, Session& session) {
  Command& aliases =
      program.AddCommand("aliases", "Second names for collections");
  AddSet(aliases.AddCommand("set", "Create an alias, or switch it at once"),
         session);
  session.Runs(aliases.AddCommand("list", "List aliases"), [&] {
    return session.Show(session.client().ListAliases(), PrintAliases);
  });
  AddDelete(
      aliases.AddCommand("delete", "Delete an alias; its collection stays"),
      session);
}

}  // namespace nearbound
