#include "cli/files/source.h"

#include "base/status.h"
#include "cli/files/cells.h"
#include "cli/files/npy.h"

namespace nearbound {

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
  ASSIGN_OR_RETURN(const std::string start, file.ReadUpTo(kNpyMagic.size()));
  if (start.starts_with("PAR1\x15")) {
    return InvalidArgument(
        "%s is a Parquet file; read it with pandas and the Python client",
        file.name());
  }
  if (start.starts_with("PK\3\4")) {
    return InvalidArgument(
        "%s is an archive, such as .npz or .xlsx; save its table as .npy or "
        "CSV",
        file.name());
  }
  auto source = std::make_unique<Source>(Source{.file = std::move(file)});
  const std::optional<FileFormat> named = FormatOfName(path);
  if (start == kNpyMagic || named == FileFormat::kNpy) return source;

  ASSIGN_OR_RETURN(TextInput text, TextInput::Open(source->file, encoding));
  ASSIGN_OR_RETURN(const std::string_view line, text.NextFilledLine());
  // A name has the last word, as a table's title may begin with a bracket.
  const bool json = named ? named == FileFormat::kJsonLines
                          : Trimmed(line).find_first_of("{[") == 0;
  RETURN_IF_ERROR(text.Rewind());
  source->format = json ? FileFormat::kJsonLines : FileFormat::kCsv;
  source->text = std::make_unique<TextInput>(std::move(text));
  return source;
}

}  // namespace nearbound
