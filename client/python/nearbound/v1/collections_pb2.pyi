from nearbound.v1 import feedback_pb2 as _feedback_pb2
from nearbound.v1 import training_pb2 as _training_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

BASE_METRIC_UNSPECIFIED: BaseMetric
COSINE: BaseMetric
DESCRIPTOR: _descriptor.FileDescriptor
DOT: BaseMetric
EUCLIDEAN: BaseMetric

class Alias(_message.Message):
    __slots__ = ["collection", "consistency_token", "name"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    CONSISTENCY_TOKEN_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    collection: str
    consistency_token: str
    name: str
    def __init__(self, name: _Optional[str] = ..., collection: _Optional[str] = ..., consistency_token: _Optional[str] = ...) -> None: ...

class AutoTraining(_message.Message):
    __slots__ = ["after_judgements", "label_field", "options"]
    AFTER_JUDGEMENTS_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    after_judgements: int
    label_field: str
    options: _training_pb2.TrainingOptions
    def __init__(self, after_judgements: _Optional[int] = ..., label_field: _Optional[str] = ..., options: _Optional[_Union[_training_pb2.TrainingOptions, _Mapping]] = ...) -> None: ...

class Collection(_message.Message):
    __slots__ = ["auto_training", "auto_training_paused", "consistency_token", "create_time", "dimension", "feedback_count", "fields", "item_count", "judgement_count", "measured_recall", "memory_bytes", "metric", "model_stale", "model_version", "name", "new_judgement_count", "problem", "text", "trial", "uid", "unindexed_count", "vector_columns", "void_judgement_count"]
    AUTO_TRAINING_FIELD_NUMBER: _ClassVar[int]
    AUTO_TRAINING_PAUSED_FIELD_NUMBER: _ClassVar[int]
    CONSISTENCY_TOKEN_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    DIMENSION_FIELD_NUMBER: _ClassVar[int]
    FEEDBACK_COUNT_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    ITEM_COUNT_FIELD_NUMBER: _ClassVar[int]
    JUDGEMENT_COUNT_FIELD_NUMBER: _ClassVar[int]
    MEASURED_RECALL_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    METRIC_FIELD_NUMBER: _ClassVar[int]
    MODEL_STALE_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    NEW_JUDGEMENT_COUNT_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    TRIAL_FIELD_NUMBER: _ClassVar[int]
    UID_FIELD_NUMBER: _ClassVar[int]
    UNINDEXED_COUNT_FIELD_NUMBER: _ClassVar[int]
    VECTOR_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    VOID_JUDGEMENT_COUNT_FIELD_NUMBER: _ClassVar[int]
    auto_training: AutoTraining
    auto_training_paused: bool
    consistency_token: str
    create_time: str
    dimension: int
    feedback_count: int
    fields: _containers.RepeatedCompositeFieldContainer[Field]
    item_count: int
    judgement_count: int
    measured_recall: float
    memory_bytes: int
    metric: BaseMetric
    model_stale: bool
    model_version: int
    name: str
    new_judgement_count: int
    problem: str
    text: TextSettings
    trial: _feedback_pb2.ModelTrial
    uid: str
    unindexed_count: int
    vector_columns: _containers.RepeatedScalarFieldContainer[str]
    void_judgement_count: int
    def __init__(self, name: _Optional[str] = ..., uid: _Optional[str] = ..., dimension: _Optional[int] = ..., metric: _Optional[_Union[BaseMetric, str]] = ..., auto_training: _Optional[_Union[AutoTraining, _Mapping]] = ..., auto_training_paused: bool = ..., item_count: _Optional[int] = ..., unindexed_count: _Optional[int] = ..., judgement_count: _Optional[int] = ..., new_judgement_count: _Optional[int] = ..., model_version: _Optional[int] = ..., model_stale: bool = ..., measured_recall: _Optional[float] = ..., memory_bytes: _Optional[int] = ..., create_time: _Optional[str] = ..., problem: _Optional[str] = ..., consistency_token: _Optional[str] = ..., fields: _Optional[_Iterable[_Union[Field, _Mapping]]] = ..., vector_columns: _Optional[_Iterable[str]] = ..., void_judgement_count: _Optional[int] = ..., feedback_count: _Optional[int] = ..., trial: _Optional[_Union[_feedback_pb2.ModelTrial, _Mapping]] = ..., text: _Optional[_Union[TextSettings, _Mapping]] = ...) -> None: ...

class CopyCollectionRequest(_message.Message):
    __slots__ = ["collection", "destination", "request_id", "text"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    DESTINATION_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    collection: str
    destination: str
    request_id: str
    text: TextSettings
    def __init__(self, collection: _Optional[str] = ..., destination: _Optional[str] = ..., text: _Optional[_Union[TextSettings, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class CreateCollectionRequest(_message.Message):
    __slots__ = ["auto_training", "collection", "dimension", "fields", "metric", "request_id", "text", "vector_columns"]
    AUTO_TRAINING_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    DIMENSION_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    METRIC_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    VECTOR_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    auto_training: AutoTraining
    collection: str
    dimension: int
    fields: _containers.RepeatedCompositeFieldContainer[Field]
    metric: BaseMetric
    request_id: str
    text: TextSettings
    vector_columns: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, collection: _Optional[str] = ..., dimension: _Optional[int] = ..., metric: _Optional[_Union[BaseMetric, str]] = ..., auto_training: _Optional[_Union[AutoTraining, _Mapping]] = ..., request_id: _Optional[str] = ..., fields: _Optional[_Iterable[_Union[Field, _Mapping]]] = ..., vector_columns: _Optional[_Iterable[str]] = ..., text: _Optional[_Union[TextSettings, _Mapping]] = ...) -> None: ...

class DeleteAliasRequest(_message.Message):
    __slots__ = ["alias", "request_id"]
    ALIAS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    alias: str
    request_id: str
    def __init__(self, alias: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class DeleteAliasResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class DeleteCollectionRequest(_message.Message):
    __slots__ = ["collection", "request_id"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    collection: str
    request_id: str
    def __init__(self, collection: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class DeleteCollectionResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class Field(_message.Message):
    __slots__ = ["name", "types"]
    class Type(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    BOOL: Field.Type
    DOUBLE: Field.Type
    INTEGER: Field.Type
    INTEGER_LIST: Field.Type
    NAME_FIELD_NUMBER: _ClassVar[int]
    TEXT: Field.Type
    TEXT_LIST: Field.Type
    TIMESTAMP: Field.Type
    TYPES_FIELD_NUMBER: _ClassVar[int]
    TYPE_UNSPECIFIED: Field.Type
    name: str
    types: _containers.RepeatedScalarFieldContainer[Field.Type]
    def __init__(self, name: _Optional[str] = ..., types: _Optional[_Iterable[_Union[Field.Type, str]]] = ...) -> None: ...

class GetCollectionRequest(_message.Message):
    __slots__ = ["collection", "consistency_token", "model_token"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    CONSISTENCY_TOKEN_FIELD_NUMBER: _ClassVar[int]
    MODEL_TOKEN_FIELD_NUMBER: _ClassVar[int]
    collection: str
    consistency_token: str
    model_token: str
    def __init__(self, collection: _Optional[str] = ..., consistency_token: _Optional[str] = ..., model_token: _Optional[str] = ...) -> None: ...

class ListAliasesRequest(_message.Message):
    __slots__ = ["page_size", "page_token"]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListAliasesResponse(_message.Message):
    __slots__ = ["aliases", "next_page_token"]
    ALIASES_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    aliases: _containers.RepeatedCompositeFieldContainer[Alias]
    next_page_token: str
    def __init__(self, aliases: _Optional[_Iterable[_Union[Alias, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ListCollectionsRequest(_message.Message):
    __slots__ = ["page_size", "page_token"]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListCollectionsResponse(_message.Message):
    __slots__ = ["collections", "next_page_token"]
    COLLECTIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    collections: _containers.RepeatedCompositeFieldContainer[Collection]
    next_page_token: str
    def __init__(self, collections: _Optional[_Iterable[_Union[Collection, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class SetAliasRequest(_message.Message):
    __slots__ = ["alias", "collection", "request_id"]
    ALIAS_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    alias: str
    collection: str
    request_id: str
    def __init__(self, alias: _Optional[str] = ..., collection: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class TextSettings(_message.Message):
    __slots__ = ["embedder", "field", "fingerprint", "language", "passage_prefix", "query_prefix"]
    EMBEDDER_FIELD_NUMBER: _ClassVar[int]
    FIELD_FIELD_NUMBER: _ClassVar[int]
    FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    PASSAGE_PREFIX_FIELD_NUMBER: _ClassVar[int]
    QUERY_PREFIX_FIELD_NUMBER: _ClassVar[int]
    embedder: str
    field: str
    fingerprint: _containers.RepeatedScalarFieldContainer[float]
    language: str
    passage_prefix: str
    query_prefix: str
    def __init__(self, embedder: _Optional[str] = ..., field: _Optional[str] = ..., language: _Optional[str] = ..., query_prefix: _Optional[str] = ..., passage_prefix: _Optional[str] = ..., fingerprint: _Optional[_Iterable[float]] = ...) -> None: ...

class UpdateCollectionRequest(_message.Message):
    __slots__ = ["auto_training", "auto_training_fields", "collection", "fields", "forget_fields", "request_id"]
    AUTO_TRAINING_FIELDS_FIELD_NUMBER: _ClassVar[int]
    AUTO_TRAINING_FIELD_NUMBER: _ClassVar[int]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    FIELDS_FIELD_NUMBER: _ClassVar[int]
    FORGET_FIELDS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    auto_training: AutoTraining
    auto_training_fields: _containers.RepeatedScalarFieldContainer[str]
    collection: str
    fields: _containers.RepeatedCompositeFieldContainer[Field]
    forget_fields: _containers.RepeatedScalarFieldContainer[str]
    request_id: str
    def __init__(self, collection: _Optional[str] = ..., auto_training: _Optional[_Union[AutoTraining, _Mapping]] = ..., request_id: _Optional[str] = ..., auto_training_fields: _Optional[_Iterable[str]] = ..., fields: _Optional[_Iterable[_Union[Field, _Mapping]]] = ..., forget_fields: _Optional[_Iterable[str]] = ...) -> None: ...

class BaseMetric(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
