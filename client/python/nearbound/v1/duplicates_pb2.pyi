from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Deduplication(_message.Message):
    __slots__ = ["across", "cluster_count", "conflict_count", "crowded_count", "duplicate_count", "fitted_pair_count", "item_count", "judged_pair_count", "max_distance", "min_probability", "model_version"]
    ACROSS_FIELD_NUMBER: _ClassVar[int]
    CLUSTER_COUNT_FIELD_NUMBER: _ClassVar[int]
    CONFLICT_COUNT_FIELD_NUMBER: _ClassVar[int]
    CROWDED_COUNT_FIELD_NUMBER: _ClassVar[int]
    DUPLICATE_COUNT_FIELD_NUMBER: _ClassVar[int]
    FITTED_PAIR_COUNT_FIELD_NUMBER: _ClassVar[int]
    ITEM_COUNT_FIELD_NUMBER: _ClassVar[int]
    JUDGED_PAIR_COUNT_FIELD_NUMBER: _ClassVar[int]
    MAX_DISTANCE_FIELD_NUMBER: _ClassVar[int]
    MIN_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    across: str
    cluster_count: int
    conflict_count: int
    crowded_count: int
    duplicate_count: int
    fitted_pair_count: int
    item_count: int
    judged_pair_count: int
    max_distance: float
    min_probability: float
    model_version: int
    def __init__(self, across: _Optional[str] = ..., min_probability: _Optional[float] = ..., max_distance: _Optional[float] = ..., model_version: _Optional[int] = ..., item_count: _Optional[int] = ..., duplicate_count: _Optional[int] = ..., cluster_count: _Optional[int] = ..., judged_pair_count: _Optional[int] = ..., conflict_count: _Optional[int] = ..., crowded_count: _Optional[int] = ..., fitted_pair_count: _Optional[int] = ...) -> None: ...

class Duplicate(_message.Message):
    __slots__ = ["cluster", "id"]
    CLUSTER_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    cluster: int
    id: str
    def __init__(self, id: _Optional[str] = ..., cluster: _Optional[int] = ...) -> None: ...

class FindDuplicatesRequest(_message.Message):
    __slots__ = ["across", "collection", "max_distance", "min_probability", "model_version", "request_id"]
    ACROSS_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    MAX_DISTANCE_FIELD_NUMBER: _ClassVar[int]
    MIN_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    across: str
    collection: str
    max_distance: float
    min_probability: float
    model_version: int
    request_id: str
    def __init__(self, collection: _Optional[str] = ..., across: _Optional[str] = ..., min_probability: _Optional[float] = ..., max_distance: _Optional[float] = ..., model_version: _Optional[int] = ..., request_id: _Optional[str] = ...) -> None: ...

class ListDuplicatesRequest(_message.Message):
    __slots__ = ["collection", "job", "page_size", "page_token"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    collection: str
    job: int
    page_size: int
    page_token: str
    def __init__(self, collection: _Optional[str] = ..., job: _Optional[int] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListDuplicatesResponse(_message.Message):
    __slots__ = ["duplicates", "job", "next_page_token"]
    DUPLICATES_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    duplicates: _containers.RepeatedCompositeFieldContainer[Duplicate]
    job: int
    next_page_token: str
    def __init__(self, duplicates: _Optional[_Iterable[_Union[Duplicate, _Mapping]]] = ..., job: _Optional[int] = ..., next_page_token: _Optional[str] = ...) -> None: ...
