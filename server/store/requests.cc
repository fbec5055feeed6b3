#include "server/store/requests.h"

#include "base/status.h"

namespace nearbound::store {

absl::StatusOr<std::optional<std::string>> FindReply(Connection& db,
                                                     std::string_view id) {
  return db.QueryBytes("SELECT reply FROM requests WHERE id = $1", {id});
}

absl::Status SaveReply(Connection& db, std::string_view id,
                       std::string_view reply) {
  ASSIGN_OR_RETURN(const int64_t now, db.Now());
  ASSIGN_OR_RETURN(const int64_t saved,
                   db.Change("INSERT INTO requests VALUES ($1, $2, $3) "
                             "ON CONFLICT (id) DO NOTHING",
                             {id, now, reply}));
  return saved == 1 ? absl::OkStatus()
                    : absl::AlreadyExistsError(
                          "a request with this request_id was carried out "
                          "already, and its reply is no longer remembered");
}

}  // namespace nearbound::store
