#include "cli/files/input_file.h"

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace nearbound {
namespace {

// Returns a nameless file that holds the rest of `source`.
absl::StatusOr<int> Spool(int source, const std::string& name) {
  std::string path = std::filesystem::temp_directory_path() / "nearboundXXXXXX";
  const int copy = mkstemp(path.data());
  if (copy < 0) return absl::ErrnoToStatus(errno, "cannot create " + path);
  unlink(path.c_str());
  absl::Cleanup discard = [copy] { close(copy); };
  std::array<char, 1 << 16> buffer;
  while (const ssize_t size = read(source, buffer.data(), buffer.size())) {
    if (size < 0) return absl::ErrnoToStatus(errno, "cannot read " + name);
    if (write(copy, buffer.data(), size) != size) {
      return Error(absl::StatusCode::kResourceExhausted,
                   "no room to copy %s to %s; set TMPDIR, or give a file", name,
                   path);
    }
  }
  std::move(discard).Cancel();
  return copy;
}

}  // namespace

absl::Status At(const std::string& place, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(place, ": ", status.message())};
}

absl::StatusOr<InputFile> InputFile::Open(const std::string& path) {
  const std::string name = path == "-" ? "standard input" : path;
  const int source =
      path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY);
  if (source < 0) return absl::ErrnoToStatus(errno, "cannot open " + name);
  if (lseek(source, 0, SEEK_CUR) == 0) return InputFile(name, source);
  const absl::Cleanup done = [source] { close(source); };
  ASSIGN_OR_RETURN(const int copy, Spool(source, name));
  return InputFile(name, copy);
}

InputFile::InputFile(std::string name, int descriptor)
    : name_(std::move(name)),
      stored_size_(lseek(descriptor, 0, SEEK_END)),
      file_(nullptr, gzclose) {
  lseek(descriptor, 0, SEEK_SET);
  file_.reset(gzdopen(descriptor, "rb"));
}

absl::StatusOr<size_t> InputFile::Read(std::span<char> buffer) {
  const size_t size = gzfread(buffer.data(), 1, buffer.size(), file_.get());
  int error = Z_OK;
  gzerror(file_.get(), &error);
  if (error == Z_OK) return size;
  if (error == Z_ERRNO) {
    return absl::ErrnoToStatus(errno, "cannot read " + name_);
  }
  return InvalidArgument("%s: the gzip data is damaged or cut short", name_);
}

absl::StatusOr<std::string> InputFile::ReadUpTo(size_t size) {
  std::string bytes(size, '\0');
  ASSIGN_OR_RETURN(const size_t found, Read(bytes));
  bytes.resize(found);
  return bytes;
}

absl::Status InputFile::Seek(int64_t offset) {
  if (gzseek(file_.get(), offset, SEEK_SET) == offset) return absl::OkStatus();
  return InvalidArgument("%s: cannot move to byte %d", name_, offset);
}

double InputFile::ShareRead() const {
  return static_cast<double>(gzoffset(file_.get())) /
         std::max<int64_t>(stored_size_, 1);
}

absl::StatusOr<std::string> ReadSmallFile(const std::string& path,
                                          size_t limit) {
  ASSIGN_OR_RETURN(InputFile file, InputFile::Open(path));
  ASSIGN_OR_RETURN(std::string bytes, file.ReadUpTo(limit + 1));
  if (bytes.size() <= limit) return bytes;
  return InvalidArgument("%s is larger than the limit of %d bytes", path,
                         limit);
}

}  // namespace nearbound
