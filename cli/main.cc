#include <cerrno>
#include <cstdio>
#include <cstring>

#include "base/workers.h"
#include "cli/commands.h"
#include "cli/parser.h"
#include "cli/session.h"
#include "cli/terminal.h"

namespace nearbound {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;

int Run(int argc, const char* const* argv) {
  Command program = {
      .name = "nearbound",
      .summary = "Similarity search that learns what \"similar\" means."};
  Session session;
  session.AddOptions(program, "");
  AddServeCommand(program);
  AddDemoCommand(program);
  AddImportCommand(program, session);
  AddSearchCommand(program, session);
  AddQueryCommands(program, session);
  AddJudgementCommands(program, session);
  AddFeedbackCommands(program, session);
  AddTrainingCommands(program, session);
  AddTrialCommands(program, session);
  AddDuplicatesCommand(program, session);
  AddModelCommands(program, session);
  AddItemCommands(program, session);
  AddUpdateCommand(program, session);
  AddCollectionCommands(program, session);
  AddAliasCommands(program, session);
  AddBenchCommand(program, session);

  const absl::StatusOr<Command*> command =
      ParseCommandLine(program, argc, argv);
  if (!command.ok()) {
    PrintNote("nearbound: " + std::string(command.status().message()));
    return kBadUsage;
  }
  absl::Status status;
  if (*command != nullptr) status = CatchExceptions((*command)->run);
  if (status.ok() && (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)) {
    status = Error(absl::StatusCode::kDataLoss, "cannot write the output: %s",
                   std::strerror(errno));
  }
  if (status.ok()) return 0;
  PrintNote("nearbound: " + status.ToString());
  return kFailure;
}

}  // namespace
}  // namespace nearbound

int main(int argc, char** argv) { return nearbound::Run(argc, argv); }
