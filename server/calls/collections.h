#pragma once

#include "nearbound/v1/collections.pb.h"
#include "server/calls/context.h"

namespace nearbound {

// Describes the collection as of `head` or later. If this server cannot load
// it, the description has what the store knows, and the problem.
absl::Status DescribeCollection(Context& context, const store::Head& head,
                                v1::Collection& description);

}  // namespace nearbound
