// Output for people. Results go to standard output; notes, progress and errors
// to standard error.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/time/time.h"

namespace nearbound {

// Each prints one line, made printable.
void PrintLine(std::string_view text);
void PrintNote(std::string_view text);

// Prints the cells, made printable, in aligned columns.
using Table = std::vector<std::vector<std::string>>;
void PrintTable(Table rows);

// The same for rows under a header, without the columns that no row fills.
// Prints `if_empty` if there are no rows.
void PrintFilledColumns(Table table, std::string_view if_empty);

// Such as "1 item" or "10,003 items".
std::string Counted(int64_t count, const std::string& noun);

bool OutputIsTerminal();

// A progress bar that is drawn only on a terminal, and erased on destruction.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // Cheap enough to call for every row.
  void Show(std::string_view stage, double done, double total = 1);

 private:
  const bool enabled_;
  std::string stage_;
  absl::Time drawn_ = absl::InfinitePast();
};

}  // namespace nearbound
