#include <endian.h>
#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "server/store/connection.h"

namespace nearbound::store {
namespace {

constexpr Oid kByteaType = 17;
constexpr Oid kBigintType = 20;
constexpr int kBinary = 1;

// Bounds what libpq buffers, in both directions, between two syncs.
constexpr size_t kPipelineRuns = 512;

// Every statement is a lookup or a range on one index. The planner settings
// keep it so while statistics lag behind an import. The timeout frees the locks
// of a server that hangs inside a transaction. A stricter synchronous_commit
// stays.
constexpr char kSettings[] = R"(
    SET search_path = nearbound;
    SET client_min_messages = error;
    SET plan_cache_mode = force_generic_plan;
    SET enable_seqscan = off;
    SET enable_bitmapscan = off;
    SET jit = off;
    SET idle_in_transaction_session_timeout = '10s';
    SELECT set_config('synchronous_commit', 'on', false)
      WHERE current_setting('synchronous_commit') = 'off')";

using Handle = std::unique_ptr<PGconn, decltype(&PQfinish)>;
using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

class PostgresRow final : public Row {
 public:
  PostgresRow(const PGresult* result, int row) : result_(result), row_(row) {}

  int64_t Int(int column) const override {
    const std::string_view bytes = Bytes(column);
    int64_t value = bytes.empty() || (bytes[0] & 0x80) == 0 ? 0 : -1;
    for (const unsigned char byte : bytes) value = value << 8 | byte;
    return value;
  }

  std::string_view Bytes(int column) const override {
    return {PQgetvalue(result_, row_, column),
            static_cast<size_t>(PQgetlength(result_, row_, column))};
  }

 private:
  const PGresult* result_;
  int row_;
};

// Parameters in libpq's binary form.
struct Encoded {
  void Assign(const std::vector<Parameter>& parameters) {
    const size_t count = parameters.size();
    types.resize(count);
    numbers.resize(count);
    values.resize(count);
    lengths.resize(count);
    formats.assign(count, kBinary);
    for (size_t i = 0; i < count; ++i) {
      if (const auto* number = std::get_if<int64_t>(&parameters[i])) {
        numbers[i] = htobe64(*number);
        types[i] = kBigintType;
        values[i] = reinterpret_cast<const char*>(&numbers[i]);
        lengths[i] = sizeof(uint64_t);
      } else {
        const auto bytes = std::get<std::string_view>(parameters[i]);
        types[i] = kByteaType;
        values[i] = bytes.empty() ? "" : bytes.data();  // Null would be NULL.
        lengths[i] = static_cast<int>(bytes.size());
      }
    }
  }

  std::vector<Oid> types;
  std::vector<uint64_t> numbers;
  std::vector<const char*> values;
  std::vector<int> lengths;
  std::vector<int> formats;
};

class PostgresConnection final : public Connection {
 public:
  absl::Status Open(const std::string& url) {
    // The URL comes last, so that it can override the rest. The timeouts bound
    // how long a vanished host can hold a call.
    const char* const keys[] = {"fallback_application_name",
                                "connect_timeout",
                                "keepalives_idle",
                                "keepalives_interval",
                                "tcp_user_timeout",
                                "target_session_attrs",
                                "dbname",
                                nullptr};
    const char* const values[] = {"nearbound", "3",     "5",
                                  "1",         "10000", "read-write",
                                  url.c_str(), nullptr};
    handle_.reset(PQconnectdbParams(keys, values, /*expand_dbname=*/1));
    if (PQstatus(handle_.get()) != CONNECTION_OK) return Lost();
    // By default libpq prints notices, such as that of a shutdown.
    PQsetNoticeProcessor(
        handle_.get(), [](void*, const char*) {}, nullptr);
    return Script(kSettings);
  }

