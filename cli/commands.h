// Each function adds a family of commands to the program.
#pragma once

#include "cli/command.h"

namespace nearbound {

class Session;

void AddServeCommand(Command& program);
void AddDemoCommand(Command& program);
void AddImportCommand(Command& program, Session& session);
void AddSearchCommand(Command& program, Session& session);
void AddQueryCommands(Command& program, Session& session);
void AddItemCommands(Command& program, Session& session);
void AddUpdateCommand(Command& program, Session& session);
void AddJudgementCommands(Command& program, Session& session);
void AddSuggestCommand(Command& pairs, Session& session);
void AddFeedbackCommands(Command& program, Session& session);
void AddTrainingCommands(Command& program, Session& session);
void AddTrialCommands(Command& program, Session& session);
void AddDuplicatesCommand(Command& program, Session& session);
void AddModelCommands(Command& program, Session& session);
void AddCollectionCommands(Command& program, Session& session);
void AddCopyCommand(Command& collections, Session& session);
void AddAliasCommands(Command& program, Session& session);
void AddBenchCommand(Command& program, Session& session);

}  // namespace nearbound
