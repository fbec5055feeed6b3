from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor
HEAD_DIAGONAL: Head
HEAD_LINEAR: Head
HEAD_RESIDUAL: Head
HEAD_UNSPECIFIED: Head
LOSS_CONTRASTIVE: Loss
LOSS_NEIGHBORHOOD: Loss
LOSS_N_PAIR: Loss
LOSS_PROXY_ANCHOR: Loss
LOSS_TRIPLET: Loss
LOSS_UNSPECIFIED: Loss
MEASURE_ESTIMATED_NDCG: Measure
MEASURE_ESTIMATED_PRECISION: Measure
MEASURE_NDCG: Measure
MEASURE_PRECISION: Measure
MEASURE_SIMILAR_RANK: Measure
MEASURE_UNSPECIFIED: Measure
RESTRICTION_ARCTAN: Restriction
RESTRICTION_ISRU: Restriction
RESTRICTION_NONE: Restriction
RESTRICTION_SIGMOID: Restriction
RESTRICTION_SOFT_SIGN: Restriction
RESTRICTION_TANH: Restriction
RESTRICTION_UNSPECIFIED: Restriction
START_COORDINATES: Start
START_NEIGHBORS: Start
START_PAIRS: Start
START_PLAIN: Start
START_UNSPECIFIED: Start
START_WHITENED: Start
VERDICT_BETTER: Verdict
VERDICT_NOT_BETTER: Verdict
VERDICT_NOT_ENOUGH_EVIDENCE: Verdict
VERDICT_UNSPECIFIED: Verdict

class DistanceHistogram(_message.Message):
    __slots__ = ["bin_width", "dissimilar", "similar", "start"]
    BIN_WIDTH_FIELD_NUMBER: _ClassVar[int]
    DISSIMILAR_FIELD_NUMBER: _ClassVar[int]
    SIMILAR_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    bin_width: float
    dissimilar: _containers.RepeatedScalarFieldContainer[int]
    similar: _containers.RepeatedScalarFieldContainer[int]
    start: float
    def __init__(self, bin_width: _Optional[float] = ..., similar: _Optional[_Iterable[int]] = ..., dissimilar: _Optional[_Iterable[int]] = ..., start: _Optional[float] = ...) -> None: ...

class Evaluation(_message.Message):
    __slots__ = ["auc", "dissimilar_pair_count", "k", "knn_error", "precision_at_k", "query_count", "recall_at_k", "similar_pair_count"]
    AUC_FIELD_NUMBER: _ClassVar[int]
    DISSIMILAR_PAIR_COUNT_FIELD_NUMBER: _ClassVar[int]
    KNN_ERROR_FIELD_NUMBER: _ClassVar[int]
    K_FIELD_NUMBER: _ClassVar[int]
    PRECISION_AT_K_FIELD_NUMBER: _ClassVar[int]
    QUERY_COUNT_FIELD_NUMBER: _ClassVar[int]
    RECALL_AT_K_FIELD_NUMBER: _ClassVar[int]
    SIMILAR_PAIR_COUNT_FIELD_NUMBER: _ClassVar[int]
    auc: float
    dissimilar_pair_count: int
    k: int
    knn_error: float
    precision_at_k: float
    query_count: int
    recall_at_k: float
    similar_pair_count: int
    def __init__(self, k: _Optional[int] = ..., query_count: _Optional[int] = ..., precision_at_k: _Optional[float] = ..., recall_at_k: _Optional[float] = ..., knn_error: _Optional[float] = ..., similar_pair_count: _Optional[int] = ..., dissimilar_pair_count: _Optional[int] = ..., auc: _Optional[float] = ...) -> None: ...

class Interval(_message.Message):
    __slots__ = ["high", "low", "value"]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    high: float
    low: float
    value: float
    def __init__(self, value: _Optional[float] = ..., low: _Optional[float] = ..., high: _Optional[float] = ...) -> None: ...

