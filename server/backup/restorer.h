#pragma once

#include <string>
#include <string_view>

#include "base/memory_budget.h"
#include "server/backup/framing.h"
#include "server/store/collections.h"
#include "server/store/fields.h"
#include "server/store/store.h"

namespace nearbound::backup {

class Record;

// Fills a draft collection from a backup file, which may come from anyone and
// is checked as users' requests are. Unless Finish succeeds, nobody ever sees
// the collection.
class Restorer {
 public:
  // An empty `name` takes the one in the backup.
  Restorer(store::Store& store, MemoryBudget& memory, std::string name);
  Restorer(const Restorer&) = delete;
  Restorer& operator=(const Restorer&) = delete;
  ~Restorer();

  // Takes the next bytes, cut anywhere. After an error, only destroy it.
  absl::Status Feed(std::string_view bytes);

  // Says whether there is room for so many items of this embedded dimension.
  using Admit = absl::FunctionRef<absl::Status(size_t items, size_t dimension)>;
  absl::StatusOr<store::Head> Finish(Admit admit);

 private:
  absl::Status Accept(std::string_view bytes);
  absl::Status Store(store::Connection& db, const Record& record);

  store::Store& store_;
  MemoryBudget& memory_;
  MemoryBudget::Reservation buffer_;  // For frames_, which never shrinks.
  FrameReader frames_;
  store::Head head_;
  LearnedFields fields_;  // Those of the items so far, as format 1 lists none.
  int last_kind_ = 0;
  int64_t last_model_ = -1;
  int64_t new_judgements_ = 0;
};

}  // namespace nearbound::backup
