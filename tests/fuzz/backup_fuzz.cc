// Restores the input into a real store, with its checksums put right so that
// the fuzzer gets past them. Whatever is accepted must back up and restore
// again.
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iostream>

#include "server/backup/restorer.h"
#include "server/backup/writer.h"
#include "server/store/schema.h"
#include "tests/support/support.h"

namespace nearbound {
namespace {

std::string WithSoundChecksums(std::string_view file) {
  constexpr size_t kPrefixBytes = 12;
  backup::FrameWriter writer;
  std::string sound;
  file.remove_prefix(file.find('\n') + 1);
  while (file.size() >= kPrefixBytes) {
    uint32_t length = 0;
    std::memcpy(&length, file.data(), sizeof(length));
    const std::string_view record = file.substr(kPrefixBytes, length);
    sound += writer.Frame(record);
    file.remove_prefix(kPrefixBytes + record.size());
  }
  return sound;
}

class Target {
 public:
  Target() { Require(store::Prepare(store_)); }

  void Try(std::string_view input) {
    backup::FrameReader()
        .Feed(input, [](std::string_view) { return absl::OkStatus(); })
        .IgnoreError();
    const auto restored = Restore(WithSoundChecksums(input), "first");
    if (restored.ok()) {
      std::string again;
      Require(backup::WriteBackup(store_, memory_, "first",
                                  [&](std::string_view bytes) {
                                    again += bytes;
                                    return absl::OkStatus();
                                  }));
      Require(Restore(again, "second").status());
    } else if (!absl::IsInvalidArgument(restored.status())) {
      Require(restored.status());
    }
    Require(store_.Write([](store::Connection& db) {
      return db.Define(
          "DELETE FROM collections; DELETE FROM versions; DELETE FROM items; "
          "DELETE FROM judgements; DELETE FROM query_vectors; "
          "DELETE FROM feedback; DELETE FROM models");
    }));
  }

 private:
  static void Require(const absl::Status& status) {
    if (status.ok()) return;
    std::cerr << status << '\n';
    std::abort();
  }

  absl::StatusOr<store::Head> Restore(std::string_view file, const char* name) {
    backup::Restorer restorer(store_, memory_, name);
    RETURN_IF_ERROR(restorer.Feed(file));
    return restorer.Finish([](size_t, size_t) { return absl::OkStatus(); });
  }

  ScratchFolder folder_;
  store::Store store_{*store::OpenSqlite(folder_.path())};
  MemoryBudget memory_{size_t{1} << 32};
};

}  // namespace
}  // namespace nearbound

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static nearbound::Target target;
  target.Try({reinterpret_cast<const char*>(data), size});
  return 0;
}