class LossPoint(_message.Message):
    __slots__ = ["loss", "step"]
    LOSS_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    loss: float
    step: int
    def __init__(self, step: _Optional[int] = ..., loss: _Optional[float] = ...) -> None: ...

class ModelScore(_message.Message):
    __slots__ = ["auc", "first_hit", "histogram", "roc", "score"]
    AUC_FIELD_NUMBER: _ClassVar[int]
    FIRST_HIT_FIELD_NUMBER: _ClassVar[int]
    HISTOGRAM_FIELD_NUMBER: _ClassVar[int]
    ROC_FIELD_NUMBER: _ClassVar[int]
    SCORE_FIELD_NUMBER: _ClassVar[int]
    auc: float
    first_hit: Interval
    histogram: DistanceHistogram
    roc: _containers.RepeatedCompositeFieldContainer[RocPoint]
    score: Interval
    def __init__(self, score: _Optional[_Union[Interval, _Mapping]] = ..., auc: _Optional[float] = ..., roc: _Optional[_Iterable[_Union[RocPoint, _Mapping]]] = ..., histogram: _Optional[_Union[DistanceHistogram, _Mapping]] = ..., first_hit: _Optional[_Union[Interval, _Mapping]] = ...) -> None: ...

class ModelSummary(_message.Message):
    __slots__ = ["calibrated", "head", "hidden_units", "input_dimension", "output_dimension", "p", "restriction"]
    CALIBRATED_FIELD_NUMBER: _ClassVar[int]
    HEAD_FIELD_NUMBER: _ClassVar[int]
    HIDDEN_UNITS_FIELD_NUMBER: _ClassVar[int]
    INPUT_DIMENSION_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_DIMENSION_FIELD_NUMBER: _ClassVar[int]
    P_FIELD_NUMBER: _ClassVar[int]
    RESTRICTION_FIELD_NUMBER: _ClassVar[int]
    calibrated: bool
    head: Head
    hidden_units: int
    input_dimension: int
    output_dimension: int
    p: int
    restriction: Restriction
    def __init__(self, head: _Optional[_Union[Head, str]] = ..., input_dimension: _Optional[int] = ..., output_dimension: _Optional[int] = ..., hidden_units: _Optional[int] = ..., restriction: _Optional[_Union[Restriction, str]] = ..., p: _Optional[int] = ..., calibrated: bool = ...) -> None: ...

class RocPoint(_message.Message):
    __slots__ = ["false_positive_rate", "true_positive_rate"]
    FALSE_POSITIVE_RATE_FIELD_NUMBER: _ClassVar[int]
    TRUE_POSITIVE_RATE_FIELD_NUMBER: _ClassVar[int]
    false_positive_rate: float
    true_positive_rate: float
    def __init__(self, false_positive_rate: _Optional[float] = ..., true_positive_rate: _Optional[float] = ...) -> None: ...

class TrainingCounts(_message.Message):
    __slots__ = ["clicks", "contradictory_judgements", "held_out_anchors", "held_out_judgements", "items", "labelled_items", "pairs", "searches", "skipped_judgements", "stray_clicks", "triplets"]
    CLICKS_FIELD_NUMBER: _ClassVar[int]
    CONTRADICTORY_JUDGEMENTS_FIELD_NUMBER: _ClassVar[int]
    HELD_OUT_ANCHORS_FIELD_NUMBER: _ClassVar[int]
    HELD_OUT_JUDGEMENTS_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    LABELLED_ITEMS_FIELD_NUMBER: _ClassVar[int]
    PAIRS_FIELD_NUMBER: _ClassVar[int]
    SEARCHES_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_JUDGEMENTS_FIELD_NUMBER: _ClassVar[int]
    STRAY_CLICKS_FIELD_NUMBER: _ClassVar[int]
    TRIPLETS_FIELD_NUMBER: _ClassVar[int]
    clicks: int
    contradictory_judgements: int
    held_out_anchors: int
    held_out_judgements: int
    items: int
    labelled_items: int
    pairs: int
    searches: int
    skipped_judgements: int
    stray_clicks: int
    triplets: int
    def __init__(self, items: _Optional[int] = ..., pairs: _Optional[int] = ..., triplets: _Optional[int] = ..., labelled_items: _Optional[int] = ..., held_out_anchors: _Optional[int] = ..., held_out_judgements: _Optional[int] = ..., skipped_judgements: _Optional[int] = ..., contradictory_judgements: _Optional[int] = ..., searches: _Optional[int] = ..., clicks: _Optional[int] = ..., stray_clicks: _Optional[int] = ...) -> None: ...

