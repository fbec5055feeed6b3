#include "server/calls/method.h"
#include "server/store/operations/collections.h"

namespace nearbound {
namespace {

absl::Status SetAlias(Context& context, const v1::SetAliasRequest& request,
                      v1::Alias& reply) {
  // The collection's own name, or a role on one alias could be made to outlast
  // it.
  for (const std::string& name : {request.alias(), request.collection()})
    RETURN_IF_ERROR(context.grants.Check(context.method, Role::kAdmin, name));
  RETURN_IF_ERROR(operations::SetAlias(
      MutationOf(context, request.collection(), request.request_id(), reply),
      request.alias(), [&](const store::Alias& alias, int64_t version) {
        reply.set_name(alias.name);
        reply.set_collection(alias.collection);
        reply.set_consistency_token(Token{alias.uid, version}.ToString());
      }));
  return context.catalog.aliases().Refresh();
}

absl::Status ListAliases(Context& context,
                         const v1::ListAliasesRequest& request,
                         v1::ListAliasesResponse& reply) {
  ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size(), 1000));
  ASSIGN_OR_RETURN(
      const std::vector<store::Alias> aliases,
      context.runtime.store.Get(store::ListAliases, request.page_token(),
                                RowsToList(context, size)));
  for (const store::Alias& alias : aliases) {
    if (!context.grants.RoleOn(alias.name) &&
        !context.grants.RoleOn(alias.collection)) {
      continue;
    }
    if (reply.aliases_size() == size) {
      reply.set_next_page_token(reply.aliases(size - 1).name());
      break;
    }
    v1::Alias& listed = *reply.add_aliases();
    listed.set_name(alias.name);
    listed.set_collection(alias.collection);
  }
  return absl::OkStatus();
}

absl::Status DeleteAlias(Context& context,
                         const v1::DeleteAliasRequest& request,
                         v1::DeleteAliasResponse& reply) {
  RETURN_IF_ERROR(
      context.grants.Check(context.method, Role::kAdmin, request.alias()));
  operations::Mutation mutation =
      MutationOf(context, request.alias(), request.request_id(), reply);
  mutation.committed = [](const store::Head*) {};
  RETURN_IF_ERROR(operations::DeleteAlias(mutation, request.alias()));
  return context.catalog.aliases().Refresh();
}

}  // namespace

std::vector<Method> AliasMethods() {
  return {{"SetAlias", Role::kAdmin, Lane::kWrite, SetAlias},
          {"ListAliases", Role::kRead, Lane::kRead, ListAliases},
          {"DeleteAlias", Role::kAdmin, Lane::kWrite, DeleteAlias}};
}

}  // namespace nearbound
