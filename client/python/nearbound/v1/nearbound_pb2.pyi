from nearbound.v1 import collections_pb2 as _collections_pb2
from nearbound.v1 import items_pb2 as _items_pb2
from nearbound.v1 import judgements_pb2 as _judgements_pb2
from nearbound.v1 import models_pb2 as _models_pb2
from nearbound.v1 import search_pb2 as _search_pb2
from google.protobuf import descriptor as _descriptor
from typing import ClassVar as _ClassVar

DESCRIPTOR: _descriptor.FileDescriptor
