#include "cli/files/json_table.h"

#include <simdjson.h>

#include <algorithm>
#include <cstring>

#include "absl/container/flat_hash_map.h"
#include "base/status.h"

namespace nearbound {
namespace {

namespace json = simdjson::ondemand;

constexpr const char* kSpace = " \t\r\n";
constexpr int kMaxDepth = 16;

// Cuts the text into rows by counting brackets, so that the parser never needs
// more than one in memory.
class RowCutter {
 public:
  explicit RowCutter(TextInput& text) : text_(text) {}

  absl::Status Rewind() {
    RETURN_IF_ERROR(Restart());
    ASSIGN_OR_RETURN(const int first, Peek(kSpace));
    if (first != '[') return absl::OkStatus();
    ++position_;
    ASSIGN_OR_RETURN(const int second, Peek(kSpace));
    in_array_ = second == '{' || second == '[' || second == ']';
    return in_array_ ? absl::OkStatus() : Restart();
  }

  // Replaces `row` with the next; false after the last.
  absl::StatusOr<bool> Next(std::string& row) {
    ASSIGN_OR_RETURN(const int first, Peek(" \t\r\n,"));
    if (first == EOF && !in_array_) return false;
    line_ = text_.line();
    if (first == ']' && std::exchange(in_array_, false)) {
      ++position_;
      return Next(row);
    }
    if (first == EOF) return Refuse("the array of rows does not end");
    if (first != '{' && first != '[') {
      return Refuse(Quoted(Trimmed(piece_.substr(position_))) +
                    " is no object or list");
    }
    RETURN_IF_ERROR(CutRow(row));
    return true;
  }

  // Names the line on which the last row began.
  std::string Place() const { return text_.Place(line_); }

  absl::Status Refuse(std::string_view cause) const {
    return InvalidArgument(
        "%s: the JSON is invalid, as %s; give one row on each line, or one "
        "array of rows",
        Place(), cause);
  }

 private:
  absl::Status Restart() {
    piece_.clear();
    position_ = 0;
    in_array_ = false;
    line_ = 1;
    return text_.Rewind();
  }

  // Moves to the next character that is not among `skipped`, and returns it.
  absl::StatusOr<int> Peek(const char* skipped) {
    while (true) {
      position_ += std::strspn(piece_.c_str() + position_, skipped);
      if (position_ < piece_.size()) {
        return static_cast<uint8_t>(piece_[position_]);
      }
      ASSIGN_OR_RETURN(piece_, text_.NextPiece());
      position_ = 0;
      if (piece_.empty()) return EOF;
    }
  }

  absl::Status CutRow(std::string& row) {
    row.clear();
    bool in_string = false;
    bool escaped = false;
    for (int depth = 0; depth > 0 || row.empty();) {
      if (position_ == piece_.size()) {
        ASSIGN_OR_RETURN(const int next, Peek(""));
        if (next == EOF) return Refuse("the row does not end");
      }
      if (row.size() > kMaxRowBytes) {
        return Refuse("the row does not end within 4 MiB");
      }
      const char* rest = piece_.c_str() + position_;
      const size_t plain =
          escaped ? 0 : std::strcspn(rest, in_string ? "\"\\\n" : "\"[]{}");
      const size_t taken = std::min(plain + 1, piece_.size() - position_);
      row.append(rest, taken);
      position_ += taken;
      if (std::exchange(escaped, false)) continue;
      const char mark = rest[plain];
      if (mark == '\n') return Refuse("a string does not end on its line");
      escaped = mark == '\\';
      in_string ^= mark == '"';
      if (mark == '[' || mark == '{') ++depth;
      if (mark == ']' || mark == '}') --depth;
    }
    return absl::OkStatus();
  }

  TextInput& text_;
  std::string piece_;
  size_t position_ = 0;
  bool in_array_ = false;
  int64_t line_ = 1;
};

class JsonTable : public TableReader {
 public:
  explicit JsonTable(TextInput& text) : cutter_(text) { is_json_ = true; }

  absl::Status ReadSample() {
    RETURN_IF_ERROR(Rewind());
    for (size_t cells = 0; !IsSampleFull(sample_.size(), cells);) {
      ASSIGN_OR_RETURN(const bool found, Next());
      if (!found) break;
      cells += sample_.emplace_back(row_).cells.size();
    }
    return Rewind();
  }

  absl::StatusOr<bool> Next() override {
    ASSIGN_OR_RETURN(const bool found, cutter_.Next(text_));
    if (!found) return false;
    for (std::string& cell : row_.cells) cell.clear();
    std::ranges::fill(row_.forms, Cell::kAbsent);
    if (text_[0] == '[') {
      RETURN_IF_ERROR(Set("vector", {text_, Cell::kLiteral}));
      return true;
    }
    text_.reserve(text_.size() + simdjson::SIMDJSON_PADDING);
    try {
      json::document row =
          parser_.iterate(text_.data(), text_.size(), text_.capacity());
      RETURN_IF_ERROR(SetMembers(row.get_object(), "", 1));
    } catch (const simdjson::simdjson_error& error) {
      return cutter_.Refuse(
          error.error() == simdjson::STRING_ERROR ||
                  error.error() == simdjson::UNESCAPED_CHARS
              ? "a string is wrongly escaped"
              : "a comma, colon or quote is missing or extra");
    }
    return true;
  }

  absl::Status Rewind() override { return cutter_.Rewind(); }
  std::string Place() const override { return cutter_.Place(); }

 private:
  absl::Status SetMembers(json::object object, const std::string& prefix,
                          int depth) {
    if (depth > kMaxDepth) return cutter_.Refuse("it is nested too deeply");
    for (json::field member : object) {
      std::string name = prefix;
      name += std::string_view(member.unescaped_key());
      json::value value = member.value();
      const std::string_view token = Trimmed(value.raw_json_token());
      if (token.starts_with('{')) {
        RETURN_IF_ERROR(SetMembers(value.get_object(), name + ".", depth + 1));
      } else if (token.starts_with('[')) {
        json::array list = value.get_array();
        RETURN_IF_ERROR(Set(name, {Trimmed(list.raw_json()), Cell::kLiteral}));
      } else if (token.starts_with('"')) {
        RETURN_IF_ERROR(Set(name, {value.get_string(), Cell::kString}));
      } else if (token == "null" || token == "NaN") {
        RETURN_IF_ERROR(Set(name, {.form = Cell::kNull}));
      } else if (token == "true" || token == "false" || ParseNumber(token)) {
        RETURN_IF_ERROR(Set(name, {token, Cell::kLiteral}));
      } else {
        return cutter_.Refuse(Quoted(token) + " is no value");
      }
    }
    return absl::OkStatus();
  }

  absl::Status Set(const std::string& name, Cell cell) {
    const auto [entry, added] = columns_.try_emplace(name, names_.size());
    if (added) {
      names_.push_back(name);
      row_.cells.emplace_back();
      row_.forms.push_back(Cell::kAbsent);
    }
    if (std::exchange(row_.forms[entry->second], cell.form) != Cell::kAbsent) {
      return InvalidArgument("%s: the field %s is given twice; remove one",
                             Place(), Quoted(name));
    }
    row_.cells[entry->second] = cell.text;
    return absl::OkStatus();
  }

  RowCutter cutter_;
  std::string text_;  // Of the current row.
  json::parser parser_;
  absl::flat_hash_map<std::string, size_t> columns_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<TableReader>> OpenJsonTable(TextInput& text) {
  auto table = std::make_unique<JsonTable>(text);
  RETURN_IF_ERROR(table->ReadSample());
  return table;
}

}  // namespace nearbound