  absl::StatusOr<int64_t> Run(const char* sql, size_t count, Binder bind,
                              Visitor visit) override {
    PGconn* const handle = handle_.get();
    std::vector<Parameter> parameters;
    Encoded encoded;
    std::string name;
    int64_t changed = 0;
    for (size_t begin = 0; begin < count; begin += kPipelineRuns) {
      const size_t end = std::min(count, begin + kPipelineRuns);
      for (size_t run = begin; run < end; ++run) {
        bind(run, parameters);
        encoded.Assign(parameters);
        if (run == 0) {
          ASSIGN_OR_RETURN(name, Prepare(sql, encoded.types));
          if (count > 1 && !SetPipeline(true)) return Lost();
        }
        if (!PQsendQueryPrepared(handle, name.c_str(), parameters.size(),
                                 encoded.values.data(), encoded.lengths.data(),
                                 encoded.formats.data(), kBinary)) {
          return Lost();
        }
      }
      // Row by row, a long result takes no more memory than the visitor keeps.
      if (count == 1 ? !PQsetSingleRowMode(handle) : !SyncPipeline()) {
        return Lost();
      }
      for (size_t run = begin; run < end; ++run) {
        RETURN_IF_ERROR(Receive(run, visit, changed));
      }
      if (count > 1) {
        RETURN_IF_ERROR(Check(Result(PQgetResult(handle), PQclear)));
      }
    }
    if (count > 1 && !SetPipeline(false)) return Lost();
    return changed;
  }

  absl::Status Begin(Access access) override {
    notifications_.clear();
    return Script(access == Access::kWrite
                      ? "BEGIN ISOLATION LEVEL READ COMMITTED"
                      : "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
  }

  absl::Status Commit(Access) override {
    return Script((notifications_ + "COMMIT").c_str());
  }

  // In hexadecimal, which needs no quoting and suits any encoding.
  void Announce(std::string_view collection) override {
    absl::StrAppendFormat(&notifications_, "NOTIFY nearbound, '%s';",
                          absl::BytesToHexString(std::string(collection)));
  }

  // Fails inside an unfinished pipeline, which rightly ends the connection.
  bool Rollback() override { return Script("ROLLBACK").ok(); }

  absl::Status Define(std::string_view statements) override {
    // Vectors do not compress, and are read fastest from the row itself.
    return Script(absl::StrReplaceAll(
                      std::string(statements),
                      {{"BLOB", "BYTEA"},
                       {"/* wide rows */", "WITH (toast_tuple_target = 8160)"}})
                      .c_str());
  }

  absl::StatusOr<bool> LockSchema() override {
    RETURN_IF_ERROR(Script("SELECT pg_advisory_xact_lock(7700)"));
    // Asks first, since even IF NOT EXISTS needs the right to create schemas.
    ASSIGN_OR_RETURN(
        const auto schema,
        QueryInt("SELECT 1 FROM pg_namespace WHERE nspname = 'nearbound'", {}));
    if (!schema) RETURN_IF_ERROR(Script("CREATE SCHEMA nearbound"));
    ASSIGN_OR_RETURN(const auto table,
                     QueryInt("SELECT 1 FROM pg_tables WHERE schemaname = "
                              "'nearbound' AND tablename = 'meta'",
                              {}));
    return table.has_value();
  }

  absl::StatusOr<int64_t> Now() override {
    ASSIGN_OR_RETURN(const auto now,
                     QueryInt("SELECT (extract(epoch FROM clock_timestamp()) * "
                              "1000)::bigint",
                              {}));
    return now.value_or(0);
  }

  absl::Status Script(const char* sql) {
    return Check(Result(PQexec(handle_.get(), sql), PQclear));
  }

  // After LISTEN. False once the connection is lost.
  bool WaitForNotification(std::chrono::milliseconds timeout, Writes& writes) {
    pollfd socket = {PQsocket(handle_.get()), POLLIN, 0};
    poll(&socket, 1, static_cast<int>(timeout.count()));
    if (!PQconsumeInput(handle_.get())) return false;
    std::set<std::string> names;
    while (PGnotify* notification = PQnotifies(handle_.get())) {
      const std::string name = absl::HexStringToBytes(notification->extra);
      PQfreemem(notification);
      if (name.empty()) {
        writes.all = true;  // Release 0.1 names no collection.
      } else {
        names.insert(name);
      }
    }
    writes.names.assign(names.begin(), names.end());
    return true;
  }

 private:
  absl::StatusOr<std::string> Prepare(const char* sql,
                                      const std::vector<Oid>& types) {
    if (const auto known = names_.find(sql); known != names_.end()) {
      return known->second;
    }
    const std::string name = absl::StrFormat("s%d", names_.size());
    RETURN_IF_ERROR(Check(Result(
        PQprepare(handle_.get(), name.c_str(), sql, types.size(), types.data()),
        PQclear)));
    return names_[sql] = name;
  }

  // A pipeline that blocks on sending can deadlock with the server's replies.
  bool SetPipeline(bool on) {
    PGconn* const handle = handle_.get();
    return (on ? PQenterPipelineMode(handle) : PQexitPipelineMode(handle)) &&
           PQsetnonblocking(handle, on ? 1 : 0) == 0;
  }

  bool SyncPipeline() {
    PGconn* const handle = handle_.get();
    if (!PQpipelineSync(handle)) return false;
    int unsent = 0;
    while ((unsent = PQflush(handle)) == 1) {
      pollfd socket = {PQsocket(handle), POLLIN | POLLOUT, 0};
      poll(&socket, 1, -1);
      if (!PQconsumeInput(handle)) return false;
    }
    return unsent == 0;
  }

  absl::Status Receive(size_t run, Visitor visit, int64_t& changed) {
    bool wanted = true;
    do {
      const Result result(PQgetResult(handle_.get()), PQclear);
      if (result == nullptr) break;
      RETURN_IF_ERROR(Check(result));
      for (int row = 0; wanted && row < PQntuples(result.get()); ++row) {
        wanted = visit(run, PostgresRow(result.get(), row));
      }
      changed += std::strtoll(PQcmdTuples(result.get()), nullptr, 10);
    } while (PQstatus(handle_.get()) == CONNECTION_OK);
    return PQstatus(handle_.get()) == CONNECTION_OK ? absl::OkStatus() : Lost();
  }

  absl::Status Lost() const {
    const std::string cause = PQerrorMessage(handle_.get());
    return Error(absl::StatusCode::kUnavailable, "cannot reach PostgreSQL: %s",
                 absl::StripAsciiWhitespace(cause.substr(0, cause.find('\n'))));
  }

  absl::Status Check(const Result& result) const {
    using enum absl::StatusCode;
    if (PQresultStatus(result.get()) != PGRES_FATAL_ERROR) {
      return absl::OkStatus();
    }
    const char* state = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
    if (state == nullptr) return Lost();
    absl::StatusCode code = kInternal;
    // Connection, transaction state, deadlock, resources, operator, system.
    for (const char* kind : {"08", "25", "40", "53", "57", "58"}) {
      if (absl::StartsWith(state, kind)) code = kUnavailable;
    }
    if (std::strcmp(state, "53100") == 0) code = kResourceExhausted;  // Disk.
    return Error(code, "PostgreSQL: %s",
                 PQresultErrorField(result.get(), PG_DIAG_MESSAGE_PRIMARY));
  }

  Handle handle_{nullptr, PQfinish};
  absl::flat_hash_map<std::string, std::string> names_;
  std::string notifications_;
};

class PostgresDatabase final : public Database {
 public:
  explicit PostgresDatabase(std::string url) : url_(std::move(url)) {}

