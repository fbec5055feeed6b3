#include "cli/parser.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <span>

#include "absl/strings/str_join.h"

namespace nearbound {
namespace {

// CLI11 gives "[a,b]" and "++" meanings of its own, and forgets "--" once a
// list has begun, but any of that text may be an id. A leading NUL, which no
// real argument can hold, makes it pass an argument through.
std::vector<std::string> ShieldedInReverse(int argc, const char* const* argv) {
  std::vector<std::string> arguments;
  bool literal = false;
  for (const std::string argument : std::span(argv + 1, argv + argc)) {
    if (argument == "--" && !std::exchange(literal, true)) continue;
    const bool shield =
        literal || argument.starts_with('[') || argument == "++";
    arguments.push_back(shield ? '\0' + argument : argument);
  }
  return {arguments.rbegin(), arguments.rend()};
}

std::string Unshielded(const std::string& argument) {
  return argument.substr(argument.starts_with('\0') ? 1 : 0);
}

void Set(Option& option, const std::string& argument) {
  option.given = true;
  const absl::Status status = option.set(Unshielded(argument));
  if (!status.ok()) {
    throw CLI::ValidationError(option.name, std::string(status.message()));
  }
}

void Declare(Option& option, CLI::App& app) {
  if (option.value_name.empty()) {
    app.add_flag_callback(
           option.name, [&option] { Set(option, "true"); }, option.help)
        ->group(option.group);
    return;
  }
  const CLI::callback_t set_all = [&option](const CLI::results_t& texts) {
    for (const std::string& text : texts) Set(option, text);
    return true;
  };
  const bool positional = !option.name.starts_with('-');
  CLI::Option* declared = app.add_option(option.name, set_all, option.help)
                              ->type_name(positional ? "" : option.value_name)
                              ->group(option.group)
                              ->required(option.required);
  if (option.repeated) declared->take_all()->allow_extra_args(positional);
  if (option.repeated && positional) declared->expected(1, -1);
}

void Declare(Command& command, CLI::App& app, Command*& chosen) {
  app.footer(command.footer);
  for (Option& option : command.options) Declare(option, app);
  for (Command& child : command.commands) {
    Declare(child, *app.add_subcommand(child.name, child.summary), chosen);
  }
  // The upper limit lets a collection be named like a command.
  app.require_subcommand(0, 1);
  if (command.run) app.callback([&] { chosen = &command; });
}

// The words that led to the innermost command, such as "nearbound pairs".
std::string PathOf(const CLI::App& app) {
  const std::vector<CLI::App*> entered = app.get_subcommands();
  return app.get_name() + (entered.empty() ? "" : " " + PathOf(*entered[0]));
}

}  // namespace

absl::StatusOr<Command*> ParseCommandLine(Command& program, int argc,
                                          const char* const* argv) {
  CLI::App app(program.summary, program.name);
  app.set_version_flag("--version", program.name + " " NEARBOUND_VERSION);
  Command* chosen = nullptr;
  Declare(program, app, chosen);

  try {
    app.parse(ShieldedInReverse(argc, argv));
  } catch (const CLI::Success& request) {
    app.exit(request);
    return nullptr;
  } catch (const CLI::ExtrasError&) {
    // The rest may be the value of a mistaken option, and so a secret.
    const std::string first = Unshielded(app.remaining(/*recurse=*/true).at(0));
    return InvalidArgument("\"%s\" was not expected; see `%s --help`",
                           first.substr(0, first.find('=')), PathOf(app));
  } catch (const CLI::ParseError& error) {
    return InvalidArgument("%s; see `%s --help`", error.what(), PathOf(app));
  }
  if (chosen != nullptr) return chosen;
  return InvalidArgument("a command is required; see `%s --help`", PathOf(app));
}

absl::StatusOr<std::map<std::string, std::string>> ReadSettingsFile(
    const std::string& path) {
  std::map<std::string, std::string> settings;
  try {
    for (const CLI::ConfigItem& item : CLI::ConfigTOML().from_file(path)) {
      settings[item.fullname()] = absl::StrJoin(item.inputs, " ");
    }
  } catch (const CLI::Error& error) {
    return InvalidArgument("%s", error.what());
  }
  return settings;
}

}  // namespace nearbound
