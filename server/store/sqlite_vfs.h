#pragma once

#include <cstdint>

namespace nearbound::store {

// A database that uses BlankingVfs must never have more pages. Below this, no
// page that begins with a page number can be taken for one of a b-tree.
inline constexpr int64_t kMaxSqlitePages = (int64_t{1} << 25) - 1;

// The name of a SQLite VFS that zeroes the unallocated middle of each b-tree
// page on its way into a database file. Rebalancing leaves copies of rows
// there, which `PRAGMA secure_delete` misses when those rows are deleted later.
const char* BlankingVfs();

}  // namespace nearbound::store
