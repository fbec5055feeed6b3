from nearbound.v1 import items_pb2 as _items_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AddJudgementsRequest(_message.Message):
    __slots__ = ["collection", "judgements", "request_id"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    JUDGEMENTS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    collection: str
    judgements: _containers.RepeatedCompositeFieldContainer[Judgement]
    request_id: str
    def __init__(self, collection: _Optional[str] = ..., judgements: _Optional[_Iterable[_Union[Judgement, _Mapping]]] = ..., request_id: _Optional[str] = ...) -> None: ...

class AddJudgementsResponse(_message.Message):
    __slots__ = ["added_count", "consistency_token", "replaced_count", "reversed_count"]
    ADDED_COUNT_FIELD_NUMBER: _ClassVar[int]
    CONSISTENCY_TOKEN_FIELD_NUMBER: _ClassVar[int]
    REPLACED_COUNT_FIELD_NUMBER: _ClassVar[int]
    REVERSED_COUNT_FIELD_NUMBER: _ClassVar[int]
    added_count: int
    consistency_token: str
    replaced_count: int
    reversed_count: int
    def __init__(self, added_count: _Optional[int] = ..., replaced_count: _Optional[int] = ..., reversed_count: _Optional[int] = ..., consistency_token: _Optional[str] = ...) -> None: ...

class DeleteJudgementsRequest(_message.Message):
    __slots__ = ["all", "collection", "ids", "judgements", "request_id"]
    ALL_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    IDS_FIELD_NUMBER: _ClassVar[int]
    JUDGEMENTS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    all: bool
    collection: str
    ids: _containers.RepeatedScalarFieldContainer[str]
    judgements: _containers.RepeatedCompositeFieldContainer[Judgement]
    request_id: str
    def __init__(self, collection: _Optional[str] = ..., ids: _Optional[_Iterable[str]] = ..., judgements: _Optional[_Iterable[_Union[Judgement, _Mapping]]] = ..., all: bool = ..., request_id: _Optional[str] = ...) -> None: ...

class DeleteJudgementsResponse(_message.Message):
    __slots__ = ["consistency_token", "deleted_count"]
    CONSISTENCY_TOKEN_FIELD_NUMBER: _ClassVar[int]
    DELETED_COUNT_FIELD_NUMBER: _ClassVar[int]
    consistency_token: str
    deleted_count: int
    def __init__(self, deleted_count: _Optional[int] = ..., consistency_token: _Optional[str] = ...) -> None: ...

class Judgement(_message.Message):
    __slots__ = ["id", "is_void", "judge", "model_version", "pair", "source", "time", "triplet"]
    class Source(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    ID_FIELD_NUMBER: _ClassVar[int]
    IS_VOID_FIELD_NUMBER: _ClassVar[int]
    JUDGE_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    PAIR_FIELD_NUMBER: _ClassVar[int]
    SEARCH_FEEDBACK: Judgement.Source
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_UNSPECIFIED: Judgement.Source
    SUGGESTED: Judgement.Source
    TIME_FIELD_NUMBER: _ClassVar[int]
    TRIAL: Judgement.Source
    TRIPLET_FIELD_NUMBER: _ClassVar[int]
    UPLOADED: Judgement.Source
    id: str
    is_void: bool
    judge: str
    model_version: int
    pair: Pair
    source: Judgement.Source
    time: str
    triplet: Triplet
    def __init__(self, id: _Optional[str] = ..., pair: _Optional[_Union[Pair, _Mapping]] = ..., triplet: _Optional[_Union[Triplet, _Mapping]] = ..., source: _Optional[_Union[Judgement.Source, str]] = ..., model_version: _Optional[int] = ..., judge: _Optional[str] = ..., time: _Optional[str] = ..., is_void: bool = ...) -> None: ...

class ListJudgementsRequest(_message.Message):
    __slots__ = ["collection", "judge", "page_size", "page_token", "point"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    JUDGE_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    POINT_FIELD_NUMBER: _ClassVar[int]
    collection: str
    judge: str
    page_size: int
    page_token: str
    point: _items_pb2.Point
    def __init__(self, collection: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., point: _Optional[_Union[_items_pb2.Point, _Mapping]] = ..., judge: _Optional[str] = ...) -> None: ...

class ListJudgementsResponse(_message.Message):
    __slots__ = ["judgements", "next_page_token"]
    JUDGEMENTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    judgements: _containers.RepeatedCompositeFieldContainer[Judgement]
    next_page_token: str
    def __init__(self, judgements: _Optional[_Iterable[_Union[Judgement, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class Pair(_message.Message):
    __slots__ = ["a", "b", "similar"]
    A_FIELD_NUMBER: _ClassVar[int]
    B_FIELD_NUMBER: _ClassVar[int]
    SIMILAR_FIELD_NUMBER: _ClassVar[int]
    a: _items_pb2.Point
    b: _items_pb2.Point
    similar: bool
    def __init__(self, a: _Optional[_Union[_items_pb2.Point, _Mapping]] = ..., b: _Optional[_Union[_items_pb2.Point, _Mapping]] = ..., similar: bool = ...) -> None: ...

class SuggestPairsRequest(_message.Message):
    __slots__ = ["collection", "count", "ignore_trial", "include_vectors", "seed"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    IGNORE_TRIAL_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_VECTORS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    collection: str
    count: int
    ignore_trial: bool
    include_vectors: bool
    seed: int
    def __init__(self, collection: _Optional[str] = ..., count: _Optional[int] = ..., seed: _Optional[int] = ..., include_vectors: bool = ..., ignore_trial: bool = ...) -> None: ...

class SuggestPairsResponse(_message.Message):
    __slots__ = ["for_trial", "model_version", "pairs"]
    FOR_TRIAL_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    PAIRS_FIELD_NUMBER: _ClassVar[int]
    for_trial: bool
    model_version: int
    pairs: _containers.RepeatedCompositeFieldContainer[SuggestedPair]
    def __init__(self, model_version: _Optional[int] = ..., pairs: _Optional[_Iterable[_Union[SuggestedPair, _Mapping]]] = ..., for_trial: bool = ...) -> None: ...

class SuggestedPair(_message.Message):
    __slots__ = ["a", "b", "distance", "model_version"]
    A_FIELD_NUMBER: _ClassVar[int]
    B_FIELD_NUMBER: _ClassVar[int]
    DISTANCE_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    a: _items_pb2.Item
    b: _items_pb2.Item
    distance: float
    model_version: int
    def __init__(self, a: _Optional[_Union[_items_pb2.Item, _Mapping]] = ..., b: _Optional[_Union[_items_pb2.Item, _Mapping]] = ..., distance: _Optional[float] = ..., model_version: _Optional[int] = ...) -> None: ...

class Triplet(_message.Message):
    __slots__ = ["anchor", "farther", "nearer"]
    ANCHOR_FIELD_NUMBER: _ClassVar[int]
    FARTHER_FIELD_NUMBER: _ClassVar[int]
    NEARER_FIELD_NUMBER: _ClassVar[int]
    anchor: _items_pb2.Point
    farther: _items_pb2.Point
    nearer: _items_pb2.Point
    def __init__(self, anchor: _Optional[_Union[_items_pb2.Point, _Mapping]] = ..., nearer: _Optional[_Union[_items_pb2.Point, _Mapping]] = ..., farther: _Optional[_Union[_items_pb2.Point, _Mapping]] = ...) -> None: ...
