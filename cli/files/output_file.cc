#include "cli/files/output_file.h"

#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "absl/memory/memory.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "cli/files/printable.h"

namespace nearbound {

absl::StatusOr<std::unique_ptr<OutputFile>> OutputFile::Create(
    const std::string& path) {
  namespace fs = std::filesystem;
  if (path == "-") {
    return absl::WrapUnique(new OutputFile("standard output", "", stdout));
  }
  std::error_code ignored;
  const fs::file_status old = fs::symlink_status(path, ignored);
  const bool direct = fs::exists(old) && !fs::is_regular_file(old);
  const std::string draft =
      direct ? "" : absl::StrCat(path, ".", getpid(), ".partial");
  std::FILE* stream = direct ? std::fopen(path.c_str(), "wb")
                             : std::fopen(draft.c_str(), "wbx");
  if (stream == nullptr) {
    return absl::ErrnoToStatus(errno, "cannot write " + path);
  }
  if (fs::is_regular_file(old)) {
    fs::permissions(draft, old.permissions(), ignored);
  }
  return absl::WrapUnique(new OutputFile(path, draft, stream));
}

OutputFile::OutputFile(std::string path, std::string draft, std::FILE* stream)
    : path_(std::move(path)),
      draft_(std::move(draft)),
      stream_(stream),
      terminal_(isatty(fileno(stream)) != 0) {}

OutputFile::~OutputFile() {
  if (stream_ != stdout) std::fclose(stream_);
  if (!draft_.empty()) unlink(draft_.c_str());
}

absl::Status OutputFile::Check(bool succeeded) const {
  if (succeeded) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot write " + path_);
}

absl::Status OutputFile::Write(std::string_view bytes) {
  std::string escaped;
  if (terminal_) bytes = escaped = Printable(bytes, "\t\n");
  return Check(std::fwrite(bytes.data(), 1, bytes.size(), stream_) ==
               bytes.size());
}

absl::Status OutputFile::Rewind() {
  return Check(std::fseek(stream_, 0, SEEK_SET) == 0);
}

absl::Status OutputFile::Commit() {
  const bool done =
      std::fflush(stream_) == 0 &&
      (draft_.empty() || (fsync(fileno(stream_)) == 0 &&
                          std::rename(draft_.c_str(), path_.c_str()) == 0));
  if (done) draft_.clear();
  return Check(done);
}

absl::Status WriteWholeFile(const std::string& path, std::string_view bytes) {
  ASSIGN_OR_RETURN(const auto file, OutputFile::Create(path));
  RETURN_IF_ERROR(file->Write(bytes));
  return file->Commit();
}

}  // namespace nearbound
