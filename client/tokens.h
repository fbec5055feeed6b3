// Internal to the library.
#pragma once

#include <map>
#include <mutex>
#include <string>

namespace google::protobuf {
class Message;
}  // namespace google::protobuf

namespace nearbound {

// The greatest consistency and model tokens seen for each collection or alias,
// which let a client read its own writes on any replica. Thread-safe.
class Tokens {
 public:
  using Message = google::protobuf::Message;

  // Raises the request's tokens to those seen, and gives it a new request id if
  // it takes one and has none.
  void Stamp(Message& request) const;

  void Remember(const Message& request, const Message& reply);

  // For when the name comes to mean another collection.
  void Forget(const std::string& collection);

 private:
  mutable std::mutex mutex_;
  // By collection or alias, then by the name of the field.
  std::map<std::string, std::map<std::string, std::string>> seen_;
};

}  // namespace nearbound
