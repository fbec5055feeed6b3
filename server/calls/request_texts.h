#pragma once

#include <vector>

#include "server/api.h"
#include "server/calls/request_arena.h"
#include "server/embed/embedders.h"

namespace nearbound {

// Gives the texts of one request their vectors before its handler runs, so that
// no handler waits for an embedder, and none does so inside a transaction.
class RequestTexts {
 public:
  RequestTexts(Runtime& runtime, embed::Embedders& embedders,
               RequestArena& arena)
      : runtime_(runtime), embedders_(embedders), arena_(arena) {}

  // Whether `request` has anything without a vector that could be given one.
  static bool Wanted(Message& request);

  // Finds those, and fills in what needs no waiting. Vectors that it made for
  // another collection are dropped. In a collection without an embedder it
  // finds none, and leaves the refusal to the handler.
  absl::Status Prepare(const store::Schema& schema, Message& request);

  // The collection that it was prepared for, or 0.
  int64_t uid() const { return schema_.uid; }

  // Where Embed must run, or null for anywhere.
  ThreadPool* pool() const {
    return waiting_.empty()
               ? nullptr
               : embedders_.PoolFor(schema_, kind_, waiting_.size());
  }
  // Whether Embed takes only microseconds.
  bool quick() const;

  // Unavailable if it has waited in the pool for longer than a request may
  // take.
  absl::Status CheckWait() const;

  absl::Status Embed(const Workers& workers);

 private:
  Runtime& runtime_;
  embed::Embedders& embedders_;
  RequestArena& arena_;
  store::Schema schema_;
  embed::Kind kind_ = embed::Kind::kQuery;
  std::vector<embed::Slot> filled_;  // Or about to be.
  std::vector<embed::Slot> waiting_;
  std::chrono::steady_clock::time_point prepared_;
  MemoryBudget::Reservation memory_;
};

}  // namespace nearbound