class TrainingOptions(_message.Message):
    __slots__ = ["batch_negative_weight", "batch_size", "deviation", "dissimilar_margin", "dot_product", "emphasis", "hard_negatives", "head", "hidden_units", "input_noise", "label_doubt", "learning_rate", "localize", "loss", "merge_groups", "neighbor_share", "normalize", "omega", "output_dimension", "p", "regularization", "restriction", "scale_columns", "seed", "sharpness", "shrinkage", "similar_margin", "start", "steps"]
    BATCH_NEGATIVE_WEIGHT_FIELD_NUMBER: _ClassVar[int]
    BATCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    DEVIATION_FIELD_NUMBER: _ClassVar[int]
    DISSIMILAR_MARGIN_FIELD_NUMBER: _ClassVar[int]
    DOT_PRODUCT_FIELD_NUMBER: _ClassVar[int]
    EMPHASIS_FIELD_NUMBER: _ClassVar[int]
    HARD_NEGATIVES_FIELD_NUMBER: _ClassVar[int]
    HEAD_FIELD_NUMBER: _ClassVar[int]
    HIDDEN_UNITS_FIELD_NUMBER: _ClassVar[int]
    INPUT_NOISE_FIELD_NUMBER: _ClassVar[int]
    LABEL_DOUBT_FIELD_NUMBER: _ClassVar[int]
    LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    LOCALIZE_FIELD_NUMBER: _ClassVar[int]
    LOSS_FIELD_NUMBER: _ClassVar[int]
    MERGE_GROUPS_FIELD_NUMBER: _ClassVar[int]
    NEIGHBOR_SHARE_FIELD_NUMBER: _ClassVar[int]
    NORMALIZE_FIELD_NUMBER: _ClassVar[int]
    OMEGA_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_DIMENSION_FIELD_NUMBER: _ClassVar[int]
    P_FIELD_NUMBER: _ClassVar[int]
    REGULARIZATION_FIELD_NUMBER: _ClassVar[int]
    RESTRICTION_FIELD_NUMBER: _ClassVar[int]
    SCALE_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    SHARPNESS_FIELD_NUMBER: _ClassVar[int]
    SHRINKAGE_FIELD_NUMBER: _ClassVar[int]
    SIMILAR_MARGIN_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    batch_negative_weight: float
    batch_size: int
    deviation: float
    dissimilar_margin: float
    dot_product: bool
    emphasis: float
    hard_negatives: int
    head: Head
    hidden_units: int
    input_noise: float
    label_doubt: float
    learning_rate: float
    localize: bool
    loss: Loss
    merge_groups: bool
    neighbor_share: float
    normalize: bool
    omega: float
    output_dimension: int
    p: int
    regularization: float
    restriction: Restriction
    scale_columns: bool
    seed: int
    sharpness: float
    shrinkage: float
    similar_margin: float
    start: Start
    steps: int
    def __init__(self, seed: _Optional[int] = ..., loss: _Optional[_Union[Loss, str]] = ..., restriction: _Optional[_Union[Restriction, str]] = ..., p: _Optional[int] = ..., omega: _Optional[float] = ..., head: _Optional[_Union[Head, str]] = ..., output_dimension: _Optional[int] = ..., hidden_units: _Optional[int] = ..., start: _Optional[_Union[Start, str]] = ..., scale_columns: bool = ..., normalize: bool = ..., deviation: _Optional[float] = ..., similar_margin: _Optional[float] = ..., dissimilar_margin: _Optional[float] = ..., sharpness: _Optional[float] = ..., regularization: _Optional[float] = ..., learning_rate: _Optional[float] = ..., steps: _Optional[int] = ..., batch_size: _Optional[int] = ..., merge_groups: bool = ..., batch_negative_weight: _Optional[float] = ..., neighbor_share: _Optional[float] = ..., input_noise: _Optional[float] = ..., label_doubt: _Optional[float] = ..., shrinkage: _Optional[float] = ..., emphasis: _Optional[float] = ..., hard_negatives: _Optional[int] = ..., localize: bool = ..., dot_product: bool = ...) -> None: ...

