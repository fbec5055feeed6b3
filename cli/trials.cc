// `nearbound trials`.

#include "cli/commands.h"
#include "cli/fields.h"
#include "cli/reports.h"
#include "cli/session.h"

namespace nearbound {
namespace {

void AddStart(Command& command, Session& session) {
  auto& request = AddRequest<v1::StartTrialRequest>(command);
  BindField(command, "VERSION", request,
            "The candidate (the model that was live before)");
  session.Runs(command, [&] {
    return session.Show(session.client().StartTrial(request), PrintTrial);
  });
}

void AddStop(Command& command, Session& session) {
  auto& request = AddRequest<v1::StopTrialRequest>(command);
  session.Runs(command, [&] {
    return session.Show(session.client().StopTrial(request), PrintTrial);
  });
}

void AddShow(Command& command, Session& session) {
  auto& request = AddRequest<v1::GetCollectionRequest>(command);
  session.Runs(command, [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const v1::Collection collection,
                     session.client().GetCollection(request));
    return session.Show(collection.trial(), PrintTrial);
  });
}

}  // namespace

void AddTrialCommands(Command& program, Session& session) {
  Command& trials = program.AddCommand(
      "trials", "Let live traffic choose between two models");
  AddStart(trials.AddCommand("start", "Try a model against the live one"),
           session);
  AddStop(trials.AddCommand("stop", "End the running trial"), session);
  AddShow(trials.AddCommand("show", "Show the running or the last trial"),
          session);
}

}  // namespace nearbound
