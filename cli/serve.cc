// `nearbound serve`.

#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "cli/commands.h"
#include "cli/files/input_file.h"
#include "cli/parser.h"
#include "cli/signals.h"
#include "cli/terminal.h"
#include "server/server.h"

namespace nearbound {
namespace {

// Reads 1000000, 512MB, 1.5GiB or 2Gi.
absl::Status ParseBytes(const std::string& text, size_t& bytes) {
  char* end = nullptr;
  double count = std::strtod(text.c_str(), &end);
  std::string unit = absl::AsciiStrToLower(absl::StripAsciiWhitespace(end));
  if (unit.ends_with('b')) unit.pop_back();
  const size_t power = std::string_view("kmgt").find(unit[0]);
  if (power != std::string_view::npos) {
    const bool binary = unit.substr(1) == "i";
    count *= std::pow(binary ? 1024 : 1000, power + 1);
    unit.erase(0, binary ? 2 : 1);
  }
  if (end == text.c_str() || !unit.empty() || !(count >= 0 && count < 1e18)) {
    return InvalidArgument("\"%s\" is not a size such as 512MB or 2GiB", text);
  }
  bytes = static_cast<size_t>(count);
  return absl::OkStatus();
}

// `choices` are in the order of the enumeration.
template <typename Enum>
void BindChoice(Command& command, const std::string& name, Enum& target,
                const std::vector<std::string>& choices,
                const std::string& help) {
  const auto set = [&target, choices](const std::string& text) -> absl::Status {
    ASSIGN_OR_RETURN(const size_t position, ParseChoice(text, choices));
    target = static_cast<Enum>(position);
    return absl::OkStatus();
  };
  command.AddOption(name, help, set).Takes(absl::StrJoin(choices, "|"));
}

// A variable or a line of the settings file may hold several, between commas.
void BindEach(Command& serve, const char* name, const char* form,
              const std::string& help, std::vector<std::string>& entries) {
  const auto add = [&entries](const std::string& text) {
    for (const absl::string_view entry :
         absl::StrSplit(text, ',', absl::SkipWhitespace()))
      entries.emplace_back(absl::StripLeadingAsciiWhitespace(entry));
    return absl::OkStatus();
  };
  serve.AddOption(name, help + "; may be repeated", add).Takes(form).repeated =
      true;
}

void BindEmbedders(Command& serve, EmbedderOptions& options) {
  BindEach(serve, "--embedder", "NAME=BASE_URL#MODEL",
           "An OpenAI-compatible endpoint that collections may use",
           options.endpoints);
  BindEach(serve, "--embedder-key-file", "NAME=FILE",
           "Its key, in place of NEARBOUND_EMBEDDER_KEY_<NAME>",
           options.key_files);
  serve
      .Bind("--embedder-query-prefix", options.query_prefixes,
            "What its model wants before a query; may be repeated")
      .Takes("NAME=TEXT");
  serve
      .Bind("--embedder-passage-prefix", options.passage_prefixes,
            "Likewise before an item's text")
      .Takes("NAME=TEXT");
  serve
      .Bind("--embedder-timeout", options.timeout_seconds,
            absl::StrFormat("How long a request to an endpoint may take (%g)",
                            options.timeout_seconds))
      .Takes("SECONDS");
}

void BindSettings(Command& serve, ServerOptions& options) {
  serve
      .Bind("--listen", options.listen,
            "Where to serve gRPC; port 0 picks one (" + options.listen + ")")
      .Takes("HOST:PORT");
  serve
      .Bind(
          "--http", options.http,
          "Where to serve HTTP and the console, or off (" + options.http + ")")
      .Takes("HOST:PORT");
  BindChoice(serve, "--role", options.role, {"all", "serve", "train"},
             "Whether to take calls, run training jobs, or both (all)");
  serve.Bind("--threads", options.threads, "Cores to use (the CPU quota)");
  serve
      .AddOption("--memory-limit", "Such as 4GB (the container's limit)",
                 [&options](const std::string& text) {
                   return ParseBytes(text, options.memory_limit);
                 })
      .Takes("SIZE");
  serve
      .Bind("--keys-file", options.keys_file,
            "API keys as ROLE:KEY, with the roles read, write and admin")
      .Takes("FILE");
  serve.Bind("--allow-unauthenticated", options.allow_unauthenticated,
             "Listen beyond loopback without keys");
  serve
      .Bind("--tls-certificate", options.tls_certificate,
            "The server's certificate chain, in PEM; turns TLS on")
      .Takes("FILE");
  serve.Bind("--tls-key", options.tls_key, "Its private key").Takes("FILE");
  serve
      .Bind("--tls-client-ca", options.tls_client_ca,
            "Require client certificates signed by this authority")
      .Takes("FILE");
  const auto bind_seconds = [&](const char* name, double& target,
                                const char* help) {
    serve.Bind(name, target, absl::StrFormat("%s (%g)", help, target))
        .Takes("SECONDS");
  };
  bind_seconds("--retention", options.retention_seconds,
               "How long request ids and deletions are remembered");
  bind_seconds("--lease", options.lease_seconds,
               "How long a silent trainer keeps its job");
  bind_seconds("--drain", options.drain_seconds,
               "How long a stopping server still takes calls");
  bind_seconds("--stall-timeout", options.stall_seconds,
               "How long a call waits for a stalled client");
  serve
      .Bind("--log-level", options.log_level,
            "debug, info, warning, error or off (" + options.log_level + ")")
      .Takes("LEVEL");
  BindChoice(serve, "--log-format", options.log_format, {"text", "json"},
             "The form of the log on standard error (text)");
}

// Fills each option that the command line lacks from the environment.
absl::Status ApplyEnvironment(const Command& serve) {
  for (const Option& option : serve.options) {
    const std::string variable =
        "NEARBOUND_" + absl::AsciiStrToUpper(absl::StrReplaceAll(
                           option.name.substr(2), {{"-", "_"}}));
    const char* text = std::getenv(variable.c_str());
    if (option.given || text == nullptr) continue;
    // An empty variable counts as unset, except that it turns HTTP off.
    if (*text != '\0' || option.name == "--http") {
      RETURN_IF_ERROR(At(variable, option.set(text)));
    }
  }
  return absl::OkStatus();
}

// Fills each option that the command line lacks from a settings file.
absl::Status ApplyFile(const Command& serve, const std::string& path) {
  ASSIGN_OR_RETURN(const auto settings, ReadSettingsFile(path));
  for (const auto& [name, text] : settings) {
    const std::string flag = "--" + absl::StrReplaceAll(name, {{"_", "-"}});
    const auto option = std::ranges::find(serve.options, flag, &Option::name);
    if (option == serve.options.end() || flag == "--config") {
      return InvalidArgument(
          "%s: \"%s\" is not a setting; see `nearbound serve --help`", path,
          name);
    }
    if (!option->given) {
      RETURN_IF_ERROR(At(path, At(name, option->set(text))));
    }
  }
  return absl::OkStatus();
}

absl::Status Serve(const ServerOptions& options) {
  // A log pipe that closes must not end the server.
  std::signal(SIGPIPE, SIG_IGN);
  BlockStopSignals();
  BlockReloadSignal();
  ASSIGN_OR_RETURN(const std::unique_ptr<Server> server,
                   Server::Start(options));
  PrintLine(absl::StrFormat("listening grpc=%s http=%s", server->grpc_address(),
                            server->http_address()));
  std::fflush(stdout);
  WaitForStopSignal([&] { server->Reload(); });
  return absl::OkStatus();
}

}  // namespace

void AddServeCommand(Command& program) {
  Command& serve = program.AddCommand("serve", "Run a server");
  serve.footer =
      "Each option can also be set as NEARBOUND_<NAME> in the environment, or\n"
      "as `name = value` in the --config file. A flag beats the environment,\n"
      "which beats the file. NEARBOUND_KEYS holds keys as --keys-file does.";
  auto& options = serve.Keep<ServerOptions>();
  auto& config = serve.Keep<std::string>();
  const Option& data =
      serve
          .Bind("--data", options.data,
                "The folder of the SQLite store (" + options.data + ")")
          .Takes("DIR");
  const Option& postgres =
      serve.Bind("--postgres", options.postgres, "Store in PostgreSQL instead")
          .Takes("URL");
  serve
      .Bind("--scratch", options.scratch,
            "With --postgres, a folder that keeps this server's indexes")
      .Takes("DIR");
  BindSettings(serve, options);
  BindEmbedders(serve, options.embedders);
  serve.Bind("--config", config, "A file of settings").Takes("FILE");

  serve.run = [&]() -> absl::Status {
    if (data.given && postgres.given) {
      return InvalidArgument("give either --data or --postgres, not both");
    }
    // The environment comes first as it may name the file, and last to win.
    RETURN_IF_ERROR(ApplyEnvironment(serve));
    if (!config.empty()) RETURN_IF_ERROR(ApplyFile(serve, config));
    RETURN_IF_ERROR(ApplyEnvironment(serve));
    if (const char* keys = std::getenv("NEARBOUND_KEYS")) options.keys = keys;
    if (data.given) options.postgres.clear();
    if (options.http == "off") options.http.clear();
    return Serve(options);
  };
}

}  // namespace nearbound
