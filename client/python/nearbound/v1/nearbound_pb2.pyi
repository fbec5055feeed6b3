from nearbound.v1 import collections_pb2 as _collections_pb2
from nearbound.v1 import duplicates_pb2 as _duplicates_pb2
from nearbound.v1 import feedback_pb2 as _feedback_pb2
from nearbound.v1 import items_pb2 as _items_pb2
from nearbound.v1 import judgements_pb2 as _judgements_pb2
from nearbound.v1 import models_pb2 as _models_pb2
from nearbound.v1 import search_pb2 as _search_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class BackupChunk(_message.Message):
    __slots__ = ["data"]
    DATA_FIELD_NUMBER: _ClassVar[int]
    data: bytes
    def __init__(self, data: _Optional[bytes] = ...) -> None: ...

class BackupRequest(_message.Message):
    __slots__ = ["collection"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    def __init__(self, collection: _Optional[str] = ...) -> None: ...

class RestoreRequest(_message.Message):
    __slots__ = ["collection", "data"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    collection: str
    data: bytes
    def __init__(self, collection: _Optional[str] = ..., data: _Optional[bytes] = ...) -> None: ...
