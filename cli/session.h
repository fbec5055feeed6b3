#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/command.h"
#include "client/client.h"

namespace nearbound {

// What all client commands share: the options that say how to reach a server,
// the client made from them, and the choice of JSON or text.
class Session {
 public:
  // Lists the options under `group`, or hides them if that is empty.
  void AddOptions(Command& command, const std::string& group);

  // Gives `command` the options, and makes it connect and then run `body`.
  void Runs(Command& command, std::function<absl::Status()> body);

  // These are for such a body.
  const Client& client() const { return *client_; }  // NOLINT: Runs sets it.
  bool json() const { return json_; }
  absl::StatusOr<Client> ConnectAgain() const;
  absl::StatusOr<v1::Collection> Describe(const std::string& collection) const;

  // Prints a reply as JSON or by `print_text`, or returns its error.
  template <typename Reply, typename Printer>
  absl::Status Show(const absl::StatusOr<Reply>& reply,
                    const Printer& print_text) const {
    return reply.ok() ? Show(*reply, print_text) : reply.status();
  }
  template <typename Reply, typename Printer>
  absl::Status Show(const Reply& reply, const Printer& print_text) const {
    if (json_) return PrintJson(reply);
    print_text(reply);
    return absl::OkStatus();
  }

  // One line, with the proto's field names and with zero values.
  static absl::Status PrintJson(const google::protobuf::Message& message);
  template <typename Messages>
  static absl::Status PrintEachAsJson(const Messages& messages) {
    for (const auto& message : messages) RETURN_IF_ERROR(PrintJson(message));
    return absl::OkStatus();
  }

 private:
  absl::Status Connect();

  // `options_` holds the names of the TLS files until Connect reads them.
  ClientOptions options_ = {.server = ""};
  std::string key_file_;
  double timeout_seconds_ = 0;
  double retry_seconds_ = 2;
  bool json_ = false;
  std::optional<Client> client_;
};

}  // namespace nearbound
