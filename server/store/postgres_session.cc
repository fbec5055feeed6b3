#include "server/store/postgres_session.h"

#include <poll.h>

#include <cerrno>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "base/status.h"

namespace nearbound::store {
namespace {

using enum absl::StatusCode;
using std::chrono::milliseconds;

constexpr milliseconds kSilenceBeforeAsking{3000};
constexpr std::chrono::seconds kLongestWaitForStandby{6};
constexpr std::chrono::minutes kLongestStatement{10};
// A connection that fails sooner was refused, and did not time out.
constexpr milliseconds kPromptRefusal{1500};

absl::Status NotAnswering() {
  return absl::UnavailableError(
      "PostgreSQL has stopped answering. Check that it is running and can be "
      "reached.");
}

}  // namespace

absl::Status PostgresSession::Open(const std::string& url, const char* target) {
  url_ = url;
  RETURN_IF_ERROR(Connect(target, nullptr));
  // Behind a pooler, PQbackendPID is made up.
  ASSIGN_OR_RETURN(backend_, Ask("SELECT pg_backend_pid()"));
  return absl::OkStatus();
}

absl::Status PostgresSession::Connect(const char* target,
                                      const PostgresSession* same_host_as) {
  // Later settings override earlier ones. The timeouts bound how long a
  // vanished host can hold a call.
  std::vector<std::pair<const char*, const char*>> settings = {
      {"fallback_application_name", "nearbound"},
      {"connect_timeout", "3"},
      {"keepalives_idle", "5"},
      {"keepalives_interval", "1"},
      {"tcp_user_timeout", "10000"},
      {"target_session_attrs", target},
      {"dbname", url_.c_str()}};
  if (same_host_as != nullptr) {
    const PGconn* const other = same_host_as->handle();
    settings.insert(settings.end(), {{"host", PQhost(other)},
                                     {"hostaddr", PQhostaddr(other)},
                                     {"port", PQport(other)},
                                     {"connect_timeout", "3"}});
  }
  std::vector<const char*> keys(settings.size() + 1);
  std::vector<const char*> values(settings.size() + 1);
  for (size_t i = 0; i < settings.size(); ++i) {
    std::tie(keys[i], values[i]) = settings[i];
  }
  handle_.reset(
      PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1));
  if (!open() || PQsetnonblocking(handle(), 1) != 0) return Lost();
  // By default libpq prints notices, such as that of a shutdown.
  PQsetNoticeProcessor(
      handle(), [](void*, const char*) {}, nullptr);
  return absl::OkStatus();
}

absl::StatusOr<PostgresSession::Result> PostgresSession::NextResult() {
  while (true) {
    const int unsent = open() ? PQflush(handle()) : -1;
    if (unsent < 0) return Lost();
    // TLS may hold bytes back that the socket no longer shows.
    if (PQsslInUse(handle()) && PQisBusy(handle()) &&
        !PQconsumeInput(handle())) {
      return Lost();
    }
    if (!PQisBusy(handle())) return Result(PQgetResult(handle()), PQclear);
    // Reading while it sends keeps a pipeline from deadlock.
    if (absl::Status ready = WaitForSocket(POLLIN | (unsent ? POLLOUT : 0));
        !ready.ok()) {
      Close();
      return ready;
    }
    if (!PQconsumeInput(handle())) return Lost();
  }
}

absl::Status PostgresSession::WaitForSocket(short events) {
  pollfd socket = {PQsocket(handle()), events, 0};
  const auto ready = [&](milliseconds timeout) {
    int count = 0;
    do {
      count = poll(&socket, 1, static_cast<int>(timeout.count()));
    } while (count < 0 && errno == EINTR);
    return count > 0;
  };
  const Clock::Time start = Clock::Real().Now();
  while (!ready(kSilenceBeforeAsking)) {
    absl::Status working = ExplainSilence(Clock::Real().Now() - start);
    // The reply may have come while we asked.
    if (!working.ok() && !ready(milliseconds(100))) return working;
  }
  return absl::OkStatus();
}

absl::Status PostgresSession::ExplainSilence(Clock::Duration silence) {
  if (backend_.empty() || (silence > kLongestStatement && !long_script_)) {
    return NotAnswering();
  }
  PostgresSession probe;
  probe.url_ = url_;
  const Clock::Time start = Clock::Real().Now();
  if (!probe.Connect("any", this).ok()) {
    // A database that is out of connections is alive, at least.
    return Clock::Real().Now() - start < kPromptRefusal ? absl::OkStatus()
                                                        : NotAnswering();
  }
  const auto activity =
      probe.Ask(absl::StrFormat("SELECT coalesce(wait_event, 'none') FROM "
                                "pg_stat_activity WHERE pid = %s AND "
                                "coalesce(state, '') NOT LIKE 'idle%%'",
                                backend_)
                    .c_str());
  if (!activity.ok() || activity->empty()) return NotAnswering();
  if (*activity == "SyncRep" && silence >= kLongestWaitForStandby) {
    return absl::UnavailableError(
        "PostgreSQL is waiting for its synchronous standby, and will commit "
        "the write once that is back. Check the standby.");
  }
  return absl::OkStatus();
}

absl::Status PostgresSession::Check(const Result& result) {
  if (PQresultStatus(result.get()) != PGRES_FATAL_ERROR) {
    return absl::OkStatus();
  }
  const char* const state = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
  if (state == nullptr) return Lost();
  absl::StatusCode code = kInternal;
  // Connection, transaction state, deadlock, resources, lock, operator, system.
  for (const char* kind : {"08", "25", "40", "53", "55P03", "57", "58"}) {
    if (absl::StartsWith(state, kind)) code = kUnavailable;
  }
  const std::string_view kind = state;
  if (kind == "53100") code = kResourceExhausted;  // Disk.
  const char* const cure =
      kind == "55P03"   ? ". Another session holds a lock; see pg_locks."
      : kind == "25006" ? ". The database is read-only; searches go on."
                        : "";
  return Error(code, "PostgreSQL: %s%s",
               PQresultErrorField(result.get(), PG_DIAG_MESSAGE_PRIMARY), cure);
}

absl::StatusOr<std::string> PostgresSession::Ask(const char* sql) {
  if (!open() || !PQsendQuery(handle(), sql)) return Lost();
  absl::Status outcome;
  std::string value;
  while (true) {
    const absl::StatusOr<Result> result = NextResult();
    outcome.Update(result.status());
    if (!result.ok() || *result == nullptr) break;
    outcome.Update(Check(*result));
    value = PQntuples(result->get()) > 0 ? PQgetvalue(result->get(), 0, 0) : "";
  }
  RETURN_IF_ERROR(outcome);
  return value;
}

absl::Status PostgresSession::LongScript(const char* sql) {
  long_script_ = true;
  absl::Status status = Script(sql);
  long_script_ = false;
  return status;
}

absl::Status PostgresSession::Lost() {
  const std::string cause =
      handle_ ? PQerrorMessage(handle()) : "the connection was closed";
  Close();
  return Error(kUnavailable, "cannot reach PostgreSQL: %s",
               absl::StripAsciiWhitespace(cause.substr(0, cause.find('\n'))));
}

}  // namespace nearbound::store
