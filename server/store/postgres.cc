#include <endian.h>
#include <poll.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <set>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "server/store/connection.h"
#include "server/store/postgres_session.h"

namespace nearbound::store {
namespace {

constexpr Oid kByteaType = 17;
constexpr Oid kBigintType = 20;
constexpr int kBinary = 1;

// Bounds what libpq buffers, in both directions, between two syncs.
constexpr size_t kPipelineRuns = 512;
constexpr size_t kPipelineBytes = 256 << 10;
// libpq's buffers never shrink, so a connection that has carried a value this
// large is closed.
constexpr size_t kLargeValueBytes = 1 << 20;

// A read waits for a lock only if a whole table is locked. Then, for a while,
// transactions give up at once, or a queue of calls would each wait in turn.
constexpr std::chrono::seconds kImpatience{5};
constexpr char kImpatient[] = "; SET LOCAL lock_timeout = '50ms'";
// Outlasts another server's large batch, and the transaction of one that hangs.
constexpr char kPatient[] = "; SET LOCAL lock_timeout = '12s'";

// Bounds how long it takes to notice that the database takes writes again.
constexpr std::chrono::seconds kReadOnlyLife{10};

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
    SET lock_timeout = '2500ms';
    SET idle_in_transaction_session_timeout = '10s';
    SELECT set_config('synchronous_commit', 'on', false)
      WHERE current_setting('synchronous_commit') = 'off')";

using Result = PostgresSession::Result;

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

bool IsOn(const PostgresSession& session, const char* setting) {
  const char* const value = PQparameterStatus(session.handle(), setting);
  return value != nullptr && std::strcmp(value, "on") == 0;
}

bool IsReadOnly(const PostgresSession& session) {
  return IsOn(session, "in_hot_standby") ||
         IsOn(session, "default_transaction_read_only");
}

class PostgresConnection final : public Connection {
 public:
  PostgresConnection(PostgresSession session,
                     std::atomic<Clock::Time>& impatient_until)
      : session_(std::move(session)), impatient_until_(impatient_until) {}

  absl::StatusOr<int64_t> Run(const char* sql, size_t count, Binder bind,
                              Visitor visit) override {
    std::vector<Parameter> parameters;
    Encoded encoded;
    std::string name;
    int64_t changed = 0;
    absl::Status outcome;
    const bool pipeline = count > 1;
    for (size_t begin = 0, end = 0; begin < count && outcome.ok();
         begin = end) {
      for (size_t bytes = 0; end < std::min(count, begin + kPipelineRuns) &&
                             bytes < kPipelineBytes;
           ++end) {
        bind(end, parameters);
        encoded.Assign(parameters);
        for (const int length : encoded.lengths) bytes += length;
        bloated_ |= bytes > kLargeValueBytes;
        if (end == 0) {
          ASSIGN_OR_RETURN(name, Prepare(sql, encoded.types));
          if (pipeline && !PQenterPipelineMode(handle()))
            return session_.Lost();
        }
        if (!PQsendQueryPrepared(handle(), name.c_str(), parameters.size(),
                                 encoded.values.data(), encoded.lengths.data(),
                                 encoded.formats.data(), kBinary)) {
          return session_.Lost();
        }
      }
      // Row by row, a long result takes no more memory than the visitor keeps.
      if (!(pipeline ? PQpipelineSync(handle())
                     : PQsetSingleRowMode(handle()))) {
        return session_.Lost();
      }
      // An error is read to the end too, which leaves the connection usable.
      for (size_t run = begin; run < end && session_.open(); ++run) {
        outcome.Update(Receive(run, visit, changed));
      }
      if (pipeline) outcome.Update(session_.NextResult().status());
    }
    if (pipeline && !PQexitPipelineMode(handle())) {
      outcome.Update(session_.Lost());
    }
    RETURN_IF_ERROR(outcome);
    return changed;
  }

  absl::Status Begin(Access access) override {
    const Clock::Time now = Clock::Real().Now();
    access_ = access;
    notifications_.clear();
    has_savepoint_ = false;
    database_time_.reset();
    if (IsReadOnly(session_) && now - opened_ > kReadOnlyLife) session_.Close();
    const bool reads = access == Access::kRead;
    return session_.Script(
        absl::StrCat(reads ? "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
                           : "BEGIN ISOLATION LEVEL READ COMMITTED",
                     now < impatient_until_.load() ? kImpatient
                     : reads                       ? ""
                                                   : kPatient)
            .c_str());
  }

