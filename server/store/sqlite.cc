// The database file of a data folder, and the disk space under it.
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "base/clock.h"
#include "base/status.h"
#include "server/runtime/log.h"
#include "server/store/disk_reserve.h"
#include "server/store/sqlite_connection.h"
#include "server/store/sqlite_vfs.h"

namespace nearbound::store {
namespace {

namespace fs = std::filesystem;

// These take effect only in a new file. A commit writes whole pages, about nine
// for one item. Larger pages import no faster, and smaller ones waste space.
constexpr char kLayout[] =
    "PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL;";
// Marks a file that has that layout, and no remains of deleted rows.
constexpr char kMarkErased[] = "PRAGMA user_version = 1;";

// The one connection that writes. It sees to it that deletes find disk space.
class SqliteWriter final : public SqliteConnection {
 public:
  explicit SqliteWriter(const fs::path& folder) : reserve_(folder) {}

  absl::Status Begin(Access access) override {
    access_ = access;
    empty_log_ = false;
    max_pages_.reset();
    if (access == Access::kDelete) {
      // A quota can be used up without the disk looking low.
      if (ran_out_of_space_ || reserve_.IsDiskLow()) reserve_.Release();
    } else {
      RETURN_IF_ERROR(FindRoomForWrite());
    }
    changes_at_begin_ = sqlite3_total_changes64(handle());
    return SqliteConnection::Begin(access);
  }

  absl::Status Commit() override {
    RETURN_IF_ERROR(AllocateFile());
    RETURN_IF_ERROR(SqliteConnection::Commit());
    if (sqlite3_total_changes64(handle()) != changes_at_begin_) NoteWrite();
    if (access_ == Access::kWrite) ran_out_of_space_ = false;
    if (!reserve_.whole()) {
      RefillReserve();
    } else if (empty_log_) {
      EraseLog();
    }
    return absl::OkStatus();
  }

  void Rollback() override {
    SqliteConnection::Rollback();
    // What did not fit has left the log as large as the disk allowed.
    if (ran_out_of_space_ || !reserve_.whole()) RefillReserve();
  }

  absl::StatusOr<int64_t> Compact(std::chrono::milliseconds log_life) override {
    ASSIGN_OR_RETURN(const int64_t pages, Pragma("PRAGMA page_count"));
    ASSIGN_OR_RETURN(const int64_t free, Pragma("PRAGMA freelist_count"));
    // Moving pages costs writes, so a few stay for new rows. A step must fit
    // into the smallest reserve.
    if (free > (reserve_.whole() ? pages / 16 : 0)) {
      RETURN_IF_ERROR(Define(reserve_.whole()
                                 ? "PRAGMA incremental_vacuum(128)"
                                 : "PRAGMA incremental_vacuum(16)"));
    }
    ASSIGN_OR_RETURN(const int64_t left, Pragma("PRAGMA page_count"));
    if (left < pages) NoteWrite();
    empty_log_ = left == pages && oldest_in_log_ &&
                 Clock::Real().Now() - *oldest_in_log_ >= log_life;
    return pages - left;
  }

 private:
  absl::Status FindRoomForWrite() {
    if (!reserve_.whole()) {
      RefillReserve();
    } else if (!reserve_.IsDiskLow()) {
      return absl::OkStatus();
    } else if (oldest_in_log_) {
      EraseLog();  // Its space may be what this write needs.
    }
    // A file that could not be rewritten never gives its free pages back. A
    // write that fits into them needs the reserve only for its log.
    ASSIGN_OR_RETURN(const int64_t shrinks, Pragma("PRAGMA auto_vacuum"));
    ASSIGN_OR_RETURN(const int64_t free, Pragma("PRAGMA freelist_count"));
    ASSIGN_OR_RETURN(const int64_t page_bytes, Pragma("PRAGMA page_size"));
    if (shrinks == 0 &&
        std::cmp_greater(free * page_bytes,
                         reserve_.whole() ? reserve_.FreeBytes() : 0)) {
      ASSIGN_OR_RETURN(max_pages_, Pragma("PRAGMA page_count"));
      reserve_.Release();
      return absl::OkStatus();
    }
    return reserve_.whole() ? absl::OkStatus() : DiskIsFull();
  }