  absl::StatusOr<std::unique_ptr<Connection>> Connect() override {
    auto connection = std::make_unique<PostgresConnection>();
    RETURN_IF_ERROR(connection->Open(url_));
    return connection;
  }

  bool shared() const override { return true; }

  // Notifications are never replayed, so a new listener returns at once.
  Writes WaitForWrite(std::chrono::milliseconds timeout) override {
    Writes writes = {.waited = true};
    if (listener_ && listener_->WaitForNotification(timeout, writes))
      return writes;
    listener_ = std::make_unique<PostgresConnection>();
    if (!listener_->Open(url_).ok() ||
        !listener_->Script("LISTEN nearbound").ok()) {
      listener_.reset();
    }
    return {.waited = listener_ != nullptr, .all = true};
  }

 private:
  const std::string url_;
  std::unique_ptr<PostgresConnection> listener_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenPostgres(const std::string& url) {
  // libpq's own message can quote the password, so it is not asked for.
  PQconninfoOption* options = PQconninfoParse(url.c_str(), nullptr);
  if (options == nullptr) {
    return InvalidArgument(
        "--postgres is not a PostgreSQL URL. Write it as "
        "postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with special "
        "characters percent-encoded.");
  }
  PQconninfoFree(options);
  return std::make_unique<PostgresDatabase>(url);
}

}  // namespace nearbound::store
