#include "cli/files/source.h"

#include <algorithm>

#include "absl/strings/str_split.h"
#include "base/status.h"
#include "cli/files/cells.h"
#include "cli/files/npy.h"

namespace nearbound {
namespace {

using namespace std::string_view_literals;

constexpr const char* kUsePython =
    "read it in Python, then save it as .npy or CSV, or use the Python client";

// Names a format that is not read here, from a file's first bytes.
absl::Status RefuseForeignFormat(const std::string& name,
                                 std::string_view start) {
  const struct {
    std::string_view magic, format, cure;
  } formats[] = {
      {"PAR1\x15", "a Parquet file", kUsePython},
      {"ARROW1\0"sv, "an Arrow or Feather file", kUsePython},
      {"\x89HDF", "an HDF5 file", kUsePython},
      {"\x80\x04\x95", "a Python pickle", kUsePython},
      {"\x80\x05\x95", "a Python pickle", kUsePython},
      {"PK\3\4", "an archive, such as .npz or .xlsx",
       "save its table as .npy or CSV"},
      {"\xd0\xcf\x11\xe0", "an Excel workbook", "save its table as CSV"},
      {"\x28\xb5\x2f\xfd", "compressed with zstd", "decompress it"},
      {"\xfd\x37zXZ", "compressed with xz", "decompress it"},
      {"BZh91AY", "compressed with bzip2", "decompress it"},
  };
  for (const auto& [magic, format, cure] : formats) {
    if (start.starts_with(magic)) {
      return InvalidArgument("%s is %s; %s", name, format, cure);
    }
  }
  return absl::OkStatus();
}

// These files have no mark, but begin with a dimension in four bytes.
bool IsVecs(std::string_view start) {
  return start.size() > 4 && static_cast<uint8_t>(start[1]) <= 16 &&
         start.substr(2, 2) == "\0\0"sv;
}

// Lines of a word and its numbers between spaces. Before them, word2vec gives
// the count of words and the dimension, and GloVe gives nothing.
bool IsWordVectors(const std::string& first, const std::string& second) {
  const auto words = [](const std::string& line) -> std::vector<std::string> {
    return absl::StrSplit(std::string(Trimmed(line)), ' ');
  };
  const auto dimension = [](const std::vector<std::string>& line) {
    const auto is_number = [](const std::string& word) {
      return ParseNumber(word).has_value();
    };
    const bool fits = !is_number(line[0]) &&
                      std::all_of(line.begin() + 1, line.end(), is_number);
    return fits ? std::ssize(line) - 1 : 0;
  };
  const std::vector<std::string> head = words(first);
  const int64_t width = dimension(words(second));
  // Without a fraction it could be qrels.
  const bool fractions = second.find('.', second.find(' ')) != second.npos;
  return width > 1 && fractions &&
         (dimension(head) == width ||
          (head.size() == 2 && ParseInteger(head[1]) == width));
}

absl::StatusOr<std::string> NextFilledPiece(TextInput& text) {
  while (true) {
    ASSIGN_OR_RETURN(const std::string_view piece, text.NextPiece());
    if (piece.empty() || !Trimmed(piece).empty()) return std::string(piece);
  }
}

}  // namespace

std::optional<FileFormat> FormatOfName(const std::string& path) {
  const std::string name = KeyOf(path);
  if (name.ends_with(".npy")) return FileFormat::kNpy;
  if (name.ends_with(".csv")) return FileFormat::kCsv;
  if (name.ends_with(".tsv")) return FileFormat::kTsv;
  if (name.ends_with(".jsonl") || name.ends_with(".ndjson")) {
    return FileFormat::kJsonLines;
  }
  return std::nullopt;
}

absl::StatusOr<std::unique_ptr<Source>> Source::Open(
    const std::string& path, const std::string& encoding) {
  ASSIGN_OR_RETURN(InputFile file, InputFile::Open(path));
  ASSIGN_OR_RETURN(const std::string start, file.ReadUpTo(8));
  RETURN_IF_ERROR(RefuseForeignFormat(file.name(), start));
  if (encoding.empty() && IsVecs(start)) {
    return InvalidArgument("%s looks like a .fvecs, .ivecs or .bvecs file; %s",
                           file.name(), kUsePython);
  }
  auto source = std::make_unique<Source>(Source{.file = std::move(file)});
  const std::optional<FileFormat> named = FormatOfName(path);
  if (start.starts_with(kNpyMagic) || named == FileFormat::kNpy) return source;

  ASSIGN_OR_RETURN(TextInput text, TextInput::Open(source->file, encoding));
  ASSIGN_OR_RETURN(const std::string line, NextFilledPiece(text));
  if (IsWordVectors(line, NextFilledPiece(text).value_or(""))) {
    return InvalidArgument("%s is word2vec or GloVe text; %s", text.name(),
                           kUsePython);
  }
  // A name has the last word, as a table's title may begin with a bracket.
  const bool json = named ? named == FileFormat::kJsonLines
                          : Trimmed(line).find_first_of("{[") == 0;
  RETURN_IF_ERROR(text.Rewind());
  source->format = json ? FileFormat::kJsonLines : FileFormat::kCsv;
  source->text = std::make_unique<TextInput>(std::move(text));
  return source;
}

}  // namespace nearbound
