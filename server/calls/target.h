#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "server/api.h"
#include "server/engine/catalog.h"

namespace google::protobuf {
class FieldDescriptor;
}  // namespace google::protobuf

namespace nearbound {

// The members by which one type of message names a collection and a point in
// its history. Each is null if it has none.
struct TargetFields {
  explicit TargetFields(const Message& prototype);

  const google::protobuf::FieldDescriptor* collection;
  const google::protobuf::FieldDescriptor* tokens[2];
};

// The collection that a call names, perhaps through an alias. Handlers see only
// the collection's own name and tokens.
//
// Clients keep the greatest token for each name. Tokens of an alias therefore
// bear the alias's uid, which grows each time that it is moved.
class Target {
 public:
  // Rewrites `request` if it names an alias. Without `may_read`, it does
  // nothing and returns false unless memory is as new as the request's tokens.
  // With `needs_latest`, it takes no alias from memory.
  absl::StatusOr<bool> Resolve(Catalog& catalog, const TargetFields& fields,
                               Message& request, bool may_read,
                               bool needs_latest);

  // Null if the request named none.
  const store::Alias* alias() const { return alias_.get(); }

  // Makes the collection's tokens in `reply` the alias's.
  void Present(Message& reply) const;

 private:
  std::shared_ptr<const store::Alias> alias_;
};

}  // namespace nearbound
