"""Lets users write an enum's value as a plain word, such as "cosine" or "n_pair"."""

from collections.abc import Mapping
from typing import Any

from nearbound import messages
from nearbound.errors import InvalidArgumentError


def enum_number(enum: Any, word: str, name: str) -> int:
    """`enum` is a descriptor whose zero is PREFIX_UNSPECIFIED."""
    prefix = enum.values_by_number[0].name.removesuffix("UNSPECIFIED")
    numbers = {value.name.removeprefix(prefix).lower(): value.number for value in enum.values if value.number}
    if (key := str(word).upper().removeprefix(prefix).lower().replace("-", "_")) not in numbers:
        raise InvalidArgumentError(f"{name} is {word!r}; use one of {', '.join(numbers)}")
    return int(numbers[key])


def field_declarations(fields: Mapping[str, str]) -> list[messages.Field]:
    """Takes each field's type by its name."""
    declared = []
    for name, word in fields.items():
        number: Any = enum_number(messages.Field.Type.DESCRIPTOR, word, f"the type of the field {name!r}")
        declared.append(messages.Field(name=name, types=[number]))
    return declared


def training_options(options: messages.TrainingOptions | Mapping[str, Any] | None) -> messages.TrainingOptions:
    if isinstance(options, messages.TrainingOptions):
        return options
    message = messages.TrainingOptions()
    fields = message.DESCRIPTOR.fields_by_name
    for name, value in (options or {}).items():
        if name not in fields:
            raise InvalidArgumentError(f"there is no training option {name!r}; use {', '.join(fields)}")
        if fields[name].enum_type and isinstance(value, str):
            value = enum_number(fields[name].enum_type, value, name)
        try:
            setattr(message, name, value)
        except (TypeError, ValueError) as error:
            raise InvalidArgumentError(f"the training option {name} cannot be {value!r}: {error}") from None
    return message


def text_settings(embedder: str, field: str, language: str) -> dict[str, str] | None:
    """The members of a TextSettings that are given, or None without any."""
    given = dict(embedder=embedder, field=field, language=language)
    return {key: value for key, value in given.items() if value} or None
