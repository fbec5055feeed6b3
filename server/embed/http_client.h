#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/mutex.h"
#include "base/workers.h"

namespace nearbound::embed {

// Posts JSON to one URL through libcurl, and keeps its connections open. It
// follows no redirect. Thread-safe.
class HttpClient {
 public:
  struct Reply {
    int status = 0;
    std::string body;
    std::chrono::seconds retry_after{};
  };

  // `key`, unless it is empty, is sent as a bearer token.
  HttpClient(std::string url, const std::string& key);
  ~HttpClient();

  // Unavailable if no whole reply came in `timeout` and `most_bytes`. The other
  // errors are those of `workers`.
  absl::StatusOr<Reply> Post(const std::string& json,
                             std::chrono::milliseconds timeout,
                             size_t most_bytes, const Workers& workers);

 private:
  class Connection;

  const std::string url_;
  std::vector<std::string> headers_;
  Mutex mutex_;
  std::vector<std::unique_ptr<Connection>> idle_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearbound::embed
