"""Prints the API's JSON form as TypeScript declarations.

The lint checks the console against them, so that a change to the proto files
which the console has not followed fails there. Reads a FileDescriptorSet.
"""

import sys
from collections.abc import Iterable, Iterator

from google.protobuf import descriptor_pool
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorSet

AS_STRING = (FieldDescriptor.CPPTYPE_STRING, FieldDescriptor.CPPTYPE_INT64,
             FieldDescriptor.CPPTYPE_UINT64)
# The messages that are no objects in JSON.
PLAIN = {"Vector": "number[]",
         "Value": "string | number | boolean | (string | number)[]"}


def field_type(field: FieldDescriptor) -> str:
    message = field.message_type
    if message and message.GetOptions().map_entry:
        return f"Record<string, {field_type(message.fields_by_name['value'])}>"
    if message:
        single: str = message.name
    elif field.enum_type:
        names = field.enum_type.values_by_name
        single = "(" + " | ".join(f"'{name}'" for name in names) + ")"
    elif field.cpp_type == field.CPPTYPE_BOOL:
        single = "boolean"
    else:
        single = "string" if field.cpp_type in AS_STRING else "number"
    return f"{single}[]" if field.label == field.LABEL_REPEATED else single


def interfaces(messages: Iterable[Descriptor]) -> Iterator[str]:
    for message in messages:
        if message.GetOptions().map_entry:
            continue
        if message.name in PLAIN:
            yield f"type {message.name} = {PLAIN[message.name]};"
            continue
        yield f"interface {message.name} {{"
        for field in message.fields:
            mark = "?" if field.has_presence else ""
            yield f"  {field.name}{mark}: {field_type(field)};"
        yield "}"
        yield from interfaces(message.nested_types)


def main() -> None:
    pool = descriptor_pool.DescriptorPool()
    print("declare namespace v1 {")
    for file in FileDescriptorSet.FromString(sys.stdin.buffer.read()).file:
        pool.Add(file)
        messages = pool.FindFileByName(file.name).message_types_by_name
        print(*interfaces(messages.values()), sep="\n")
    print("interface Methods {")
    for method in pool.FindServiceByName("nearbound.v1.Nearbound").methods:
        print(f"  {method.name}: {{request: {method.input_type.name}, "
              f"reply: {method.output_type.name}}};")
    print("}\n}")


if __name__ == "__main__":
    main()
