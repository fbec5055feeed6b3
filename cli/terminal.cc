#include "cli/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "cli/files/printable.h"

namespace nearbound {
namespace {

constexpr const char* kEraseLine = "\r\x1b[K";

size_t CharacterCount(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; });
}

}  // namespace

void PrintLine(std::string_view text) { std::puts(Printable(text).c_str()); }

void PrintNote(std::string_view text) {
  std::fflush(stdout);
  std::fprintf(stderr, "%s\n", Printable(text).c_str());
}

void PrintTable(Table rows) {
  std::vector<size_t> widths;
  for (std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      row[i] = Printable(row[i]);
      widths[i] = std::max(widths[i], CharacterCount(row[i]));
    }
  }
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      line.append(row[i]).append(widths[i] + 2 - CharacterCount(row[i]), ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    std::puts(line.c_str());
  }
}

void PrintFilledColumns(Table table, std::string_view if_empty) {
  if (table.size() == 1) return PrintLine(if_empty);
  for (size_t column = table[0].size(); column-- > 0;) {
    if (std::all_of(table.begin() + 1, table.end(),
                    [&](const auto& row) { return row[column].empty(); })) {
      for (auto& row : table) row.erase(row.begin() + column);
    }
  }
  PrintTable(std::move(table));
}

std::string Counted(int64_t count, const std::string& noun) {
  std::string digits = std::to_string(count);
  for (size_t end = digits.size(); end > 3; end -= 3) {
    digits.insert(end - 3, ",");
  }
  if (count == 1) return digits + " " + noun;
  if (noun.ends_with("ch")) return digits + " " + noun + "es";
  if (!noun.ends_with('y')) return digits + " " + noun + "s";
  return digits + " " + noun.substr(0, noun.size() - 1) + "ies";
}

bool OutputIsTerminal() {
  static const bool terminal = isatty(STDOUT_FILENO) != 0;
  return terminal;
}

ProgressBar::ProgressBar() : enabled_(isatty(STDERR_FILENO) != 0) {}

ProgressBar::~ProgressBar() {
  if (drawn_ != absl::InfinitePast()) std::fputs(kEraseLine, stderr);
}

void ProgressBar::Show(std::string_view stage, double done, double total) {
  if (!enabled_) return;
  const absl::Time now = absl::Now();
  if (stage == stage_ && now - drawn_ < absl::Milliseconds(80)) return;
  stage_ = stage;
  drawn_ = now;

  constexpr int kCells = 24;
  const double share = total > 0 ? std::clamp(done / total, 0.0, 1.0) : 0;
  std::string bar(static_cast<size_t>(share * kCells), '=');
  bar.resize(kCells, ' ');
  const std::string line =
      absl::StrFormat("[%s] %3.0f%%  %s", bar, share * 100, Printable(stage));
  // A line that wrapped could not be erased.
  winsize window = {};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
  const int columns = window.ws_col > 0 ? window.ws_col : 80;
  std::fflush(stdout);
  std::fprintf(stderr, "%s%.*s", kEraseLine, columns - 1, line.c_str());
}

}  // namespace nearbound
