#pragma once

namespace nearbound {

// How every front end prints a message: with the proto's field names and with
// zero values. `Options` is protobuf's JsonPrintOptions, whose release 26
// renamed the second.
template <typename Options>
Options JsonForm() {
  Options options;
  options.preserve_proto_field_names = true;
  if constexpr (requires { options.always_print_primitive_fields; }) {
    options.always_print_primitive_fields = true;
  } else {
    options.always_print_fields_with_no_presence = true;
  }
  return options;
}

}  // namespace nearbound
