#include "cli/files/column_roles.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "cli/files/field_reader.h"

namespace nearbound {
namespace {

using Columns = std::vector<int>;

bool NamesVector(std::string_view name) {
  return IsAnyOf(KeyOf(name), {"vector", "embedding"});
}

// Such as user_id, movieId or sku.
bool NamesKey(std::string_view name) {
  const std::string key = KeyOf(name);
  if (IsAnyOf(key, {"id", "pk", "sku", "uid", "uuid"})) return true;
  if (!key.ends_with("id")) return false;
  const char before = name[name.size() - 3];
  return !absl::ascii_isalnum(before) ||
         (absl::ascii_islower(before) && name[name.size() - 2] == 'I');
}

// As in {"price": {"0": 9.5}}, which pandas writes unless told otherwise.
bool EndsInRowNumber(std::string_view name) {
  const size_t dot = name.rfind('.');
  return dot != name.npos && ParseInteger(name.substr(dot + 1));
}

// What the sample's filled cells in one column are like.
struct Content {
  // At least half of the cells. The others are then mistakes to report.
  bool numbers = false;
  bool lists = false;  // Of numbers.

  bool plain_numbers = true;
  bool fractions = false;
  bool distinct = true;
  size_t length = 0;  // Of the lists, if they all have one.
};

Content ContentOf(const TableReader& table, int column) {
  Content content;
  std::set<std::string_view> cells;
  std::set<size_t> lengths;
  size_t filled = 0;
  size_t numbers = 0;
  size_t lists = 0;
  bool codes = false;
  for (const TableRow& row : table.sample()) {
    const std::string_view cell = Trimmed(row.At(column).text);
    if (MeansMissing(cell)) continue;
    ++filled;
    cells.insert(cell);
    codes |= IsZeroPadded(cell);
    content.plain_numbers &=
        ParseNumber(cell, table.decimal_mark()).has_value();
    if (cell.find_first_of("[{") != 0) {
      numbers += LooksNumeric(cell) ? 1 : 0;
      content.fractions |= !ParseInteger(cell);
    } else if (const auto list = ParseVector(cell);
               list.ok() || cell.find("...") != cell.npos) {
      ++lists;
      lengths.insert(list.ok() ? list->size() : 0);
      content.fractions |= cell.find_first_of(".eE") != cell.npos;
    }
  }
  content.numbers = numbers > 0 && 2 * numbers >= filled && !codes;
  content.lists = lists > 0 && 2 * lists >= filled;
  content.distinct = cells.size() == table.sample().size();
  if (lengths.size() == 1) content.length = *lengths.begin();
  return content;
}

class Chooser {
 public:
  Chooser(const TableReader& table, const Layout& layout,
          const Destination& destination)
      : table_(table),
        names_(table.names()),
        layout_(layout),
        use_(destination.use),
        takes_text_(destination.takes_text()),
        collection_(destination.collection) {}

  absl::StatusOr<ColumnRoles> Choose(bool has_vectors) {
    if (names_.empty() && !table_.is_json()) return WithoutHeader(has_vectors);
    if (table_.is_json() && table_.sample().size() == 1 && !names_.empty() &&
        std::ranges::all_of(names_, EndsInRowNumber)) {
      return InvalidArgument(
          "the JSON holds columns and not rows; in pandas, give to_json "
          "orient=\"records\"");
    }
    RETURN_IF_ERROR(ChooseId());
    for (int column = 0; column < names_.size(); ++column) {
      const std::string& name = names_[column];
      if (column != roles_.id && !IsUnnamed(name) &&
          !name.starts_with("metadata.") && !FindField(collection_, name)) {
        free_.emplace(column, ContentOf(table_, column));
      }
    }
    const Columns keys = Free([&](int column, const Content& content) {
      return NamesKey(names_[column]) && content.distinct;
    });
    if (roles_.id < 0 && !keys.empty()) roles_.possible_id = names_[keys[0]];
    if (has_vectors && !table_.sample().empty()) {
      RETURN_IF_ERROR(ChooseText());
      RETURN_IF_ERROR(ChooseVector());
    }
    return roles_;
  }

 private:
  absl::StatusOr<ColumnRoles> WithoutHeader(bool has_vectors) {
    if (!has_vectors || use_ == Destination::kUpdate ||
        (takes_text_ && use_ == Destination::kImport) ||
        !layout_.id_column.empty() || !layout_.vector_columns.empty()) {
      return InvalidArgument(
          "this is not a header; add a first line that names the columns, such "
          "as id,label");
    }
    roles_.values.resize(table_.sample()[0].Extent());
    std::iota(roles_.values.begin(), roles_.values.end(), 0);
    return roles_;
  }

