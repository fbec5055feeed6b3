// What the demo's stories share.
#pragma once

#include <string>

#include "absl/time/clock.h"
#include "client/client.h"

namespace nearbound {

// Tells a story one step at a time, each with the time that it took.
class Narrator {
 public:
  absl::Status Done(const std::string& step);

  // Trains the collection, and tells how that ended.
  absl::Status Train(const Client& client, const std::string& collection);

 private:
  absl::Time last_ = absl::Now();
};

inline constexpr char kPackagesCollection[] = "packages";

// Searches the descriptions of Debian's packages in `path`, a file like dpkg's
// status, by their summaries.
absl::Status TellTextStory(const Client& client, const std::string& path);

}  // namespace nearbound
