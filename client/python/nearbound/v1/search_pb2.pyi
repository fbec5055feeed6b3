from nearbound.v1 import items_pb2 as _items_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Classification(_message.Message):
    __slots__ = ["confidence", "label", "model_version", "others"]
    class Candidate(_message.Message):
        __slots__ = ["confidence", "label"]
        CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
        LABEL_FIELD_NUMBER: _ClassVar[int]
        confidence: float
        label: _items_pb2.Value
        def __init__(self, label: _Optional[_Union[_items_pb2.Value, _Mapping]] = ..., confidence: _Optional[float] = ...) -> None: ...
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    OTHERS_FIELD_NUMBER: _ClassVar[int]
    confidence: float
    label: _items_pb2.Value
    model_version: int
    others: _containers.RepeatedCompositeFieldContainer[Classification.Candidate]
    def __init__(self, label: _Optional[_Union[_items_pb2.Value, _Mapping]] = ..., confidence: _Optional[float] = ..., others: _Optional[_Iterable[_Union[Classification.Candidate, _Mapping]]] = ..., model_version: _Optional[int] = ...) -> None: ...

class ClassifyRequest(_message.Message):
    __slots__ = ["collection", "consistency_token", "exact", "filter", "k", "label_field", "max_reply_bytes", "model_token", "queries"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    CONSISTENCY_TOKEN_FIELD_NUMBER: _ClassVar[int]
    EXACT_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_FIELD_NUMBER: _ClassVar[int]
    MAX_REPLY_BYTES_FIELD_NUMBER: _ClassVar[int]
    MODEL_TOKEN_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    collection: str
    consistency_token: str
    exact: bool
    filter: str
    k: int
    label_field: str
    max_reply_bytes: int
    model_token: str
    queries: _containers.RepeatedCompositeFieldContainer[_items_pb2.Point]
    def __init__(self, collection: _Optional[str] = ..., queries: _Optional[_Iterable[_Union[_items_pb2.Point, _Mapping]]] = ..., label_field: _Optional[str] = ..., k: _Optional[int] = ..., filter: _Optional[str] = ..., exact: bool = ..., max_reply_bytes: _Optional[int] = ..., consistency_token: _Optional[str] = ..., model_token: _Optional[str] = ...) -> None: ...

class ClassifyResponse(_message.Message):
    __slots__ = ["model_token", "results"]
    MODEL_TOKEN_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    model_token: str
    results: _containers.RepeatedCompositeFieldContainer[Classification]
    def __init__(self, results: _Optional[_Iterable[_Union[Classification, _Mapping]]] = ..., model_token: _Optional[str] = ...) -> None: ...

class CompareRequest(_message.Message):
    __slots__ = ["collection", "consistency_token", "model_token", "pairs"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    CONSISTENCY_TOKEN_FIELD_NUMBER: _ClassVar[int]
    MODEL_TOKEN_FIELD_NUMBER: _ClassVar[int]
    PAIRS_FIELD_NUMBER: _ClassVar[int]
    collection: str
    consistency_token: str
    model_token: str
    pairs: _containers.RepeatedCompositeFieldContainer[PointPair]
    def __init__(self, collection: _Optional[str] = ..., pairs: _Optional[_Iterable[_Union[PointPair, _Mapping]]] = ..., consistency_token: _Optional[str] = ..., model_token: _Optional[str] = ...) -> None: ...

class CompareResponse(_message.Message):
    __slots__ = ["comparisons", "model_token", "model_version"]
    COMPARISONS_FIELD_NUMBER: _ClassVar[int]
    MODEL_TOKEN_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    comparisons: _containers.RepeatedCompositeFieldContainer[Comparison]
    model_token: str
    model_version: int
    def __init__(self, model_version: _Optional[int] = ..., comparisons: _Optional[_Iterable[_Union[Comparison, _Mapping]]] = ..., model_token: _Optional[str] = ...) -> None: ...

class Comparison(_message.Message):
    __slots__ = ["distance", "match_probability"]
    DISTANCE_FIELD_NUMBER: _ClassVar[int]
    MATCH_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    distance: float
    match_probability: float
    def __init__(self, distance: _Optional[float] = ..., match_probability: _Optional[float] = ...) -> None: ...

class EmbedRequest(_message.Message):
    __slots__ = ["collection", "consistency_token", "max_reply_bytes", "model_token", "points"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    CONSISTENCY_TOKEN_FIELD_NUMBER: _ClassVar[int]
    MAX_REPLY_BYTES_FIELD_NUMBER: _ClassVar[int]
    MODEL_TOKEN_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    collection: str
    consistency_token: str
    max_reply_bytes: int
    model_token: str
    points: _containers.RepeatedCompositeFieldContainer[_items_pb2.Point]
    def __init__(self, collection: _Optional[str] = ..., points: _Optional[_Iterable[_Union[_items_pb2.Point, _Mapping]]] = ..., max_reply_bytes: _Optional[int] = ..., consistency_token: _Optional[str] = ..., model_token: _Optional[str] = ...) -> None: ...

class EmbedResponse(_message.Message):
    __slots__ = ["embeddings", "model_token", "model_version"]
    EMBEDDINGS_FIELD_NUMBER: _ClassVar[int]
    MODEL_TOKEN_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    embeddings: _containers.RepeatedCompositeFieldContainer[_items_pb2.Vector]
    model_token: str
    model_version: int
    def __init__(self, model_version: _Optional[int] = ..., embeddings: _Optional[_Iterable[_Union[_items_pb2.Vector, _Mapping]]] = ..., model_token: _Optional[str] = ...) -> None: ...

class Neighbor(_message.Message):
    __slots__ = ["distance", "group", "id", "match_probability", "metadata", "score", "vector"]
    class MetadataEntry(_message.Message):
        __slots__ = ["key", "value"]
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _items_pb2.Value
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_items_pb2.Value, _Mapping]] = ...) -> None: ...
    DISTANCE_FIELD_NUMBER: _ClassVar[int]
    GROUP_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    MATCH_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    VECTOR_FIELD_NUMBER: _ClassVar[int]
    distance: float
    group: int
    id: str
    match_probability: float
    metadata: _containers.MessageMap[str, _items_pb2.Value]
    score: float
    vector: _containers.RepeatedScalarFieldContainer[float]
    def __init__(self, id: _Optional[str] = ..., distance: _Optional[float] = ..., match_probability: _Optional[float] = ..., metadata: _Optional[_Mapping[str, _items_pb2.Value]] = ..., vector: _Optional[_Iterable[float]] = ..., group: _Optional[int] = ..., score: _Optional[float] = ...) -> None: ...

