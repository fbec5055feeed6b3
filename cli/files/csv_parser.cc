#include "cli/files/csv_parser.h"

#include "base/status.h"

namespace nearbound {
namespace {

// Overwrites the cells of the row before, to reuse their memory.
struct Progress {
  std::vector<std::string>& cells;
  size_t count = 0;
  bool ended = false;
};

void OnCell(void* bytes, size_t size, void* context) {
  auto& progress = *static_cast<Progress*>(context);
  if (progress.count == progress.cells.size()) progress.cells.emplace_back();
  progress.cells[progress.count++].assign(static_cast<char*>(bytes), size);
}

void OnRowEnd(int /*terminator*/, void* context) {
  static_cast<Progress*>(context)->ended = true;
}

}  // namespace

CsvParser::CsvParser(TextInput& text, CsvDialect dialect) : text_(text) {
  csv_init(&parser_, 0);
  csv_set_delim(&parser_, dialect.delimiter);
  csv_set_blk_size(&parser_, 1 << 16);
  if (!dialect.padded) {
    csv_set_space_func(&parser_, [](unsigned char /*c*/) { return 0; });
  }
}

CsvParser::~CsvParser() { csv_free(&parser_); }

absl::StatusOr<bool> CsvParser::Next(TableRow& row) {
  while (true) {
    absl::StatusOr<bool> found = NextOrBlank(row);
    if (!found.ok() || !*found || row.Extent() > 0) return found;
    if (row.cells.size() == 1 && row.cells[0].empty()) return true;
  }
}

absl::StatusOr<bool> CsvParser::NextOrBlank(TableRow& row) {
  Progress progress = {row.cells};
  row.line = text_.line() + 1;
  for (size_t bytes = 0; !progress.ended;) {
    ASSIGN_OR_RETURN(const std::string_view line, text_.NextLine());
    // A stray quote within one line is harmless. Over several it could swallow
    // rows, so there the quoting must be exact.
    const bool strict = bytes > 0 || line.empty();
    csv_set_opts(&parser_,
                 CSV_REPALL_NL | (strict ? CSV_STRICT | CSV_STRICT_FINI : 0));
    bytes += line.size();
    const bool parsed =
        line.empty() ? csv_fini(&parser_, OnCell, OnRowEnd, &progress) == 0
                     : csv_parse(&parser_, line.data(), line.size(), OnCell,
                                 OnRowEnd, &progress) == line.size();
    if (!parsed || bytes > kMaxRowBytes) {
      return InvalidArgument(
          "%s: a cell opens a quote and does not close it; close it, and "
          "double each quote inside the cell",
          text_.Place(row.line));
    }
    if (line.empty()) break;
  }
  row.cells.resize(progress.count);
  return progress.ended;
}

}  // namespace nearbound
