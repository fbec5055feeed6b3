#pragma once

#include <libpq-fe.h>

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "base/clock.h"

namespace nearbound::store {

// A libpq connection on which no call waits without limit. A statement may take
// minutes, but only while the database, asked over a second connection,
// confirms that it is working on it. For one thread at a time.
class PostgresSession {
 public:
  using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

  // `target` is a default for libpq's target_session_attrs.
  absl::Status Open(const std::string& url, const char* target);

  // It does not block; send on it, and then call NextResult.
  PGconn* handle() const { return handle_.get(); }
  bool open() const { return PQstatus(handle()) == CONNECTION_OK; }
  void Close() { handle_.reset(); }

  // Null after a statement's last. An error closes the session; that of a
  // statement is a result, for Check.
  absl::StatusOr<Result> NextResult();
  absl::Status Check(const Result& result);

  // Runs statements without parameters. Returns the first value that the last
  // of them yields, as text.
  absl::StatusOr<std::string> Ask(const char* sql);
  absl::Status Script(const char* sql) { return Ask(sql).status(); }
  // Script, for statements that may take hours.
  absl::Status LongScript(const char* sql);

  // The process that serves the session, as of Open.
  const std::string& backend() const { return backend_; }

  // Closes the session after a failed call of libpq, and says why.
  absl::Status Lost();

 private:
  absl::Status Connect(const char* target, const PostgresSession* same_host_as);
  absl::Status WaitForSocket(short events);
  // OK if it is worth waiting longer.
  absl::Status ExplainSilence(Clock::Duration silence);

  std::unique_ptr<PGconn, decltype(&PQfinish)> handle_{nullptr, PQfinish};
  std::string url_;
  std::string backend_;  // Empty while nobody can ask after this session.
  bool long_script_ = false;
};

}  // namespace nearbound::store