  absl::Status Commit() override {
    // COMMIT would report success, and roll back.
    if (PQtransactionStatus(handle()) == PQTRANS_INERROR) {
      return absl::InternalError("a failed transaction was to be committed");
    }
    RETURN_IF_ERROR(session_.Script("COMMIT"));
    // Afterwards, because transactions that notify commit one at a time. If it
    // fails, the other servers find the write when they poll.
    if (!notifications_.empty()) {
      session_.Script(notifications_.c_str()).IgnoreError();
    }
    return absl::OkStatus();
  }

  void Rollback() override {
    // A new connection may find a server that takes writes.
    if ((access_ != Access::kRead && IsReadOnly(session_)) ||
        !session_.Script("ROLLBACK").ok()) {
      session_.Close();
    }
  }

  bool reusable() const override { return session_.open() && !bloated_; }

  absl::Status SetSavepoint() override {
    return session_.Script(std::exchange(has_savepoint_, true)
                               ? "RELEASE latest; SAVEPOINT latest"
                               : "SAVEPOINT latest");
  }

  absl::Status RollbackToSavepoint() override {
    return session_.Script("ROLLBACK TO latest");
  }

  // In hexadecimal, which needs no quoting and suits any encoding.
  void Announce(std::string_view collection) override {
    absl::StrAppendFormat(&notifications_, "NOTIFY nearbound, '%s';",
                          absl::BytesToHexString(std::string(collection)));
  }

  absl::Status Define(std::string_view statements) override {
    // Vectors do not compress, and are read fastest from the row itself.
    return session_.LongScript(
        absl::StrReplaceAll(
            std::string(statements),
            {{"BLOB", "BYTEA"},
             {"/* wide rows */", "WITH (toast_tuple_target = 8160)"}})
            .c_str());
  }

  absl::StatusOr<bool> HasSchema() override {
    ASSIGN_OR_RETURN(const auto table,
                     QueryInt("SELECT 1 FROM pg_tables WHERE schemaname = "
                              "'nearbound' AND tablename = 'meta'",
                              {}));
    return table.has_value();
  }

  absl::Status LockSchema() override {
    RETURN_IF_ERROR(session_.Script("SELECT pg_advisory_xact_lock(7700)"));
    // Asks first, since even IF NOT EXISTS needs the right to create schemas.
    ASSIGN_OR_RETURN(
        const auto schema,
        QueryInt("SELECT 1 FROM pg_namespace WHERE nspname = 'nearbound'", {}));
    return schema ? absl::OkStatus()
                  : session_.Script("CREATE SCHEMA nearbound");
  }

  absl::StatusOr<int64_t> Compact(std::chrono::milliseconds) override {
    return 0;
  }

  // Asks once in a transaction, and counts on from there.
  absl::StatusOr<int64_t> Now() override {
    if (!database_time_) {
      ASSIGN_OR_RETURN(database_time_,
                       QueryInt("SELECT (extract(epoch FROM clock_timestamp()) "
                                "* 1000)::bigint",
                                {}));
      asked_time_ = Clock::Real().Now();
    }
    return database_time_.value_or(0) +
           (Clock::Real().Now() - asked_time_) / std::chrono::milliseconds(1);
  }

 private:
  PGconn* handle() const { return session_.handle(); }

  absl::StatusOr<std::string> Prepare(const char* sql,
                                      const std::vector<Oid>& types) {
    if (const auto known = names_.find(sql); known != names_.end()) {
      return known->second;
    }
    const std::string name = absl::StrFormat("s%d", names_.size());
    if (!PQsendPrepare(handle(), name.c_str(), sql, types.size(),
                       types.data())) {
      return session_.Lost();
    }
    int64_t changed = 0;
    RETURN_IF_ERROR(Receive(
        0, [](size_t, const Row&) { return true; }, changed));
    return names_[sql] = name;
  }

  // Reads all the results of one statement.
  absl::Status Receive(size_t run, Visitor visit, int64_t& changed) {
    absl::Status outcome;
    for (bool wanted = true;;) {
      const absl::StatusOr<Result> next = session_.NextResult();
      outcome.Update(next.status());
      if (!next.ok() || *next == nullptr) return outcome;
      PGresult* const result = next->get();
      outcome.Update(session_.Check(*next));
      if (const char* state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
          state != nullptr && std::strcmp(state, "55P03") == 0 &&
          access_ == Access::kRead) {
        impatient_until_ = Clock::Real().Now() + kImpatience;
      }
      bloated_ |= PQresultMemorySize(result) > kLargeValueBytes;
      for (int row = 0; wanted && row < PQntuples(result); ++row) {
        wanted = visit(run, PostgresRow(result, row));
      }
      changed += std::strtoll(PQcmdTuples(result), nullptr, 10);
    }
  }

