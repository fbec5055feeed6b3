#include "index/filter/columns.h"

#include <algorithm>
#include <map>

namespace nearbound {
namespace {

constexpr size_t kPrefixes = 32;
constexpr size_t kMinStride = 256;

size_t StrideFor(size_t entries) {
  return std::max(kMinStride, entries / kPrefixes);
}

std::vector<const Metadata*> AddressesOf(std::span<const Metadata> rows) {
  std::vector<const Metadata*> addresses;
  addresses.reserve(rows.size());
  for (const Metadata& row : rows) addresses.push_back(&row);
  return addresses;
}

void ForEachKey(const MetadataValue& value, auto visit) {
  visit(KeyOf(value));
  if (const auto* texts = std::get_if<std::vector<std::string>>(&value)) {
    for (const std::string& text : *texts) visit(ElementKey(KeyOf(text)));
  } else if (const auto* integers = std::get_if<std::vector<int64_t>>(&value)) {
    for (const int64_t integer : *integers) visit(ElementKey(KeyOf(integer)));
  }
}

}  // namespace

Columns::Columns(const Capacity& capacity)
    : names_(capacity.fields, capacity.name_bytes),
      keys_(capacity.keys, capacity.key_bytes),
      first_key_(capacity.fields + 1),
      first_entry_(capacity.keys + 1),
      rows_(capacity.entries) {}

Columns::Columns(std::span<const Metadata> rows) : Columns(AddressesOf(rows)) {}

Columns::Columns(std::span<const Metadata* const> rows) {
  std::map<std::string_view, std::vector<std::pair<std::string, Row>>> fields;
  for (Row row = 0; row < rows.size(); ++row) {
    for (const auto& [name, value] : *rows[row]) {
      auto& entries = fields[name];
      ForEachKey(value, [&](std::string key) {
        entries.emplace_back(std::move(key), row);
      });
    }
  }
  Capacity capacity = {.fields = fields.size()};
  for (auto& [name, entries] : fields) {
    std::ranges::sort(entries);
    entries.erase(std::unique(entries.begin(), entries.end()), entries.end());
    capacity.name_bytes += name.size();
    capacity.keys = capacity.entries += entries.size();
    for (const auto& [key, row] : entries) capacity.key_bytes += key.size();
  }
  *this = Columns(capacity);
  for (const auto& [name, entries] : fields) {
    for (const auto& [key, row] : entries) Append(name, key, row);
  }
  Finish();
}

Columns::Columns(std::span<const Renumbered<Columns>> sources) {
  Capacity capacity;
  std::map<std::string_view, std::vector<SortedRun>> fields;
  for (size_t i = 0; i < sources.size(); ++i) {
    const Columns& from = *sources[i].source;
    capacity.fields += from.names_.size();
    capacity.name_bytes += from.names_.text_bytes();
    capacity.keys += from.keys_.size();
    capacity.key_bytes += from.keys_.text_bytes();
    capacity.entries += from.rows_.size();
    for (size_t field = 0; field < from.names_.size(); ++field) {
      fields[from.names_[field]].push_back(
          {i, from.first_key_[field], from.first_key_[field + 1]});
    }
  }
  *this = Columns(capacity);
  for (const auto& field : fields) {
    MergeSortedRuns(
        field.second,
        [&](size_t i, size_t key) { return sources[i].source->keys_[key]; },
        [&](size_t i, size_t key) {
          const auto& [from, new_rows] = sources[i];
          for (size_t entry = from->first_entry_[key];
               entry < from->first_entry_[key + 1]; ++entry) {
            const Row row = new_rows[from->rows_[entry]];
            if (row != kAbsent) Append(field.first, from->keys_[key], row);
          }
        });
  }
  Finish();
}

void Columns::Append(std::string_view field, std::string_view key, Row row) {
  const bool new_field =
      appended_ == 0 || field != names_[names_.appended() - 1];
  if (new_field) {
    first_key_[names_.appended()] = keys_.appended();
    names_.Append(field);
  }
  if (new_field || key != keys_[keys_.appended() - 1]) {
    first_entry_[keys_.appended()] = appended_;
    keys_.Append(key);
  }
  rows_[appended_++] = row;
}

void Columns::Finish() {
  names_.Finish();
  keys_.Finish();
  first_key_[names_.size()] = keys_.size();
  first_key_.Truncate(names_.size() + 1);
  first_entry_[keys_.size()] = appended_;
  first_entry_.Truncate(keys_.size() + 1);
  rows_.Truncate(appended_);
}

size_t Columns::BytesFor(const Metadata& metadata) {
  constexpr size_t kTwoStarts = 2 * sizeof(uint64_t);
  size_t bytes = 0;
  for (const auto& [name, value] : metadata) {
    bytes += name.size() + kTwoStarts;
    ForEachKey(value, [&](const std::string& key) {
      bytes += key.size() + kTwoStarts + sizeof(Row);
    });
  }
  return bytes;
}

size_t Columns::CacheBytes(size_t row_count) const {
  size_t bytes = 0;
  for (size_t field = 0; field < names_.size(); ++field) {
    // A bitmap takes a bit for each row or two bytes for each that it holds.
    const size_t entries = CountSingleEntries(field);
    bytes += entries / StrideFor(entries) * std::min(row_count / 8, entries);
  }
  return bytes;
}

std::optional<size_t> Columns::FindField(std::string_view name) const {
  const size_t field = names_.LowerBound(0, names_.size(), name);
  if (field == names_.size() || names_[field] != name) return std::nullopt;
  return field;
}

size_t Columns::FirstEntry(size_t field, std::string_view lowest_key) const {
  return first_entry_[keys_.LowerBound(first_key_[field], first_key_[field + 1],
                                       lowest_key)];
}

// Those before the elements of lists, among which a row may recur.
size_t Columns::CountSingleEntries(size_t field) const {
  return FirstEntry(field, ElementKey("")) - first_entry_[first_key_[field]];
}

const Columns::Prefixes& Columns::PrefixesOf(size_t field,
                                             size_t row_count) const {
  Cache& cache = *cache_;
  const MutexLock lock(cache.mutex);
  std::unique_ptr<const Prefixes>& cached = cache.prefixes[field];
  if (cached) return *cached;
  const Row* const rows = &rows_[first_entry_[first_key_[field]]];
  const size_t entries = CountSingleEntries(field);
  const size_t stride = StrideFor(entries);
  Prefixes prefixes(1);
  for (size_t end = stride; end <= entries; end += stride) {
    prefixes.push_back(prefixes.back() |
                       SetOf({rows + end - stride, rows + end}, row_count));
  }
  cached = std::make_unique<Prefixes>(std::move(prefixes));
  return *cached;
}

RowSet Columns::Having(std::string_view name, std::span<const KeyRange> ranges,
                       size_t row_count) const {
  RowSet selected;
  const std::optional<size_t> found = FindField(name);
  if (!found) return selected;
  const size_t field = *found;
  const size_t origin = first_entry_[first_key_[field]];
  const size_t single = CountSingleEntries(field);
  const size_t stride = StrideFor(single);
  std::vector<Row> loose;
  const auto add_loose = [&](size_t begin, size_t end) {
    loose.insert(loose.end(), rows_.begin() + origin + begin,
                 rows_.begin() + origin + end);
  };
  for (const KeyRange& range : ranges) {
    const size_t begin = FirstEntry(field, range.begin) - origin;
    const size_t end = std::max(begin, FirstEntry(field, range.end) - origin);
    const size_t first = (begin + stride - 1) / stride;
    const size_t last = std::min(end, single) / stride;
    if (first < last) {
      const Prefixes& prefixes = PrefixesOf(field, row_count);
      selected |= prefixes[last] - prefixes[first];
      add_loose(begin, first * stride);
      add_loose(last * stride, end);
    } else {
      add_loose(begin, end);
    }
  }
  selected |= SetOf(std::move(loose), row_count);
  return selected;
}

std::shared_ptr<const Columns::RowKeys> Columns::KeysByRow(
    std::string_view name, size_t row_count, MemoryBudget& memory) const {
  Cache& cache = *cache_;
  const MutexLock lock(cache.mutex);
  for (const auto& kept : cache.row_keys) {
    if (kept != nullptr && kept->field == name) return kept;
  }
  auto made = std::make_shared<RowKeys>(
      RowKeys{.field = std::string(name),
              .keys = &keys_,
              .numbers = std::vector<uint32_t>(row_count, kAbsent),
              .groups = row_count,
              .memory = memory.Hold(row_count * sizeof(uint32_t))});
  if (const std::optional<size_t> field = FindField(name)) {
    const size_t first = made->first_key = first_key_[*field];
    const size_t end =
        keys_.LowerBound(first, first_key_[*field + 1], ElementKey(""));
    for (size_t key = first; key < end; ++key) {
      for (size_t i = first_entry_[key]; i < first_entry_[key + 1]; ++i)
        made->numbers[rows_[i]] = key - first;
    }
    made->groups -= CountSingleEntries(*field) - (end - first);
  }
  cache.row_keys[1] = std::exchange(cache.row_keys[0], made);
  return made;
}

}  // namespace nearbound
