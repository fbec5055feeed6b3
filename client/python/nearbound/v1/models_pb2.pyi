from nearbound.v1 import duplicates_pb2 as _duplicates_pb2
from nearbound.v1 import feedback_pb2 as _feedback_pb2
from nearbound.v1 import items_pb2 as _items_pb2
from nearbound.v1 import judgements_pb2 as _judgements_pb2
from nearbound.v1 import training_pb2 as _training_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ActivateModelRequest(_message.Message):
    __slots__ = ["collection", "request_id", "version"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    request_id: str
    version: int
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., request_id: _Optional[str] = ...) -> None: ...

class CancelJobRequest(_message.Message):
    __slots__ = ["collection", "id", "request_id"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    collection: str
    id: int
    request_id: str
    def __init__(self, collection: _Optional[str] = ..., id: _Optional[int] = ..., request_id: _Optional[str] = ...) -> None: ...

class Copy(_message.Message):
    __slots__ = ["comparison", "copied_feedback", "dropped_feedback", "embeds", "ready", "source", "source_uid", "source_version", "stranded_feedback_count", "stranded_judgement_count", "training_job"]
    COMPARISON_FIELD_NUMBER: _ClassVar[int]
    COPIED_FEEDBACK_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FEEDBACK_FIELD_NUMBER: _ClassVar[int]
    EMBEDS_FIELD_NUMBER: _ClassVar[int]
    READY_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_UID_FIELD_NUMBER: _ClassVar[int]
    SOURCE_VERSION_FIELD_NUMBER: _ClassVar[int]
    STRANDED_FEEDBACK_COUNT_FIELD_NUMBER: _ClassVar[int]
    STRANDED_JUDGEMENT_COUNT_FIELD_NUMBER: _ClassVar[int]
    TRAINING_JOB_FIELD_NUMBER: _ClassVar[int]
    comparison: ScoreModelsResponse
    copied_feedback: int
    dropped_feedback: int
    embeds: bool
    ready: bool
    source: str
    source_uid: str
    source_version: int
    stranded_feedback_count: int
    stranded_judgement_count: int
    training_job: int
    def __init__(self, source: _Optional[str] = ..., source_uid: _Optional[str] = ..., embeds: bool = ..., ready: bool = ..., comparison: _Optional[_Union[ScoreModelsResponse, _Mapping]] = ..., stranded_judgement_count: _Optional[int] = ..., stranded_feedback_count: _Optional[int] = ..., training_job: _Optional[int] = ..., source_version: _Optional[int] = ..., copied_feedback: _Optional[int] = ..., dropped_feedback: _Optional[int] = ...) -> None: ...

class DeleteModelRequest(_message.Message):
    __slots__ = ["collection", "request_id", "version"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    request_id: str
    version: int
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., request_id: _Optional[str] = ...) -> None: ...

class DeleteModelResponse(_message.Message):
    __slots__ = []
    def __init__(self) -> None: ...

class EvaluateModelRequest(_message.Message):
    __slots__ = ["collection", "k", "label_field", "pairs", "queries", "version"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_FIELD_NUMBER: _ClassVar[int]
    PAIRS_FIELD_NUMBER: _ClassVar[int]
    QUERIES_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    k: int
    label_field: str
    pairs: _containers.RepeatedCompositeFieldContainer[_judgements_pb2.Pair]
    queries: _containers.RepeatedCompositeFieldContainer[LabelledQuery]
    version: int
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., label_field: _Optional[str] = ..., queries: _Optional[_Iterable[_Union[LabelledQuery, _Mapping]]] = ..., k: _Optional[int] = ..., pairs: _Optional[_Iterable[_Union[_judgements_pb2.Pair, _Mapping]]] = ...) -> None: ...

class EvaluateModelResponse(_message.Message):
    __slots__ = ["evaluation", "model_version"]
    EVALUATION_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    evaluation: _training_pb2.Evaluation
    model_version: int
    def __init__(self, model_version: _Optional[int] = ..., evaluation: _Optional[_Union[_training_pb2.Evaluation, _Mapping]] = ...) -> None: ...

class ExportModelRequest(_message.Message):
    __slots__ = ["collection", "version"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ...) -> None: ...

class ExportModelResponse(_message.Message):
    __slots__ = ["file", "model_version"]
    FILE_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    file: bytes
    model_version: int
    def __init__(self, model_version: _Optional[int] = ..., file: _Optional[bytes] = ...) -> None: ...

class GetJobRequest(_message.Message):
    __slots__ = ["collection", "id"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    collection: str
    id: int
    def __init__(self, collection: _Optional[str] = ..., id: _Optional[int] = ...) -> None: ...

class GetModelRequest(_message.Message):
    __slots__ = ["collection", "version"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    version: int
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ...) -> None: ...

class ImportModelRequest(_message.Message):
    __slots__ = ["collection", "file", "matrix", "request_id"]
    class Matrix(_message.Message):
        __slots__ = ["rows"]
        ROWS_FIELD_NUMBER: _ClassVar[int]
        rows: _containers.RepeatedCompositeFieldContainer[_items_pb2.Vector]
        def __init__(self, rows: _Optional[_Iterable[_Union[_items_pb2.Vector, _Mapping]]] = ...) -> None: ...
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    MATRIX_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    collection: str
    file: bytes
    matrix: ImportModelRequest.Matrix
    request_id: str
    def __init__(self, collection: _Optional[str] = ..., file: _Optional[bytes] = ..., matrix: _Optional[_Union[ImportModelRequest.Matrix, _Mapping]] = ..., request_id: _Optional[str] = ...) -> None: ...

class Job(_message.Message):
    __slots__ = ["activated", "automatic", "collection", "copy", "create_time", "deduplication", "end_time", "error", "id", "model_token", "model_version", "new_judgement_count", "on_trial", "progress", "report", "stage", "state", "won_trial"]
    class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    ACTIVATED_FIELD_NUMBER: _ClassVar[int]
    AUTOMATIC_FIELD_NUMBER: _ClassVar[int]
    CANCELLED: Job.State
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    COPY_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    DEDUPLICATION_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    FAILED: Job.State
    ID_FIELD_NUMBER: _ClassVar[int]
    MODEL_TOKEN_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    NEW_JUDGEMENT_COUNT_FIELD_NUMBER: _ClassVar[int]
    ON_TRIAL_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    QUEUED: Job.State
    REPORT_FIELD_NUMBER: _ClassVar[int]
    RUNNING: Job.State
    STAGE_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    STATE_UNSPECIFIED: Job.State
    SUCCEEDED: Job.State
    WON_TRIAL_FIELD_NUMBER: _ClassVar[int]
    activated: bool
    automatic: bool
    collection: str
    copy: Copy
    create_time: str
    deduplication: _duplicates_pb2.Deduplication
    end_time: str
    error: str
    id: int
    model_token: str
    model_version: int
    new_judgement_count: int
    on_trial: bool
    progress: float
    report: _training_pb2.TrainingReport
    stage: str
    state: Job.State
    won_trial: _feedback_pb2.ModelTrial
    def __init__(self, collection: _Optional[str] = ..., id: _Optional[int] = ..., state: _Optional[_Union[Job.State, str]] = ..., progress: _Optional[float] = ..., stage: _Optional[str] = ..., automatic: bool = ..., model_version: _Optional[int] = ..., activated: bool = ..., report: _Optional[_Union[_training_pb2.TrainingReport, _Mapping]] = ..., error: _Optional[str] = ..., create_time: _Optional[str] = ..., end_time: _Optional[str] = ..., model_token: _Optional[str] = ..., new_judgement_count: _Optional[int] = ..., on_trial: bool = ..., won_trial: _Optional[_Union[_feedback_pb2.ModelTrial, _Mapping]] = ..., deduplication: _Optional[_Union[_duplicates_pb2.Deduplication, _Mapping]] = ..., copy: _Optional[_Union[Copy, _Mapping]] = ...) -> None: ...

class LabelledQuery(_message.Message):
    __slots__ = ["label", "point"]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    POINT_FIELD_NUMBER: _ClassVar[int]
    label: str
    point: _items_pb2.Point
    def __init__(self, point: _Optional[_Union[_items_pb2.Point, _Mapping]] = ..., label: _Optional[str] = ...) -> None: ...

class ListJobsRequest(_message.Message):
    __slots__ = ["collection", "page_size", "page_token"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    collection: str
    page_size: int
    page_token: str
    def __init__(self, collection: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListJobsResponse(_message.Message):
    __slots__ = ["jobs", "next_page_token"]
    JOBS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[Job]
    next_page_token: str
    def __init__(self, jobs: _Optional[_Iterable[_Union[Job, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ListModelsRequest(_message.Message):
    __slots__ = ["collection", "include_reports", "page_size", "page_token"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_REPORTS_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    collection: str
    include_reports: bool
    page_size: int
    page_token: str
    def __init__(self, collection: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., include_reports: bool = ...) -> None: ...

class ListModelsResponse(_message.Message):
    __slots__ = ["models", "next_page_token"]
    MODELS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    models: _containers.RepeatedCompositeFieldContainer[Model]
    next_page_token: str
    def __init__(self, models: _Optional[_Iterable[_Union[Model, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class Model(_message.Message):
    __slots__ = ["collection", "create_time", "live", "model_token", "origin", "report", "summary", "trained_item_count", "trial", "version"]
    class Origin(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    BASE: Model.Origin
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    IMPORTED: Model.Origin
    LIVE_FIELD_NUMBER: _ClassVar[int]
    MODEL_TOKEN_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_UNSPECIFIED: Model.Origin
    REPORT_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    TRAINED: Model.Origin
    TRAINED_ITEM_COUNT_FIELD_NUMBER: _ClassVar[int]
    TRIAL_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    create_time: str
    live: bool
    model_token: str
    origin: Model.Origin
    report: _training_pb2.TrainingReport
    summary: _training_pb2.ModelSummary
    trained_item_count: int
    trial: _feedback_pb2.ModelTrial
    version: int
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., live: bool = ..., origin: _Optional[_Union[Model.Origin, str]] = ..., summary: _Optional[_Union[_training_pb2.ModelSummary, _Mapping]] = ..., trained_item_count: _Optional[int] = ..., report: _Optional[_Union[_training_pb2.TrainingReport, _Mapping]] = ..., create_time: _Optional[str] = ..., model_token: _Optional[str] = ..., trial: _Optional[_Union[_feedback_pb2.ModelTrial, _Mapping]] = ...) -> None: ...

class ScoreModelsRequest(_message.Message):
    __slots__ = ["collection", "label_field", "versions"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    collection: str
    label_field: str
    versions: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, collection: _Optional[str] = ..., versions: _Optional[_Iterable[int]] = ..., label_field: _Optional[str] = ...) -> None: ...

class ScoreModelsResponse(_message.Message):
    __slots__ = ["live_version", "measure", "models", "query_count"]
    LIVE_VERSION_FIELD_NUMBER: _ClassVar[int]
    MEASURE_FIELD_NUMBER: _ClassVar[int]
    MODELS_FIELD_NUMBER: _ClassVar[int]
    QUERY_COUNT_FIELD_NUMBER: _ClassVar[int]
    live_version: int
    measure: _training_pb2.Measure
    models: _containers.RepeatedCompositeFieldContainer[ScoredModel]
    query_count: int
    def __init__(self, measure: _Optional[_Union[_training_pb2.Measure, str]] = ..., query_count: _Optional[int] = ..., live_version: _Optional[int] = ..., models: _Optional[_Iterable[_Union[ScoredModel, _Mapping]]] = ...) -> None: ...

class ScoredModel(_message.Message):
    __slots__ = ["first_hit", "gain", "score", "version"]
    FIRST_HIT_FIELD_NUMBER: _ClassVar[int]
    GAIN_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    first_hit: _training_pb2.Interval
    gain: _training_pb2.Interval
    score: _training_pb2.Interval
    version: int
    def __init__(self, version: _Optional[int] = ..., score: _Optional[_Union[_training_pb2.Interval, _Mapping]] = ..., first_hit: _Optional[_Union[_training_pb2.Interval, _Mapping]] = ..., gain: _Optional[_Union[_training_pb2.Interval, _Mapping]] = ...) -> None: ...

class TrainRequest(_message.Message):
    __slots__ = ["collection", "force", "label_field", "options", "request_id"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    FORCE_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    collection: str
    force: bool
    label_field: str
    options: _training_pb2.TrainingOptions
    request_id: str
    def __init__(self, collection: _Optional[str] = ..., label_field: _Optional[str] = ..., options: _Optional[_Union[_training_pb2.TrainingOptions, _Mapping]] = ..., force: bool = ..., request_id: _Optional[str] = ...) -> None: ...

class WatchJobRequest(_message.Message):
    __slots__ = ["collection", "id"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    collection: str
    id: int
    def __init__(self, collection: _Optional[str] = ..., id: _Optional[int] = ...) -> None: ...
