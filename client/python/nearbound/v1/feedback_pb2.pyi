from nearbound.v1 import items_pb2 as _items_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class AddFeedbackRequest(_message.Message):
    __slots__ = ["collection", "feedback", "request_id"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    FEEDBACK_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    collection: str
    feedback: _containers.RepeatedCompositeFieldContainer[Feedback]
    request_id: str
    def __init__(self, collection: _Optional[str] = ..., feedback: _Optional[_Iterable[_Union[Feedback, _Mapping]]] = ..., request_id: _Optional[str] = ...) -> None: ...

class AddFeedbackResponse(_message.Message):
    __slots__ = ["added_count", "consistency_token", "replaced_count", "trial_count"]
    ADDED_COUNT_FIELD_NUMBER: _ClassVar[int]
    CONSISTENCY_TOKEN_FIELD_NUMBER: _ClassVar[int]
    REPLACED_COUNT_FIELD_NUMBER: _ClassVar[int]
    TRIAL_COUNT_FIELD_NUMBER: _ClassVar[int]
    added_count: int
    consistency_token: str
    replaced_count: int
    trial_count: int
    def __init__(self, added_count: _Optional[int] = ..., replaced_count: _Optional[int] = ..., trial_count: _Optional[int] = ..., consistency_token: _Optional[str] = ...) -> None: ...

class DeleteFeedbackRequest(_message.Message):
    __slots__ = ["collection", "request_id"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    collection: str
    request_id: str
    def __init__(self, collection: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...

class DeleteFeedbackResponse(_message.Message):
    __slots__ = ["consistency_token", "deleted_count"]
    CONSISTENCY_TOKEN_FIELD_NUMBER: _ClassVar[int]
    DELETED_COUNT_FIELD_NUMBER: _ClassVar[int]
    consistency_token: str
    deleted_count: int
    def __init__(self, deleted_count: _Optional[int] = ..., consistency_token: _Optional[str] = ...) -> None: ...

class Feedback(_message.Message):
    __slots__ = ["clicked", "model_version", "query", "shown", "trial_token"]
    CLICKED_FIELD_NUMBER: _ClassVar[int]
    MODEL_VERSION_FIELD_NUMBER: _ClassVar[int]
    QUERY_FIELD_NUMBER: _ClassVar[int]
    SHOWN_FIELD_NUMBER: _ClassVar[int]
    TRIAL_TOKEN_FIELD_NUMBER: _ClassVar[int]
    clicked: _containers.RepeatedScalarFieldContainer[str]
    model_version: int
    query: _items_pb2.Point
    shown: _containers.RepeatedScalarFieldContainer[str]
    trial_token: str
    def __init__(self, query: _Optional[_Union[_items_pb2.Point, _Mapping]] = ..., shown: _Optional[_Iterable[str]] = ..., clicked: _Optional[_Iterable[str]] = ..., model_version: _Optional[int] = ..., trial_token: _Optional[str] = ...) -> None: ...

class ModelTrial(_message.Message):
    __slots__ = ["candidate_version", "clicked", "consistency_token", "end_time", "evidence_against", "evidence_for", "explanation", "id", "job", "judged", "live_version", "start_time", "state"]
    class State(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = []
    class Tally(_message.Message):
        __slots__ = ["losses", "ties", "wins"]
        LOSSES_FIELD_NUMBER: _ClassVar[int]
        TIES_FIELD_NUMBER: _ClassVar[int]
        WINS_FIELD_NUMBER: _ClassVar[int]
        losses: int
        ties: int
        wins: int
        def __init__(self, wins: _Optional[int] = ..., losses: _Optional[int] = ..., ties: _Optional[int] = ...) -> None: ...
    CANDIDATE_VERSION_FIELD_NUMBER: _ClassVar[int]
    CLICKED_FIELD_NUMBER: _ClassVar[int]
    CONSISTENCY_TOKEN_FIELD_NUMBER: _ClassVar[int]
    DRAWN: ModelTrial.State
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_AGAINST_FIELD_NUMBER: _ClassVar[int]
    EVIDENCE_FOR_FIELD_NUMBER: _ClassVar[int]
    EXPLANATION_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    JOB_FIELD_NUMBER: _ClassVar[int]
    JUDGED_FIELD_NUMBER: _ClassVar[int]
    LIVE_VERSION_FIELD_NUMBER: _ClassVar[int]
    LOST: ModelTrial.State
    RUNNING: ModelTrial.State
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    STATE_UNSPECIFIED: ModelTrial.State
    STOPPED: ModelTrial.State
    WON: ModelTrial.State
    candidate_version: int
    clicked: ModelTrial.Tally
    consistency_token: str
    end_time: str
    evidence_against: float
    evidence_for: float
    explanation: str
    id: int
    job: int
    judged: ModelTrial.Tally
    live_version: int
    start_time: str
    state: ModelTrial.State
    def __init__(self, id: _Optional[int] = ..., state: _Optional[_Union[ModelTrial.State, str]] = ..., candidate_version: _Optional[int] = ..., live_version: _Optional[int] = ..., judged: _Optional[_Union[ModelTrial.Tally, _Mapping]] = ..., clicked: _Optional[_Union[ModelTrial.Tally, _Mapping]] = ..., evidence_for: _Optional[float] = ..., evidence_against: _Optional[float] = ..., explanation: _Optional[str] = ..., start_time: _Optional[str] = ..., end_time: _Optional[str] = ..., job: _Optional[int] = ..., consistency_token: _Optional[str] = ...) -> None: ...

class StartTrialRequest(_message.Message):
    __slots__ = ["collection", "request_id", "version"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    collection: str
    request_id: str
    version: int
    def __init__(self, collection: _Optional[str] = ..., version: _Optional[int] = ..., request_id: _Optional[str] = ...) -> None: ...

class StopTrialRequest(_message.Message):
    __slots__ = ["collection", "request_id"]
    COLLECTION_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    collection: str
    request_id: str
    def __init__(self, collection: _Optional[str] = ..., request_id: _Optional[str] = ...) -> None: ...
