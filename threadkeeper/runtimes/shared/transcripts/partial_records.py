"""Decodes a record in which some fields have an unexpected type, as after a change of the runtime's format."""

import functools
import operator
from typing import Any, NamedTuple

import msgspec

from threadkeeper.core.validation_errors import split_validation_error
from threadkeeper.runtimes.shared.transcripts.jsonl import OBJECT_DECODER, decode_record

MAX_REMOVED_FIELD_COUNT = 16


class PartialRecord[T](NamedTuple):
    record: T
    removed_fields: list[list[str | int]]
    """The key path of each value that did not decode."""


def decode_partial_record[T](decoder: msgspec.json.Decoder[T], content: bytes) -> PartialRecord[T] | None:
    """Return the record without its invalid fields, or None if removing fields does not make `content` valid."""
    document: Any = decode_record(OBJECT_DECODER, content)
    removed_fields: list[list[str | int]] = []
    while len(removed_fields) <= MAX_REMOVED_FIELD_COUNT:
        try:
            return PartialRecord(decoder.decode(msgspec.json.encode(document)), removed_fields)
        except RecursionError:
            return None
        except msgspec.ValidationError as error:
            _, keys = split_validation_error(error)
        try:
            del functools.reduce(operator.getitem, keys[:-1], document)[keys[-1]]
        except LookupError, TypeError:
            return None
        removed_fields.append(keys)
    return None
