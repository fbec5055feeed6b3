#include "cli/session.h"

#include <cstdio>
#include <cstdlib>

#include "cli/files/cells.h"
#include "cli/files/input_file.h"
#include "server/http/json_printer.h"

namespace nearbound {
namespace {

constexpr size_t kMaxSecretBytes = 1 << 20;

void DefaultFrom(const char* variable, std::string& setting) {
  const char* text = std::getenv(variable);
  if (setting.empty() && text != nullptr) setting = text;
}

// Replaces a file's name, if there is one, with its contents.
absl::Status Load(const char* variable, std::string& setting) {
  DefaultFrom(variable, setting);
  if (setting.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(std::string contents,
                   ReadSmallFile(setting, kMaxSecretBytes));
  if (contents.empty()) return InvalidArgument("%s is empty", setting);
  setting = std::move(contents);
  return absl::OkStatus();
}

}  // namespace

void Session::AddOptions(Command& command, const std::string& group) {
  const auto bind = [&](const char* name, auto& target, const char* value_name,
                        const char* help) {
    command.Bind(name, target, help).Takes(value_name).group = group;
  };
  bind("--server", options_.server, "HOST:PORT",
       "The server (NEARBOUND_SERVER, else 127.0.0.1:7700)");
  bind("--json", json_, "", "Print the reply as JSON");
  bind("--api-key-file", key_file_, "FILE",
       "Holds the API key (else NEARBOUND_API_KEY does)");
  bind("--tls", options_.tls, "", "Use TLS, trusting the system's authorities");
  bind("--tls-ca", options_.tls_ca, "FILE", "Use TLS, trusting these instead");
  bind("--tls-client-certificate", options_.tls_certificate, "FILE",
       "This client's certificate, for mutual TLS");
  bind("--tls-client-key", options_.tls_key, "FILE", "Its private key");
  bind("--tls-server-name", options_.tls_server_name, "NAME",
       "The name in the server's certificate, if not its host");
  bind("--timeout", timeout_seconds_, "SECONDS",
       "The deadline of each call (none)");
  bind("--retry", retry_seconds_, "SECONDS",
       "How long to wait for an unavailable server (2)");
}

void Session::Runs(Command& command, std::function<absl::Status()> body) {
  AddOptions(command, "Client options");
  command.run = [this, body = std::move(body)]() -> absl::Status {
    RETURN_IF_ERROR(Connect());
    return body();
  };
}

absl::Status Session::Connect() {
  DefaultFrom("NEARBOUND_SERVER", options_.server);
  if (options_.server.empty()) options_.server = ClientOptions().server;

  if (key_file_.empty()) DefaultFrom("NEARBOUND_API_KEY", options_.api_key);
  if (options_.api_key.empty()) {
    options_.api_key = key_file_;
    RETURN_IF_ERROR(Load("NEARBOUND_API_KEY_FILE", options_.api_key));
  }
  options_.api_key = std::string(Trimmed(options_.api_key));

  std::string tls = options_.tls ? "true" : "";
  DefaultFrom("NEARBOUND_TLS", tls);
  if (!tls.empty()) {
    RETURN_IF_ERROR(At("NEARBOUND_TLS", ParseValue(tls, options_.tls)));
  }
  RETURN_IF_ERROR(Load("NEARBOUND_TLS_CA", options_.tls_ca));
  RETURN_IF_ERROR(
      Load("NEARBOUND_TLS_CLIENT_CERTIFICATE", options_.tls_certificate));
  RETURN_IF_ERROR(Load("NEARBOUND_TLS_CLIENT_KEY", options_.tls_key));
  DefaultFrom("NEARBOUND_TLS_SERVER_NAME", options_.tls_server_name);

  if (timeout_seconds_ < 0 || retry_seconds_ < 0) {
    return InvalidArgument("--timeout and --retry cannot be negative");
  }
  if (timeout_seconds_ > 0) {
    options_.patience.timeout = absl::Seconds(timeout_seconds_);
  }
  options_.patience.retry_for = absl::Seconds(retry_seconds_);
  ASSIGN_OR_RETURN(client_, ConnectAgain());
  return absl::OkStatus();
}

absl::StatusOr<Client> Session::ConnectAgain() const {
  return Client::Connect(options_);
}

absl::StatusOr<v1::Collection> Session::Describe(
    const std::string& collection) const {
  v1::GetCollectionRequest request;
  request.set_collection(collection);
  return client().GetCollection(std::move(request));
}

absl::Status Session::PrintJson(const google::protobuf::Message& message) {
  std::fputs(JsonLine(message).c_str(), stdout);
  return absl::OkStatus();
}

}  // namespace nearbound
