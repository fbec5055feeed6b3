#include "server/store/aliases.h"

#include "base/status.h"

namespace nearbound::store {
namespace {

#define SELECT_ALIASES                                                 \
  "SELECT name, uid, (SELECT c.name FROM collections c WHERE c.uid = " \
  "aliases.collection_uid) AS target, collection_uid FROM aliases "

absl::StatusOr<std::vector<Alias>> QueryAliases(Connection& db, const char* sql,
                                                Parameters parameters) {
  std::vector<Alias> aliases;
  RETURN_IF_ERROR(db.Query(sql, parameters, [&](const Row& row) {
    aliases.push_back({std::string(row.Bytes(0)), row.Int(1),
                       std::string(row.Bytes(2)), row.Int(3)});
    return true;
  }));
  return aliases;
}

}  // namespace

absl::StatusOr<std::optional<Alias>> FindAlias(Connection& db,
                                               std::string_view name) {
  ASSIGN_OR_RETURN(const std::vector<Alias> found,
                   QueryAliases(db, SELECT_ALIASES "WHERE name = $1", {name}));
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

absl::StatusOr<std::vector<Alias>> ListAliases(Connection& db,
                                               std::string_view after,
                                               int64_t limit) {
  return QueryAliases(db,
                      SELECT_ALIASES "WHERE name > $1 ORDER BY name LIMIT $2",
                      {after, limit});
}

absl::StatusOr<Alias> SetAlias(Connection& db, std::string_view name,
                               const Head& target) {
  ASSIGN_OR_RETURN(const int64_t uid, NewUid(db));
  RETURN_IF_ERROR(CheckNoCollectionHas(db, name));
  RETURN_IF_ERROR(db.Execute(
      "INSERT INTO aliases VALUES ($1, $2, $3) "
      "ON CONFLICT (name) DO UPDATE SET uid = $2, collection_uid = $3",
      {name, uid, target.uid}));
  db.Announce("");
  return Alias{std::string(name), uid, target.name, target.uid};
}

absl::Status DeleteAlias(Connection& db, std::string_view name) {
  ASSIGN_OR_RETURN(const int64_t deleted,
                   db.Change("DELETE FROM aliases WHERE name = $1", {name}));
  if (deleted == 0) {
    return NotFound(
        "there is no alias \"%.200s\". List the aliases to see their names.",
        name);
  }
  db.Announce("");
  return absl::OkStatus();
}

absl::Status CheckHasNoAlias(Connection& db, const Schema& collection) {
  ASSIGN_OR_RETURN(
      const auto alias,
      db.QueryBytes(
          "SELECT name FROM aliases WHERE collection_uid = $1 LIMIT 1",
          {collection.uid}));
  if (!alias) return absl::OkStatus();
  return FailedPrecondition(
      "the alias \"%s\" points to collection \"%s\". Move or delete the alias "
      "first.",
      *alias, collection.name);
}

}  // namespace nearbound::store