  // Takes the space now that the new pages will need in the database file. Else
  // a disk that fills could leave them stuck in the log.
  absl::Status AllocateFile() {
    if (page_bytes_ == 0) {
      ASSIGN_OR_RETURN(page_bytes_, Pragma("PRAGMA page_size"));
      // Without a chunk size, SQLite ignores hints.
      sqlite3_file_control(handle(), "main", SQLITE_FCNTL_CHUNK_SIZE,
                           &page_bytes_);
    }
    ASSIGN_OR_RETURN(sqlite3_int64 bytes, Pragma("PRAGMA page_count"));
    if (max_pages_ && bytes > *max_pages_) return DiskIsFull();
    bytes *= page_bytes_;
    if (sqlite3_file_control(handle(), "main", SQLITE_FCNTL_SIZE_HINT,
                             &bytes) == SQLITE_OK) {
      return absl::OkStatus();
    }
    ran_out_of_space_ = true;
    return DiskIsFull();
  }

  void NoteWrite() {
    if (!oldest_in_log_) oldest_in_log_ = Clock::Real().Now();
  }

  // If it fails, the next sweep tries again.
  void EraseLog() {
    if (!EmptyLog().ok()) return;
    oldest_in_log_.reset();
    // Cached pages are not blanked, and would be logged again.
    sqlite3_db_release_memory(handle());
  }

  void RefillReserve() {
    EraseLog();
    reserve_.Fill();
  }

  DiskReserve reserve_;
  int page_bytes_ = 0;
  // When the log got its first write. A crash may have left some in it.
  std::optional<Clock::Time> oldest_in_log_ = Clock::Time();

  // Of the current transaction.
  Access access_ = Access::kWrite;
  int64_t changes_at_begin_ = 0;
  bool empty_log_ = false;
  std::optional<int64_t> max_pages_;  // Set if the file must not grow.
};

absl::Status CheckSize(SqliteConnection& db) {
  ASSIGN_OR_RETURN(const int64_t pages, db.Pragma("PRAGMA page_count"));
  if (pages <= kMaxSqlitePages) return absl::OkStatus();
  return FailedPrecondition(
      "the database has %d pages, but the limit is %d. Move its collections to "
      "PostgreSQL, by backups from the release that wrote it.",
      pages, kMaxSqlitePages);
}

// A copy that cannot fit would fill the disk for other programs too.
absl::Status CheckRoomForCopy(SqliteConnection& db, const fs::path& folder) {
  ASSIGN_OR_RETURN(const int64_t pages, db.Pragma("PRAGMA page_count"));
  ASSIGN_OR_RETURN(const int64_t free, db.Pragma("PRAGMA freelist_count"));
  ASSIGN_OR_RETURN(const int64_t page_bytes, db.Pragma("PRAGMA page_size"));
  const uintmax_t needed = (pages - free) * page_bytes;
  std::error_code unknown;
  const uintmax_t available = fs::space(folder, unknown).available;
  if (needed <= available) return absl::OkStatus();
  return Error(absl::StatusCode::kResourceExhausted,
               "the copy needs %d bytes, but the disk has %d free", needed,
               available);
}

absl::Status SyncFolder(const fs::path& folder) {
  const int descriptor =
      open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const int error = descriptor < 0 || fsync(descriptor) != 0 ? errno : 0;
  if (descriptor >= 0) close(descriptor);
  return error == 0 ? absl::OkStatus()
                    : absl::UnavailableError(std::strerror(error));
}

// The rewrite must replace the file that a link names, and not the link.
fs::path FollowLinks(const fs::path& file) {
  std::error_code absent;
  const fs::path target = fs::canonical(file, absent);
  return absent ? file : target;
}

bool HoldsFiles(const fs::path& folder) {
  std::error_code absent;
  for (const auto& entry : fs::recursive_directory_iterator(folder, absent)) {
    if (entry.is_regular_file(absent)) return true;
  }
  return false;
}

class SqliteDatabase final : public Database {
 public:
  SqliteDatabase(fs::path folder, int locked_folder, size_t memory_bytes)
      : folder_(std::move(folder)),
        file_(FollowLinks(folder_ / "nearbound.db")),
        locked_folder_(locked_folder),
        writer_cache_bytes_(memory_bytes / 3),
        reader_cache_bytes_(memory_bytes / 2 / kMaxConnections) {}

  ~SqliteDatabase() override { close(locked_folder_); }