  absl::Status ChooseId() {
    if (!layout_.has_ids) return absl::OkStatus();
    if (layout_.id_column.empty() &&
        std::ranges::count(names_, "id", KeyOf) > 1) {
      return InvalidArgument(
          "several columns are named id; choose one with --id-column");
    }
    roles_.id =
        table_.Find(layout_.id_column.empty() ? "id" : layout_.id_column);
    return absl::OkStatus();
  }

  absl::Status ChooseText() {
    if (!collection_.has_text() ||
        (use_ != Destination::kImport && use_ != Destination::kQueries))
      return absl::OkStatus();
    const std::string& field = collection_.text().field();
    for (const std::string& name :
         {field, "metadata." + field,
          use_ == Destination::kQueries ? kQueryText : field}) {
      if (roles_.text < 0) roles_.text = table_.Find(name);
    }
    const bool needed = use_ == Destination::kImport &&
                        (takes_text_ ? layout_.vector_columns.empty()
                                     : collection_.uid().empty());
    if (roles_.text >= 0 || !needed) return absl::OkStatus();
    Columns all(names_.size());
    std::iota(all.begin(), all.end(), 0);
    return InvalidArgument(
        "there is no column %s to take the texts from, only %s; %s",
        Quoted(field), Listed(table_, all),
        collection_.uid().empty() ? "name one with --text-field"
                                  : "rename one");
  }

  absl::Status ChooseVector() {
    if (!layout_.vector_columns.empty()) return TakeGiven();
    Columns named;
    for (int column = 0; column < names_.size(); ++column) {
      if (NamesVector(names_[column])) named.push_back(column);
    }
    roles_.values = Remembered();
    // Then nothing is taken for the vector without good signs.
    const bool optional =
        use_ == Destination::kUpdate || (takes_text_ && roles_.text >= 0);
    if (named.size() > 1 || optional || !roles_.values.empty()) {
      std::erase_if(named, [&](int column) {
        return !free_.contains(column) || !free_.at(column).lists;
      });
    }
    if (!roles_.values.empty()) {
      return named.empty() ? absl::OkStatus()
                           : Ambiguous({roles_.values, named});
    }
    if (!named.empty()) return TakeList(named);

    std::vector<Columns> runs = Runs(/*usual_stems=*/true);
    // Metadata has no type for a list of fractions.
    Columns lists = Free([](int /*column*/, const Content& content) {
      return content.lists && content.fractions;
    });
    if (optional) {
      // What is ignored as a vector must at least have a vector's length.
      const size_t dimension = collection_.dimension();
      std::erase_if(runs, [&](auto& run) { return run.size() != dimension; });
      std::erase_if(lists, [&](int at) {
        return dimension == 0 || free_.at(at).length != dimension;
      });
    }
    std::vector<Columns> ways = runs;
    for (const int column : lists) ways.push_back({column});
    if (ways.size() > 1) return Ambiguous(ways);
    if (!runs.empty()) {
      roles_.values = runs[0];
      return absl::OkStatus();
    }
    roles_.by_content = !optional;
    if (!lists.empty()) return TakeList(lists);
    return optional ? absl::OkStatus() : TakeNumbers();
  }

  absl::Status TakeList(const Columns& columns) {
    if (columns.size() > 1) return Ambiguous({{columns[0]}, {columns[1]}});
    roles_.list = columns[0];
    return absl::OkStatus();
  }

  absl::Status TakeGiven() {
    Columns given;
    for (const std::string& name : layout_.vector_columns) {
      const std::pair<std::string, std::string> ends =
          absl::StrSplit(name, "..");
      const int first = table_.Find(ends.first);
      const int last = ends.second.empty() ? first : table_.Find(ends.second);
      if (first < 0 || last < first) {
        return InvalidArgument("there is no column or range of columns %s",
                               Quoted(name));
      }
      for (int column = first; column <= last; ++column) {
        given.push_back(column);
      }
    }
    if (given.size() == 1 && !ContentOf(table_, given[0]).plain_numbers) {
      return TakeList(given);
    }
    roles_.values = Remembered();
    if (std::ranges::is_permutation(given, roles_.values)) {
      return absl::OkStatus();
    }
    // Columns of other names stand in for the collection's, in their order.
    const auto& remembered = collection_.vector_columns();
    for (int i = 0; i < remembered.size() && i < given.size(); ++i) {
      const int column = table_.Find(remembered[i]);
      if (column != given[i] && std::ranges::count(given, column) > 0) {
        return InvalidArgument(
            "%s is column %d of the collection's vectors; put it there in "
            "--vector-columns",
            Quoted(remembered[i]), i + 1);
      }
    }
    TakeNamed(given);
    return absl::OkStatus();
  }