class PointPair(_message.Message):
    __slots__ = ["a", "b"]
    A_FIELD_NUMBER: _ClassVar[int]
    B_FIELD_NUMBER: _ClassVar[int]
    a: _items_pb2.Point
    b: _items_pb2.Point
    def __init__(self, a: _Optional[_Union[_items_pb2.Point, _Mapping]] = ..., b: _Optional[_Union[_items_pb2.Point, _Mapping]] = ...) -> None: ...

class SearchRequest(_message.Message):
    __slots__ = ["collection", "consistency_token", "exact", "exclude", "filter", "group_by", "group_size", "include_metadata", "include_vectors", "interleave", "k", "like", "max_distance", "max_reply_bytes", "min_probability", "mode", "model_token", "model_version", "offset", "preview_model_version", "queries", "recall", "unlike"]
    class Mode(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    CONSISTENCY_TOKEN_FIELD_NUMBER: _ClassVar[int]
    EXACT_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    GROUP_BY_FIELD_NUMBER: _ClassVar[int]
    GROUP_SIZE_FIELD_NUMBER: _ClassVar[int]
    HYBRID: SearchRequest.Mode
    INCLUDE_METADATA_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_VECTORS_FIELD_NUMBER: _ClassVar[int]
    INTERLEAVE_FIELD_NUMBER: _ClassVar[int]
    KEYWORDS: SearchRequest.Mode
    K_FIELD_NUMBER: _ClassVar[int]
    LIKE_FIELD_NUMBER: _ClassVar[int]
    MAX_DISTANCE_FIELD_NUMBER: _ClassVar[int]
    MAX_REPLY_BYTES_FIELD_NUMBER: _ClassVar[int]
    MIN_PROBABILITY_FIELD_NUMBER: _ClassVar[int]
    MODEL_TOKEN_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    MODE_FIELD_NUMBER: _ClassVar[int]
    MODE_UNSPECIFIED: SearchRequest.Mode
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    PREVIEW_MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    RECALL_FIELD_NUMBER: _ClassVar[int]
    UNLIKE_FIELD_NUMBER: _ClassVar[int]
    VECTORS: SearchRequest.Mode
    collection: str
    consistency_token: str
    exact: bool
    exclude: _containers.RepeatedScalarFieldContainer[str]
    filter: str
    group_by: str
    group_size: int
    include_metadata: bool
    include_vectors: bool
    interleave: bool
    k: int
    like: _containers.RepeatedCompositeFieldContainer[_items_pb2.Point]
    max_distance: float
    max_reply_bytes: int
    min_probability: float
    mode: SearchRequest.Mode
    model_token: str
    model_version: int
    offset: int
    preview_model_version: int
    queries: _containers.RepeatedCompositeFieldContainer[_items_pb2.Point]
    recall: float
    unlike: _containers.RepeatedCompositeFieldContainer[_items_pb2.Point]
    def __init__(self, collection: _Optional[str] = ..., queries: _Optional[_Iterable[_Union[_items_pb2.Point, _Mapping]]] = ..., k: _Optional[int] = ..., filter: _Optional[str] = ..., max_distance: _Optional[float] = ..., model_version: _Optional[int] = ..., min_probability: _Optional[float] = ..., exact: bool = ..., recall: _Optional[float] = ..., include_metadata: bool = ..., include_vectors: bool = ..., preview_model_version: _Optional[int] = ..., max_reply_bytes: _Optional[int] = ..., consistency_token: _Optional[str] = ..., model_token: _Optional[str] = ..., exclude: _Optional[_Iterable[str]] = ..., offset: _Optional[int] = ..., group_by: _Optional[str] = ..., group_size: _Optional[int] = ..., like: _Optional[_Iterable[_Union[_items_pb2.Point, _Mapping]]] = ..., unlike: _Optional[_Iterable[_Union[_items_pb2.Point, _Mapping]]] = ..., interleave: bool = ..., mode: _Optional[_Union[SearchRequest.Mode, str]] = ...) -> None: ...

class SearchResponse(_message.Message):
    __slots__ = ["details_missing", "model_token", "results"]
    DETAILS_MISSING_FIELD_NUMBER: _ClassVar[int]
    MODEL_TOKEN_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    details_missing: bool
    model_token: str
    results: _containers.RepeatedCompositeFieldContainer[SearchResult]
    def __init__(self, results: _Optional[_Iterable[_Union[SearchResult, _Mapping]]] = ..., details_missing: bool = ..., model_token: _Optional[str] = ...) -> None: ...

class SearchResult(_message.Message):
    __slots__ = ["model_version", "neighbors", "trial_token"]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    NEIGHBORS_FIELD_NUMBER: _ClassVar[int]
    TRIAL_TOKEN_FIELD_NUMBER: _ClassVar[int]
    model_version: int
    neighbors: _containers.RepeatedCompositeFieldContainer[Neighbor]
    trial_token: str
    def __init__(self, model_version: _Optional[int] = ..., neighbors: _Optional[_Iterable[_Union[Neighbor, _Mapping]]] = ..., trial_token: _Optional[str] = ...) -> None: ...