  PostgresSession session_;
  std::atomic<Clock::Time>& impatient_until_;
  const Clock::Time opened_ = Clock::Real().Now();
  absl::flat_hash_map<std::string, std::string> names_;
  bool bloated_ = false;

  // Of the current transaction.
  Access access_ = Access::kRead;
  std::string notifications_;
  bool has_savepoint_ = false;
  std::optional<int64_t> database_time_;
  Clock::Time asked_time_;
};

class PostgresDatabase final : public Database {
 public:
  explicit PostgresDatabase(std::string url) : url_(std::move(url)) {}

  absl::StatusOr<std::unique_ptr<Connection>> Connect(Access) override {
    ASSIGN_OR_RETURN(PostgresSession session, Open());
    RETURN_IF_ERROR(session.Script(kSettings));
    return std::make_unique<PostgresConnection>(std::move(session),
                                                impatient_until_);
  }

  bool shared() const override { return true; }

  Writes WaitForWrite(std::chrono::milliseconds timeout) override {
    if (listener_.open()) {
      pollfd socket = {PQsocket(listener_.handle()), POLLIN, 0};
      Writes writes = TakeNotifications();
      if (writes.all || !writes.names.empty()) return writes;
      poll(&socket, 1, static_cast<int>(timeout.count()));
      if (PQconsumeInput(listener_.handle())) return TakeNotifications();
      listener_.Close();
    }
    // Notifications are never replayed, so a new listener returns at once. A
    // standby cannot listen at all, and is not asked again and again.
    if (Clock::Real().Now() >= next_listen_) {
      if (auto session = Open(); session.ok()) {
        if (session->Script("LISTEN nearbound").ok()) {
          listener_ = *std::move(session);
        } else {
          next_listen_ = Clock::Real().Now() + kReadOnlyLife;
        }
      }
    }
    return {.waited = listener_.open(), .all = true};
  }

 private:
  // Prefers a server that takes writes, but settles for reading.
  absl::StatusOr<PostgresSession> Open() {
    PostgresSession session;
    RETURN_IF_ERROR(session.Open(url_, "any"));
    if (IsReadOnly(session)) {
      PostgresSession primary;
      absl::Status opened = primary.Open(url_, "read-write");
      if (opened.ok()) {
        session = std::move(primary);
      } else if (IsOn(session, "in_hot_standby") && NamesManyHosts(session)) {
        // A failover is under way, and a standby may lack acknowledged writes.
        return opened;
      }
    }
    if (!pooling_checked_) RETURN_IF_ERROR(CheckPooling(session));
    pooling_checked_ = true;
    return session;
  }

  static bool NamesManyHosts(const PostgresSession& session) {
    const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
        PQconninfo(session.handle()), PQconninfoFree);
    for (auto* option = options.get(); option && option->keyword; ++option) {
      if (std::string_view(option->keyword).starts_with("host") &&
          option->val != nullptr && std::strchr(option->val, ',') != nullptr) {
        return true;
      }
    }
    return false;
  }

  // Prepared statements, settings and LISTEN need a backend of their own. A
  // pooler that shares them gives two sessions the same, or one session two.
  absl::Status CheckPooling(PostgresSession& session) const {
    if (session.backend() == std::to_string(PQbackendPID(session.handle()))) {
      return absl::OkStatus();
    }
    PostgresSession other;
    RETURN_IF_ERROR(other.Open(url_, "any"));
    bool own_backends =
        other.backend() != session.backend() ||
        std::strcmp(PQhost(other.handle()), PQhost(session.handle())) != 0;
    for (int round = 0; round < 8 && own_backends; ++round) {
      for (PostgresSession* each : {&session, &session, &other}) {
        ASSIGN_OR_RETURN(const std::string backend,
                         each->Ask("SELECT pg_backend_pid()"));
        own_backends &= backend == each->backend();
      }
    }
    if (own_backends) return absl::OkStatus();
    return FailedPrecondition(
        "--postgres leads to a pooler in transaction or statement mode, such "
        "as PgBouncer, but Nearbound needs prepared statements and LISTEN. "
        "Connect directly, or set pool_mode = session for this database.");
  }

  Writes TakeNotifications() {
    std::set<std::string> names;
    while (PGnotify* notification = PQnotifies(listener_.handle())) {
      names.insert(absl::HexStringToBytes(notification->extra));
      PQfreemem(notification);
    }
    const bool unnamed = names.erase("") > 0;
    return {true, unnamed, {names.begin(), names.end()}};
  }

  const std::string url_;
  std::atomic<Clock::Time> impatient_until_;
  std::atomic<bool> pooling_checked_ = false;
  PostgresSession listener_;
  Clock::Time next_listen_;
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
