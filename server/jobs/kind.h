#pragma once

namespace nearbound {

// Each kind has its own queue and its own thread, so none waits for another.
enum class JobKind { kTraining, kDeduplication, kCopy };

}  // namespace nearbound
