#include "server/calls/target.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include "base/status.h"

namespace nearbound {
namespace {

using google::protobuf::FieldDescriptor;

absl::StatusOr<Token> TokenIn(const Message& message,
                              const FieldDescriptor* field) {
  if (field == nullptr) return Token();
  std::string scratch;
  return Token::Parse(
      message.GetReflection()->GetStringReference(message, field, &scratch));
}

}  // namespace

TargetFields::TargetFields(const Message& prototype) {
  const auto* type = prototype.GetDescriptor();
  collection = type->FindFieldByName("collection");
  tokens[0] = type->FindFieldByName("consistency_token");
  tokens[1] = type->FindFieldByName("model_token");
}

absl::StatusOr<bool> Target::Resolve(Catalog& catalog,
                                     const TargetFields& fields,
                                     Message& request, bool may_read,
                                     bool needs_latest) {
  const auto& reflection = *request.GetReflection();
  const std::string name = reflection.GetString(request, fields.collection);
  ASSIGN_OR_RETURN(const Token writes, TokenIn(request, fields.tokens[0]));
  ASSIGN_OR_RETURN(const Token model, TokenIn(request, fields.tokens[1]));
  const int64_t newest = std::max(writes.uid, model.uid);
  if (catalog.Has(name, newest)) return true;

  auto alias = needs_latest ? nullptr : catalog.aliases().Find(name);
  if (alias == nullptr || alias->uid < newest) {
    if (!may_read) return false;
    ASSIGN_OR_RETURN(alias, catalog.aliases().Read(name));
    if (alias == nullptr) return true;
  }
  reflection.SetString(&request, fields.collection, alias->collection);
  for (const auto& [field, token] :
       {std::pair(fields.tokens[0], writes), {fields.tokens[1], model}}) {
    if (field == nullptr) continue;
    const bool applies =
        token.uid == alias->uid || token.uid == alias->collection_uid;
    reflection.SetString(
        &request, field,
        applies ? Token{alias->collection_uid, token.count}.ToString() : "");
  }
  alias_ = std::move(alias);
  return true;
}

void Target::Present(Message& reply) const {
  if (alias_ == nullptr) return;
  const TargetFields fields(reply);
  for (const FieldDescriptor* field : fields.tokens) {
    const Token token = TokenIn(reply, field).value_or(Token());
    if (token.uid != alias_->collection_uid) continue;
    reply.GetReflection()->SetString(
        &reply, field, Token{alias_->uid, token.count}.ToString());
  }
}

}  // namespace nearbound
