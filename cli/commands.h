// Each function adds a family of commands to the program.
#pragma once

#include "cli/command.h"

namespace nearbound {

void AddServeCommand(Command& program);

}  // namespace nearbound