  // Creates the file, or rewrites one of release 0.1.
  absl::Status PrepareFile() {
    std::error_code error;
    const uintmax_t size = fs::file_size(file_, error);
    if (size == 0 || error == std::errc::no_such_file_or_directory) {
      RETURN_IF_ERROR(CreateFile());
    }
    ASSIGN_OR_RETURN(const bool erased, IsErased());
    if (erased) return absl::OkStatus();
    Log(Level::kInfo, "rewriting the database once, to erase deleted rows",
        {{"bytes", size}});
    DiskReserve(folder_).Release();
    const fs::path copy = file_.string() + "-rewrite";
    if (const absl::Status rewritten = Rewrite(copy); !rewritten.ok()) {
      fs::remove(copy, error);
      Log(Level::kWarning,
          "cannot rewrite the database, so it keeps rows that were deleted "
          "earlier and does not shrink; restart with room for a copy of it",
          {{"error", rewritten}});
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Connection>> Connect(Access access) override {
    const bool reads = access == Access::kRead;
    std::unique_ptr<SqliteConnection> connection =
        reads ? std::make_unique<SqliteConnection>()
              : std::make_unique<SqliteWriter>(folder_);
    RETURN_IF_ERROR(connection->Open(
        file_, reads ? reader_cache_bytes_ : writer_cache_bytes_));
    RETURN_IF_ERROR(connection->Define("PRAGMA journal_mode = WAL"));
    return connection;
  }

  bool shared() const override { return false; }

  Writes WaitForWrite(std::chrono::milliseconds) override { return {}; }

 private:
  absl::Status CreateFile() const {
    for (const char* derived : {"graphs", "segments"}) {
      if (!HoldsFiles(folder_ / derived)) continue;
      return FailedPrecondition(
          "\"%s\" is missing or empty, but the folder \"%s\" beside it shows "
          "that there was data. Put the database back. Or, to start with no "
          "data and restore backups, delete that folder.",
          file_.string(), derived);
    }
    SqliteConnection db;
    RETURN_IF_ERROR(db.Open(file_, reader_cache_bytes_));
    return db.Define(std::string(kLayout) + kMarkErased);
  }

  absl::StatusOr<bool> IsErased() const {
    SqliteConnection db;
    RETURN_IF_ERROR(db.Open(file_, reader_cache_bytes_));
    RETURN_IF_ERROR(CheckSize(db));
    ASSIGN_OR_RETURN(const int64_t mark, db.Pragma("PRAGMA user_version"));
    return mark > 0;
  }

  // The old file stays whole until a complete copy takes its name.
  absl::Status Rewrite(const fs::path& copy) const {
    std::error_code error;
    fs::remove(copy, error);
    fs::remove(copy.string() + "-journal", error);
    {
      SqliteConnection db;
      RETURN_IF_ERROR(db.Open(file_, writer_cache_bytes_));
      RETURN_IF_ERROR(db.EmptyLog());
      RETURN_IF_ERROR(CheckRoomForCopy(db, file_.parent_path()));
      RETURN_IF_ERROR(db.Define(kLayout));
      RETURN_IF_ERROR(db.Execute("VACUUM INTO CAST($1 AS TEXT)",
                                 {std::string_view(copy.native())}));
    }
    {
      // This commit syncs the whole copy.
      SqliteConnection db;
      RETURN_IF_ERROR(db.Open(copy, reader_cache_bytes_));
      RETURN_IF_ERROR(CheckSize(db));
      RETURN_IF_ERROR(db.Define(kMarkErased));
    }
    // Closing the last connection removes the log.
    if (fs::exists(file_.string() + "-wal", error)) {
      return absl::UnavailableError("another program has the database open");
    }
    fs::permissions(copy, fs::status(file_, error).permissions(), error);
    if (std::rename(copy.c_str(), file_.c_str()) != 0) {
      return absl::UnavailableError(std::strerror(errno));
    }
    return SyncFolder(file_.parent_path());
  }

  const fs::path folder_;
  const fs::path file_;
  const int locked_folder_;
  // What is left of the memory is for statements and savepoints.
  const size_t writer_cache_bytes_;
  const size_t reader_cache_bytes_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenSqlite(
    const std::filesystem::path& folder, size_t memory_bytes) {
  std::error_code error;
  if (std::filesystem::create_directories(folder, error)) {
    std::filesystem::permissions(folder, std::filesystem::perms::owner_all,
                                 error);
  }
  const int descriptor =
      error ? -1 : open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) {
    return FailedPrecondition("cannot use the data folder \"%s\": %s",
                              folder.string(),
                              error ? error.message() : std::strerror(errno));
  }
  // Absolute, because SQLite reads a name that starts with "file:" as a URI.
  auto database = std::make_unique<SqliteDatabase>(
      std::filesystem::absolute(folder), descriptor, memory_bytes);
  // The kernel drops the lock when its holder dies, so none is ever stale.
  if (flock(descriptor, LOCK_EX | LOCK_NB) != 0) {
    return FailedPrecondition(
        "the data folder \"%s\" is in use by another server. Stop that one, "
        "choose another --data, or share a store through --postgres.",
        folder.string());
  }
  RETURN_IF_ERROR(database->PrepareFile());
  return database;
}

}  // namespace nearbound::store
