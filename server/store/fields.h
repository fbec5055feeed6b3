// The rules by which a collection's fields grow, and values must suit them.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/fields.h"
#include "nearbound/v1/collections.pb.h"
#include "server/store/records.h"

namespace nearbound {

using FieldList = google::protobuf::RepeatedPtrField<v1::Field>;

void DescribeFields(const Fields& fields, FieldList& list);

// Adds the types of `list` to `fields`, as they are.
void AddFields(const FieldList& list, Fields& fields);

// The same for what a user declares.
absl::Status DeclareFields(const FieldList& list, Fields& fields);

// The fields of what is stored already, whatever their types and their number.
class LearnedFields {
 public:
  void Add(const ValueMap& values);
  Fields Take() && { return std::move(fields_); }

 private:
  Fields fields_;
  size_t bytes_ = 0;
};

// The values of one write, held against a collection's fields.
class FieldUses {
 public:
  // Names the part of the request that has the index given to Add.
  using Describe = absl::FunctionRef<std::string(size_t)>;

  // Notes sound values, which must outlive this.
  void Add(const ValueMap& values, size_t index);

  // `known` with what the values add to it. InvalidArgument for a value of a
  // type that its field does not take, or for too many new fields.
  absl::StatusOr<Fields> Admit(const Fields& known, Describe describe);

  // After Admit: whether Convert may change anything.
  bool converts() const { return converts_; }

  // Gives times their stored form, or makes them text, as their fields need.
  void Convert(ValueMap& values) const;

 private:
  struct First {
    size_t index = SIZE_MAX;
    const v1::Value* value = nullptr;
  };
  struct Use {
    std::array<First, 8> by_type;  // At 0, an empty list.
    First not_a_time;              // Text that is no timestamp.
    bool times_are_text = false;
    bool text_is_time = false;
  };

  absl::Status AdmitField(std::string_view name, Use& use, bool is_new,
                          FieldTypes& types, Describe describe);

  absl::flat_hash_map<std::string_view, Use> uses_;
  bool converts_ = false;
};

}  // namespace nearbound
