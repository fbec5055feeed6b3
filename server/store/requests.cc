#include "server/store/requests.h"

#include "base/status.h"

namespace nearbound::store {

absl::StatusOr<std::optional<std::string>> FindReply(Connection& db,
                                                     std::string_view id) {
  return db.QueryBytes("SELECT reply FROM requests WHERE id = $1", {id});
}

absl::StatusOr<std::optional<std::string>> ClaimRequest(Connection& db,
                                                        std::string_view id) {
  ASSIGN_OR_RETURN(const int64_t now, db.Now());
  ASSIGN_OR_RETURN(const int64_t claimed,
                   db.Change("INSERT INTO requests VALUES ($1, $2, NULL) "
                             "ON CONFLICT (id) DO NOTHING",
                             {id, now}));
  if (claimed == 1) return std::nullopt;
  return FindReply(db, id);
}

absl::Status SaveReply(Connection& db, std::string_view id,
                       std::string_view reply) {
  return db.Execute("UPDATE requests SET reply = $2 WHERE id = $1",
                    {id, reply});
}

}  // namespace nearbound::store
