#pragma once

#include <span>

#include "nearbound/v1/judgements.pb.h"
#include "server/store/operations/mutation.h"

namespace nearbound::operations {

// Here and below, `then` ends the same write.
absl::Status AddJudgements(const Mutation& mutation,
                           const v1::AddJudgementsRequest& request,
                           Mutation::Change then,
                           v1::AddJudgementsResponse& reply);

// In the order of their ids, from the first above `after`. The page ends before
// the first whose bytes `fits` declines.
absl::Status ListJudgements(store::Store& store,
                            const v1::ListJudgementsRequest& request,
                            int64_t after, int64_t size,
                            absl::FunctionRef<bool(size_t bytes)> fits,
                            v1::ListJudgementsResponse& reply);

// `ids` are the request's own, parsed.
absl::Status DeleteJudgements(const Mutation& mutation,
                              const v1::DeleteJudgementsRequest& request,
                              std::vector<int64_t> ids, Mutation::Change then,
                              v1::DeleteJudgementsResponse& reply);

}  // namespace nearbound::operations
