#include "server/grpc/read_queue.h"

#include <algorithm>
#include <utility>

namespace nearbound {

bool ReadQueue::Enter(Reader& reader, std::string connection) {
  const MutexLock lock(mutex_);
  if (reading_.size() == turns_) {
    waiting_.push_back({&reader, std::move(connection)});
    return false;
  }
  reading_.push_back({&reader, std::move(connection)});
  return true;
}

void ReadQueue::Leave(Reader& reader) {
  const auto is_leaving = [&](const Entry& entry) {
    return entry.reader == &reader;
  };
  const MutexLock lock(mutex_);
  const auto turn = std::ranges::find_if(reading_, is_leaving);
  if (turn == reading_.end()) {
    if (std::erase_if(waiting_, is_leaving) > 0) reader.Wake();
  } else if (waiting_.empty()) {
    reading_.erase(turn);
  } else {
    std::stable_partition(waiting_.begin(), waiting_.end(),
                          [&](const Entry& entry) {
                            return entry.connection != turn->connection;
                          });
    *turn = std::move(waiting_.front());
    waiting_.pop_front();
    turn->reader->Wake();
  }
}

}  // namespace nearbound