class TrainingReport(_message.Message):
    __slots__ = ["candidate", "counts", "explanation", "gain", "keyword_weight", "label_field", "live", "live_version", "loss_curve", "measure", "prediction_error", "raw", "recipe", "trials", "unjudged_share", "verdict"]
    CANDIDATE_FIELD_NUMBER: _ClassVar[int]
    COUNTS_FIELD_NUMBER: _ClassVar[int]
    EXPLANATION_FIELD_NUMBER: _ClassVar[int]
    GAIN_FIELD_NUMBER: _ClassVar[int]
    KEYWORD_WEIGHT_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_FIELD_NUMBER: _ClassVar[int]
    LIVE_FIELD_NUMBER: _ClassVar[int]
    LIVE_VERSION_FIELD_NUMBER: _ClassVar[int]
    LOSS_CURVE_FIELD_NUMBER: _ClassVar[int]
    MEASURE_FIELD_NUMBER: _ClassVar[int]
    PREDICTION_ERROR_FIELD_NUMBER: _ClassVar[int]
    RAW_FIELD_NUMBER: _ClassVar[int]
    RECIPE_FIELD_NUMBER: _ClassVar[int]
    TRIALS_FIELD_NUMBER: _ClassVar[int]
    UNJUDGED_SHARE_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    candidate: ModelScore
    counts: TrainingCounts
    explanation: str
    gain: Interval
    keyword_weight: float
    label_field: str
    live: ModelScore
    live_version: int
    loss_curve: _containers.RepeatedCompositeFieldContainer[LossPoint]
    measure: Measure
    prediction_error: float
    raw: ModelScore
    recipe: TrainingOptions
    trials: _containers.RepeatedCompositeFieldContainer[Trial]
    unjudged_share: float
    verdict: Verdict
    def __init__(self, verdict: _Optional[_Union[Verdict, str]] = ..., explanation: _Optional[str] = ..., recipe: _Optional[_Union[TrainingOptions, _Mapping]] = ..., measure: _Optional[_Union[Measure, str]] = ..., raw: _Optional[_Union[ModelScore, _Mapping]] = ..., live: _Optional[_Union[ModelScore, _Mapping]] = ..., candidate: _Optional[_Union[ModelScore, _Mapping]] = ..., gain: _Optional[_Union[Interval, _Mapping]] = ..., live_version: _Optional[int] = ..., loss_curve: _Optional[_Iterable[_Union[LossPoint, _Mapping]]] = ..., trials: _Optional[_Iterable[_Union[Trial, _Mapping]]] = ..., counts: _Optional[_Union[TrainingCounts, _Mapping]] = ..., unjudged_share: _Optional[float] = ..., label_field: _Optional[str] = ..., prediction_error: _Optional[float] = ..., keyword_weight: _Optional[float] = ...) -> None: ...

class Trial(_message.Message):
    __slots__ = ["recipe", "validation_score"]
    RECIPE_FIELD_NUMBER: _ClassVar[int]
    VALIDATION_SCORE_FIELD_NUMBER: _ClassVar[int]
    recipe: TrainingOptions
    validation_score: float
    def __init__(self, recipe: _Optional[_Union[TrainingOptions, _Mapping]] = ..., validation_score: _Optional[float] = ...) -> None: ...

class Restriction(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Head(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Loss(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Start(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Verdict(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []

class Measure(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = []
