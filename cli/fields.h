// Options that set the fields of a request, and the reverse.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "cli/command.h"

namespace google::protobuf {
class EnumDescriptor;
class EnumValueDescriptor;
class Message;
}  // namespace google::protobuf

namespace nearbound {

// An option that sets the field named like it ("--label-field" sets
// label_field), or else `field_name`. `message` must outlive `command`'s run.
Option& BindField(Command& command, const std::string& name,
                  google::protobuf::Message& message, std::string help,
                  std::string field_name = "");

// A request kept by `command`, whose first argument names its collection.
template <typename Request>
Request& AddRequest(Command& command) {
  auto& request = command.Keep<Request>();
  BindField(command, "COLLECTION", request, "The collection's name").Required();
  return request;
}

// The options of a SearchRequest that decide how much work a search is.
void BindSearchSettings(Command& command, google::protobuf::Message& request);

// Those of a TextSettings.
void BindTextSettings(Command& command, google::protobuf::Message& text);

// Options, each with the name of the field that it sets.
using FieldOptions = std::vector<std::pair<std::string, const Option*>>;

// One option for each field of a TrainingOptions, with its comment as help.
FieldOptions BindTrainingOptions(Command& command,
                                 google::protobuf::Message& options);

// The options that would set `options` again, such as "--loss n-pair --p 2".
std::string AsOptions(const google::protobuf::Message& options);

// An enumeration's value as options take it: "n-pair" for LOSS_N_PAIR.
std::string WordFor(const google::protobuf::EnumValueDescriptor& value);

// The words of an enumeration's values, without the unspecified first one.
std::vector<std::string> WordsOf(const google::protobuf::EnumDescriptor& type);

// The number of the value that has this word, or an error that lists them.
absl::StatusOr<int> ParseWord(const std::string& text,
                              const google::protobuf::EnumDescriptor& type);

// Text for a request, which must be UTF-8.
absl::Status CheckText(const std::string& text);

}  // namespace nearbound