  // The last resort: every column of numbers that does not name or class rows.
  absl::Status TakeNumbers() {
    const Columns numbers = Free([&](int column, const Content& content) {
      const std::string& name = names_[column];
      return content.numbers && !NamesKey(name) && !NamesLabels(name) &&
             KeyOf(name) != "index";
    });
    const Columns lists = Free([](int /*column*/, const Content& content) {
      return content.lists && content.length > 0;
    });
    if (!collection_.vector_columns().empty()) return MissingColumn();
    if (!lists.empty()) {
      return numbers.empty() ? TakeList(lists) : Ambiguous({lists, numbers});
    }
    if (numbers.empty() || table_.is_json()) {
      return InvalidArgument(
          "no column holds a vector; give a list of numbers in a column named "
          "vector, or name the vector's columns with --vector-columns");
    }
    RETURN_IF_ERROR(RefuseDoubtful(numbers));
    TakeNamed(numbers);
    return absl::OkStatus();
  }

  absl::Status RefuseDoubtful(const Columns& numbers) const {
    for (const Columns& run : Runs(/*usual_stems=*/false)) {
      if (run.size() < numbers.size()) return Ambiguous({run, numbers});
    }
    const Columns rest(numbers.begin() + 1, numbers.end());
    const auto has_fractions = [&](int at) { return free_.at(at).fractions; };
    if (roles_.id < 0 && layout_.has_ids && numbers[0] == 0 &&
        table_.sample().size() > 2 && free_.at(0).distinct &&
        !has_fractions(0) && !rest.empty() &&
        std::ranges::all_of(rest, has_fractions)) {
      return InvalidArgument(
          "column %s could hold ids or belong to the vector; give --id-column "
          "%s, or --no-id-column",
          Quoted(names_[0]), names_[0]);
    }
    const bool lone =
        rest.empty() && free_.size() > 1 && collection_.dimension() == 0;
    const bool replaces =
        use_ == Destination::kImport && collection_.item_count() > 0;
    if (!lone && !replaces) return absl::OkStatus();
    return InvalidArgument(
        "%s could be the vector or metadata%s; name the vector's columns with "
        "--vector-columns, or change metadata alone with `nearbound update`",
        Listed(table_, numbers),
        lone ? "" : ", as the collection's vectors have no column names");
  }

  void TakeNamed(const Columns& columns) {
    roles_.values = columns;
    if (!collection_.vector_columns().empty() ||
        std::ranges::count(Runs(/*usual_stems=*/true), columns) > 0) {
      return;
    }
    for (const int column : columns) {
      roles_.vector_columns.push_back(names_[column]);
    }
  }

  // The collection's vector columns, in its order. Empty unless all are here.
  Columns Remembered() const {
    Columns columns;
    for (const std::string& name : collection_.vector_columns()) {
      columns.push_back(table_.Find(name));
    }
    const std::set<int> found(columns.begin(), columns.end());
    return found.contains(-1) || found.size() < columns.size() ? Columns()
                                                               : columns;
  }

  // Columns like v0, v1, v2 or dim_1, dim_2, each run in its numbers' order.
  std::vector<Columns> Runs(bool usual_stems) const {
    std::map<std::string, std::map<int, int>> by_stem;
    for (const auto& [column, content] : free_) {
      const std::string key = KeyOf(names_[column]);
      const size_t digits = key.find_last_not_of("0123456789") + 1;
      if (digits == key.size() || key.size() - digits > 4) continue;
      std::string stem = key.substr(0, digits);
      if (stem.ends_with('_')) stem.pop_back();
      if (!usual_stems || IsAnyOf(stem, {"", "v", "vec", "vector", "d", "dim",
                                         "e", "emb", "embedding"})) {
        by_stem[stem][std::stoi(key.substr(digits))] = column;
      }
    }
    std::vector<Columns> runs;
    for (const auto& [stem, numbered] : by_stem) {
      Columns run;
      for (const auto& [number, column] : numbered) run.push_back(column);
      const int first = numbered.begin()->first;
      const auto has_numbers = [&](int at) { return free_.at(at).numbers; };
      if (first <= 1 && numbered.rbegin()->first - first + 1 == run.size() &&
          (run.size() > 1 || (first == 0 && usual_stems)) &&
          std::ranges::any_of(run, has_numbers)) {
        runs.push_back(std::move(run));
      }
    }
    return runs;
  }

  Columns Free(absl::FunctionRef<bool(int, const Content&)> wanted) const {
    Columns columns;
    for (const auto& [column, content] : free_) {
      if (wanted(column, content)) columns.push_back(column);
    }
    return columns;
  }

  absl::Status Ambiguous(const std::vector<Columns>& ways) const {
    return InvalidArgument(
        "the vector could be [%s] or [%s]; name its columns with "
        "--vector-columns%s",
        Listed(table_, ways[0]), Listed(table_, ways[1]),
        roles_.id < 0 ? ", and any column of ids with --id-column" : "");
  }

  absl::Status MissingColumn() const {
    const auto& wanted = collection_.vector_columns();
    const auto missing = std::ranges::find_if(wanted, [&](const auto& name) {
      return std::ranges::count(names_, name) == 0 &&
             std::ranges::count(names_, KeyOf(name), KeyOf) <
                 std::ranges::count(wanted, KeyOf(name), KeyOf);
    });
    return InvalidArgument(
        "the vectors of collection %s have a column %s, which this file lacks; "
        "add it, or name the columns that stand for the vector, in order, with "
        "--vector-columns",
        Quoted(collection_.name()),
        Quoted(missing == wanted.end() ? wanted[0] : *missing));
  }

  const TableReader& table_;
  const std::vector<std::string>& names_;
  const Layout& layout_;
  const Destination::Use use_;
  const bool takes_text_;
  const v1::Collection& collection_;
  // The named columns that are neither the id nor a remembered field.
  std::map<int, Content> free_;
  ColumnRoles roles_;
};

// pandas names columns 0, 1, 2, which could also be a row of data.
absl::StatusOr<bool> IsNumberedHeader(std::span<const TableRow> rows) {
  const size_t width = rows[0].Extent();
  const bool floats_follow =
      std::ranges::all_of(rows.subspan(1), [](const TableRow& row) {
        return std::all_of(row.cells.begin(), row.cells.begin() + row.Extent(),
                           [](const std::string& cell) {
                             return cell.find_first_of(".,eEnN") != cell.npos;
                           });
      });
  if (rows.size() > 1 && floats_follow) return true;
  if (width <= 2 || rows.size() == 1) return false;
  return InvalidArgument(
      "0, 1, 2... could be column names or a vector; pass --header or "
      "--no-header");
}

}  // namespace

absl::StatusOr<ColumnRoles> ChooseColumns(const TableReader& table,
                                          const Layout& layout,
                                          const Destination& destination,
                                          bool has_vectors) {
  return Chooser(table, layout, destination).Choose(has_vectors);
}

absl::StatusOr<bool> IsItemHeader(std::span<const TableRow> rows,
                                  const Layout& layout,
                                  const v1::Collection& collection) {
  if (layout.header) return *layout.header;
  const std::span<const std::string> cells(rows[0].cells.data(),
                                           rows[0].Extent());
  // Names such as wavelengths are numbers, which the collection may know.
  const auto& remembered = collection.vector_columns();
  if (!remembered.empty() && std::ranges::all_of(remembered, [&](auto& name) {
        return std::ranges::find(cells, name) != cells.end();
      })) {
    return true;
  }
  // Other numbers may be names if they count up from 0, as in `id,0,1,2`.
  const std::string id =
      layout.id_column.empty() ? "id" : KeyOf(layout.id_column);
  std::vector<std::string> numbers;
  for (const std::string& cell : cells) {
    if (KeyOf(cell) == id || NamesVector(cell)) return true;
    if (LooksNumeric(cell)) numbers.emplace_back(Trimmed(cell));
  }
  if (numbers.empty()) return true;
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (numbers[i] != std::to_string(i)) return false;
  }
  if (numbers.size() == cells.size()) return IsNumberedHeader(rows);
  return numbers.size() > 2 || IsUnnamed(cells[0]) || NamesLabels(cells.back());
}

bool IsUnnamed(std::string_view name) {
  return name.empty() || KeyOf(name).starts_with("unnamed:_");
}

std::string Listed(const TableReader& table, const Columns& columns) {
  const std::vector<std::string>& names = table.names();
  if (columns.size() > 8) {
    return absl::StrFormat("%s to %s (%d)", names[columns.front()],
                           names[columns.back()], columns.size());
  }
  return absl::StrJoin(columns, ", ", [&](std::string* list, int column) {
    list->append(names[column]);
  });
}

}  // namespace nearbound
