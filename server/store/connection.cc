#include "server/store/connection.h"

#include "base/status.h"

namespace nearbound::store {

absl::StatusOr<int64_t> Connection::Change(const char* sql,
                                           Parameters parameters) {
  return ChangeMany(sql, 1, [&](size_t, auto& bound) { bound = parameters; });
}

absl::Status Connection::Execute(const char* sql, Parameters parameters) {
  return Change(sql, parameters).status();
}

absl::StatusOr<int64_t> Connection::ChangeMany(const char* sql, size_t count,
                                               Binder bind) {
  return Run(sql, count, bind, [](size_t, const Row&) { return true; });
}

absl::Status Connection::Query(const char* sql, Parameters parameters,
                               absl::FunctionRef<bool(const Row&)> visit) {
  return Run(
             sql, 1, [&](size_t, auto& bound) { bound = parameters; },
             [&](size_t, const Row& row) { return visit(row); })
      .status();
}

absl::StatusOr<std::optional<int64_t>> Connection::QueryInt(
    const char* sql, Parameters parameters) {
  std::optional<int64_t> value;
  RETURN_IF_ERROR(Query(sql, parameters, [&](const Row& row) {
    value = row.Int(0);
    return false;
  }));
  return value;
}

absl::StatusOr<std::optional<std::string>> Connection::QueryBytes(
    const char* sql, Parameters parameters) {
  std::optional<std::string> value;
  RETURN_IF_ERROR(Query(sql, parameters, [&](const Row& row) {
    value = row.Bytes(0);
    return false;
  }));
  return value;
}

}  // namespace nearbound::store
