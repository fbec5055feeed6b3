#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <vector>

#include "base/mutex.h"

namespace nearbound {

// Lets a few calls read at a time, from each connection in rotation. While a
// call waits, flow control holds its sender back. Thread-safe.
class ReadQueue {
 public:
  class Reader {
   public:
    // Ends a wait. It runs under the queue's lock, so it must only post an
    // event.
    virtual void Wake() = 0;

   protected:
    ~Reader() = default;
  };

  explicit ReadQueue(size_t turns) : turns_(turns) {}

  // True if `reader` has a turn now. Otherwise it will be woken, exactly once.
  bool Enter(Reader& reader, std::string connection);

  // Passes on the turn of `reader`, or wakes it without one if it is waiting.
  // Does nothing if it has left already.
  void Leave(Reader& reader);

 private:
  struct Entry {
    Reader* reader;
    std::string connection;
  };

  const size_t turns_;
  Mutex mutex_;  // Taken after a call's.
  std::vector<Entry> reading_ ABSL_GUARDED_BY(mutex_);
  std::deque<Entry> waiting_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace nearbound
