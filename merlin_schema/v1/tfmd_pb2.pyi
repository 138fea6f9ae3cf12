from google.protobuf import any_pb2 as _any_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Iterable as _Iterable, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Tfmd(_message.Message):
    __slots__ = ()
    class FeatureType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        TYPE_UNKNOWN: _ClassVar[Tfmd.FeatureType]
        BYTES: _ClassVar[Tfmd.FeatureType]
        INT: _ClassVar[Tfmd.FeatureType]
        FLOAT: _ClassVar[Tfmd.FeatureType]
        STRUCT: _ClassVar[Tfmd.FeatureType]
    TYPE_UNKNOWN: Tfmd.FeatureType
    BYTES: Tfmd.FeatureType
    INT: Tfmd.FeatureType
    FLOAT: Tfmd.FeatureType
    STRUCT: Tfmd.FeatureType
    class LifecycleStage(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        UNKNOWN_STAGE: _ClassVar[Tfmd.LifecycleStage]
        PLANNED: _ClassVar[Tfmd.LifecycleStage]
        ALPHA: _ClassVar[Tfmd.LifecycleStage]
        BETA: _ClassVar[Tfmd.LifecycleStage]
        PRODUCTION: _ClassVar[Tfmd.LifecycleStage]
        DEPRECATED: _ClassVar[Tfmd.LifecycleStage]
        DEBUG_ONLY: _ClassVar[Tfmd.LifecycleStage]
        DISABLED: _ClassVar[Tfmd.LifecycleStage]
        VALIDATION_DERIVED: _ClassVar[Tfmd.LifecycleStage]
    UNKNOWN_STAGE: Tfmd.LifecycleStage
    PLANNED: Tfmd.LifecycleStage
    ALPHA: Tfmd.LifecycleStage
    BETA: Tfmd.LifecycleStage
    PRODUCTION: Tfmd.LifecycleStage
    DEPRECATED: Tfmd.LifecycleStage
    DEBUG_ONLY: Tfmd.LifecycleStage
    DISABLED: Tfmd.LifecycleStage
    VALIDATION_DERIVED: Tfmd.LifecycleStage
    class SliceValueTypes(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        VALUE_TYPE_DEFAULT: _ClassVar[Tfmd.SliceValueTypes]
        VALUE_TYPE_INTEGER: _ClassVar[Tfmd.SliceValueTypes]
        VALUE_TYPE_FLOAT: _ClassVar[Tfmd.SliceValueTypes]
        VALUE_TYPE_UNSUPPORTED: _ClassVar[Tfmd.SliceValueTypes]
    VALUE_TYPE_DEFAULT: Tfmd.SliceValueTypes
    VALUE_TYPE_INTEGER: Tfmd.SliceValueTypes
    VALUE_TYPE_FLOAT: Tfmd.SliceValueTypes
    VALUE_TYPE_UNSUPPORTED: Tfmd.SliceValueTypes
    class Schema(_message.Message):
        __slots__ = ("feature", "sparse_feature", "weighted_feature", "string_domain", "float_domain", "int_domain", "default_environment", "represent_variable_length_as_ragged", "annotation", "dataset_constraints", "tensor_representation_group")
        class TensorRepresentationGroupEntry(_message.Message):
            __slots__ = ("key", "value")
            KEY_FIELD_NUMBER: _ClassVar[int]
            VALUE_FIELD_NUMBER: _ClassVar[int]
            key: str
            value: Tfmd.TensorRepresentationGroup
            def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Tfmd.TensorRepresentationGroup, _Mapping]] = ...) -> None: ...
        FEATURE_FIELD_NUMBER: _ClassVar[int]
        SPARSE_FEATURE_FIELD_NUMBER: _ClassVar[int]
        WEIGHTED_FEATURE_FIELD_NUMBER: _ClassVar[int]
        STRING_DOMAIN_FIELD_NUMBER: _ClassVar[int]
        FLOAT_DOMAIN_FIELD_NUMBER: _ClassVar[int]
        INT_DOMAIN_FIELD_NUMBER: _ClassVar[int]
        DEFAULT_ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
        REPRESENT_VARIABLE_LENGTH_AS_RAGGED_FIELD_NUMBER: _ClassVar[int]
        ANNOTATION_FIELD_NUMBER: _ClassVar[int]
        DATASET_CONSTRAINTS_FIELD_NUMBER: _ClassVar[int]
        TENSOR_REPRESENTATION_GROUP_FIELD_NUMBER: _ClassVar[int]
        feature: _containers.RepeatedCompositeFieldContainer[Tfmd.Feature]
        sparse_feature: _containers.RepeatedCompositeFieldContainer[Tfmd.SparseFeature]
        weighted_feature: _containers.RepeatedCompositeFieldContainer[Tfmd.WeightedFeature]
        string_domain: _containers.RepeatedCompositeFieldContainer[Tfmd.StringDomain]
        float_domain: _containers.RepeatedCompositeFieldContainer[Tfmd.FloatDomain]
        int_domain: _containers.RepeatedCompositeFieldContainer[Tfmd.IntDomain]
        default_environment: _containers.RepeatedScalarFieldContainer[str]
        represent_variable_length_as_ragged: bool
        annotation: Tfmd.Annotation
        dataset_constraints: Tfmd.DatasetConstraints
        tensor_representation_group: _containers.MessageMap[str, Tfmd.TensorRepresentationGroup]
        def __init__(self, feature: _Optional[_Iterable[_Union[Tfmd.Feature, _Mapping]]] = ..., sparse_feature: _Optional[_Iterable[_Union[Tfmd.SparseFeature, _Mapping]]] = ..., weighted_feature: _Optional[_Iterable[_Union[Tfmd.WeightedFeature, _Mapping]]] = ..., string_domain: _Optional[_Iterable[_Union[Tfmd.StringDomain, _Mapping]]] = ..., float_domain: _Optional[_Iterable[_Union[Tfmd.FloatDomain, _Mapping]]] = ..., int_domain: _Optional[_Iterable[_Union[Tfmd.IntDomain, _Mapping]]] = ..., default_environment: _Optional[_Iterable[str]] = ..., represent_variable_length_as_ragged: bool = ..., annotation: _Optional[_Union[Tfmd.Annotation, _Mapping]] = ..., dataset_constraints: _Optional[_Union[Tfmd.DatasetConstraints, _Mapping]] = ..., tensor_representation_group: _Optional[_Mapping[str, Tfmd.TensorRepresentationGroup]] = ...) -> None: ...
    class Feature(_message.Message):
        __slots__ = ("name", "deprecated", "presence", "group_presence", "shape", "value_count", "value_counts", "type", "domain", "int_domain", "float_domain", "string_domain", "bool_domain", "struct_domain", "natural_language_domain", "image_domain", "audio_domain", "video_domain", "content_chunk_domain", "mid_domain", "url_domain", "time_domain", "time_of_day_domain", "distribution_constraints", "annotation", "skew_comparator", "drift_comparator", "in_environment", "not_in_environment", "lifecycle_stage", "unique_constraints", "validation_derived_source", "sequence_metadata")
        NAME_FIELD_NUMBER: _ClassVar[int]
        DEPRECATED_FIELD_NUMBER: _ClassVar[int]
        PRESENCE_FIELD_NUMBER: _ClassVar[int]
        GROUP_PRESENCE_FIELD_NUMBER: _ClassVar[int]
        SHAPE_FIELD_NUMBER: _ClassVar[int]
        VALUE_COUNT_FIELD_NUMBER: _ClassVar[int]
        VALUE_COUNTS_FIELD_NUMBER: _ClassVar[int]
        TYPE_FIELD_NUMBER: _ClassVar[int]
        DOMAIN_FIELD_NUMBER: _ClassVar[int]
        INT_DOMAIN_FIELD_NUMBER: _ClassVar[int]
        FLOAT_DOMAIN_FIELD_NUMBER: _ClassVar[int]
        STRING_DOMAIN_FIELD_NUMBER: _ClassVar[int]
        BOOL_DOMAIN_FIELD_NUMBER: _ClassVar[int]
        STRUCT_DOMAIN_FIELD_NUMBER: _ClassVar[int]
        NATURAL_LANGUAGE_DOMAIN_FIELD_NUMBER: _ClassVar[int]
        IMAGE_DOMAIN_FIELD_NUMBER: _ClassVar[int]
        AUDIO_DOMAIN_FIELD_NUMBER: _ClassVar[int]
        VIDEO_DOMAIN_FIELD_NUMBER: _ClassVar[int]
        CONTENT_CHUNK_DOMAIN_FIELD_NUMBER: _ClassVar[int]
        MID_DOMAIN_FIELD_NUMBER: _ClassVar[int]
        URL_DOMAIN_FIELD_NUMBER: _ClassVar[int]
        TIME_DOMAIN_FIELD_NUMBER: _ClassVar[int]
        TIME_OF_DAY_DOMAIN_FIELD_NUMBER: _ClassVar[int]
        DISTRIBUTION_CONSTRAINTS_FIELD_NUMBER: _ClassVar[int]
        ANNOTATION_FIELD_NUMBER: _ClassVar[int]
        SKEW_COMPARATOR_FIELD_NUMBER: _ClassVar[int]
        DRIFT_COMPARATOR_FIELD_NUMBER: _ClassVar[int]
        IN_ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
        NOT_IN_ENVIRONMENT_FIELD_NUMBER: _ClassVar[int]
        LIFECYCLE_STAGE_FIELD_NUMBER: _ClassVar[int]
        UNIQUE_CONSTRAINTS_FIELD_NUMBER: _ClassVar[int]
        VALIDATION_DERIVED_SOURCE_FIELD_NUMBER: _ClassVar[int]
        SEQUENCE_METADATA_FIELD_NUMBER: _ClassVar[int]
        name: str
        deprecated: bool
        presence: Tfmd.FeaturePresence
        group_presence: Tfmd.FeaturePresenceWithinGroup
        shape: Tfmd.FixedShape
        value_count: Tfmd.ValueCount
        value_counts: Tfmd.ValueCountList
        type: Tfmd.FeatureType
        domain: str
        int_domain: Tfmd.IntDomain
        float_domain: Tfmd.FloatDomain
        string_domain: Tfmd.StringDomain
        bool_domain: Tfmd.BoolDomain
        struct_domain: Tfmd.StructDomain
        natural_language_domain: Tfmd.NaturalLanguageDomain
        image_domain: Tfmd.ImageDomain
        audio_domain: Tfmd.AudioDomain
        video_domain: Tfmd.VideoDomain
        content_chunk_domain: Tfmd.ContentChunkDomain
        mid_domain: Tfmd.MIDDomain
        url_domain: Tfmd.URLDomain
        time_domain: Tfmd.TimeDomain
        time_of_day_domain: Tfmd.TimeOfDayDomain
        distribution_constraints: Tfmd.DistributionConstraints
        annotation: Tfmd.Annotation
        skew_comparator: Tfmd.FeatureComparator
        drift_comparator: Tfmd.FeatureComparator
        in_environment: _containers.RepeatedScalarFieldContainer[str]
        not_in_environment: _containers.RepeatedScalarFieldContainer[str]
        lifecycle_stage: Tfmd.LifecycleStage
        unique_constraints: Tfmd.UniqueConstraints
        validation_derived_source: Tfmd.DerivedFeatureSource
        sequence_metadata: Tfmd.SequenceMetadata
        def __init__(self, name: _Optional[str] = ..., deprecated: bool = ..., presence: _Optional[_Union[Tfmd.FeaturePresence, _Mapping]] = ..., group_presence: _Optional[_Union[Tfmd.FeaturePresenceWithinGroup, _Mapping]] = ..., shape: _Optional[_Union[Tfmd.FixedShape, _Mapping]] = ..., value_count: _Optional[_Union[Tfmd.ValueCount, _Mapping]] = ..., value_counts: _Optional[_Union[Tfmd.ValueCountList, _Mapping]] = ..., type: _Optional[_Union[Tfmd.FeatureType, str]] = ..., domain: _Optional[str] = ..., int_domain: _Optional[_Union[Tfmd.IntDomain, _Mapping]] = ..., float_domain: _Optional[_Union[Tfmd.FloatDomain, _Mapping]] = ..., string_domain: _Optional[_Union[Tfmd.StringDomain, _Mapping]] = ..., bool_domain: _Optional[_Union[Tfmd.BoolDomain, _Mapping]] = ..., struct_domain: _Optional[_Union[Tfmd.StructDomain, _Mapping]] = ..., natural_language_domain: _Optional[_Union[Tfmd.NaturalLanguageDomain, _Mapping]] = ..., image_domain: _Optional[_Union[Tfmd.ImageDomain, _Mapping]] = ..., audio_domain: _Optional[_Union[Tfmd.AudioDomain, _Mapping]] = ..., video_domain: _Optional[_Union[Tfmd.VideoDomain, _Mapping]] = ..., content_chunk_domain: _Optional[_Union[Tfmd.ContentChunkDomain, _Mapping]] = ..., mid_domain: _Optional[_Union[Tfmd.MIDDomain, _Mapping]] = ..., url_domain: _Optional[_Union[Tfmd.URLDomain, _Mapping]] = ..., time_domain: _Optional[_Union[Tfmd.TimeDomain, _Mapping]] = ..., time_of_day_domain: _Optional[_Union[Tfmd.TimeOfDayDomain, _Mapping]] = ..., distribution_constraints: _Optional[_Union[Tfmd.DistributionConstraints, _Mapping]] = ..., annotation: _Optional[_Union[Tfmd.Annotation, _Mapping]] = ..., skew_comparator: _Optional[_Union[Tfmd.FeatureComparator, _Mapping]] = ..., drift_comparator: _Optional[_Union[Tfmd.FeatureComparator, _Mapping]] = ..., in_environment: _Optional[_Iterable[str]] = ..., not_in_environment: _Optional[_Iterable[str]] = ..., lifecycle_stage: _Optional[_Union[Tfmd.LifecycleStage, str]] = ..., unique_constraints: _Optional[_Union[Tfmd.UniqueConstraints, _Mapping]] = ..., validation_derived_source: _Optional[_Union[Tfmd.DerivedFeatureSource, _Mapping]] = ..., sequence_metadata: _Optional[_Union[Tfmd.SequenceMetadata, _Mapping]] = ...) -> None: ...
    class FeaturePresence(_message.Message):
        __slots__ = ("min_fraction", "min_count")
        MIN_FRACTION_FIELD_NUMBER: _ClassVar[int]
        MIN_COUNT_FIELD_NUMBER: _ClassVar[int]
        min_fraction: float
        min_count: int
        def __init__(self, min_fraction: _Optional[float] = ..., min_count: _Optional[int] = ...) -> None: ...
    class FeaturePresenceWithinGroup(_message.Message):
        __slots__ = ("required",)
        REQUIRED_FIELD_NUMBER: _ClassVar[int]
        required: bool
        def __init__(self, required: bool = ...) -> None: ...
    class FixedShape(_message.Message):
        __slots__ = ("dim",)
        class Dim(_message.Message):
            __slots__ = ("size", "name")
            SIZE_FIELD_NUMBER: _ClassVar[int]
            NAME_FIELD_NUMBER: _ClassVar[int]
            size: int
            name: str
            def __init__(self, size: _Optional[int] = ..., name: _Optional[str] = ...) -> None: ...
        DIM_FIELD_NUMBER: _ClassVar[int]
        dim: _containers.RepeatedCompositeFieldContainer[Tfmd.FixedShape.Dim]
        def __init__(self, dim: _Optional[_Iterable[_Union[Tfmd.FixedShape.Dim, _Mapping]]] = ...) -> None: ...
    class ValueCount(_message.Message):
        __slots__ = ("min", "max")
        MIN_FIELD_NUMBER: _ClassVar[int]
        MAX_FIELD_NUMBER: _ClassVar[int]
        min: int
        max: int
        def __init__(self, min: _Optional[int] = ..., max: _Optional[int] = ...) -> None: ...
    class ValueCountList(_message.Message):
        __slots__ = ("value_count",)
        VALUE_COUNT_FIELD_NUMBER: _ClassVar[int]
        value_count: _containers.RepeatedCompositeFieldContainer[Tfmd.ValueCount]
        def __init__(self, value_count: _Optional[_Iterable[_Union[Tfmd.ValueCount, _Mapping]]] = ...) -> None: ...
    class IntDomain(_message.Message):
        __slots__ = ("name", "min", "max", "is_categorical")
        NAME_FIELD_NUMBER: _ClassVar[int]
        MIN_FIELD_NUMBER: _ClassVar[int]
        MAX_FIELD_NUMBER: _ClassVar[int]
        IS_CATEGORICAL_FIELD_NUMBER: _ClassVar[int]
        name: str
        min: int
        max: int
        is_categorical: bool
        def __init__(self, name: _Optional[str] = ..., min: _Optional[int] = ..., max: _Optional[int] = ..., is_categorical: bool = ...) -> None: ...
    class FloatDomain(_message.Message):
        __slots__ = ("name", "min", "max", "disallow_nan", "disallow_inf", "is_embedding", "is_categorical", "embedding_dim", "embedding_type")
        NAME_FIELD_NUMBER: _ClassVar[int]
        MIN_FIELD_NUMBER: _ClassVar[int]
        MAX_FIELD_NUMBER: _ClassVar[int]
        DISALLOW_NAN_FIELD_NUMBER: _ClassVar[int]
        DISALLOW_INF_FIELD_NUMBER: _ClassVar[int]
        IS_EMBEDDING_FIELD_NUMBER: _ClassVar[int]
        IS_CATEGORICAL_FIELD_NUMBER: _ClassVar[int]
        EMBEDDING_DIM_FIELD_NUMBER: _ClassVar[int]
        EMBEDDING_TYPE_FIELD_NUMBER: _ClassVar[int]
        name: str
        min: float
        max: float
        disallow_nan: bool
        disallow_inf: bool
        is_embedding: bool
        is_categorical: bool
        embedding_dim: int
        embedding_type: str
        def __init__(self, name: _Optional[str] = ..., min: _Optional[float] = ..., max: _Optional[float] = ..., disallow_nan: bool = ..., disallow_inf: bool = ..., is_embedding: bool = ..., is_categorical: bool = ..., embedding_dim: _Optional[int] = ..., embedding_type: _Optional[str] = ...) -> None: ...
    class StringDomain(_message.Message):
        __slots__ = ("name", "value", "is_categorical")
        class Categorical(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
            __slots__ = ()
            CATEGORICAL_UNSPECIFIED: _ClassVar[Tfmd.StringDomain.Categorical]
            CATEGORICAL_YES: _ClassVar[Tfmd.StringDomain.Categorical]
            CATEGORICAL_NO: _ClassVar[Tfmd.StringDomain.Categorical]
        CATEGORICAL_UNSPECIFIED: Tfmd.StringDomain.Categorical
        CATEGORICAL_YES: Tfmd.StringDomain.Categorical
        CATEGORICAL_NO: Tfmd.StringDomain.Categorical
        NAME_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        IS_CATEGORICAL_FIELD_NUMBER: _ClassVar[int]
        name: str
        value: _containers.RepeatedScalarFieldContainer[str]
        is_categorical: Tfmd.StringDomain.Categorical
        def __init__(self, name: _Optional[str] = ..., value: _Optional[_Iterable[str]] = ..., is_categorical: _Optional[_Union[Tfmd.StringDomain.Categorical, str]] = ...) -> None: ...
    class BoolDomain(_message.Message):
        __slots__ = ("name", "true_value", "false_value")
        NAME_FIELD_NUMBER: _ClassVar[int]
        TRUE_VALUE_FIELD_NUMBER: _ClassVar[int]
        FALSE_VALUE_FIELD_NUMBER: _ClassVar[int]
        name: str
        true_value: str
        false_value: str
        def __init__(self, name: _Optional[str] = ..., true_value: _Optional[str] = ..., false_value: _Optional[str] = ...) -> None: ...
    class StructDomain(_message.Message):
        __slots__ = ("feature", "sparse_feature")
        FEATURE_FIELD_NUMBER: _ClassVar[int]
        SPARSE_FEATURE_FIELD_NUMBER: _ClassVar[int]
        feature: _containers.RepeatedCompositeFieldContainer[Tfmd.Feature]
        sparse_feature: _containers.RepeatedCompositeFieldContainer[Tfmd.SparseFeature]
        def __init__(self, feature: _Optional[_Iterable[_Union[Tfmd.Feature, _Mapping]]] = ..., sparse_feature: _Optional[_Iterable[_Union[Tfmd.SparseFeature, _Mapping]]] = ...) -> None: ...
    class SparseFeature(_message.Message):
        __slots__ = ("name", "deprecated", "lifecycle_stage", "presence", "dense_shape", "index_feature", "is_sorted", "value_feature", "type")
        class IndexFeature(_message.Message):
            __slots__ = ("name",)
            NAME_FIELD_NUMBER: _ClassVar[int]
            name: str
            def __init__(self, name: _Optional[str] = ...) -> None: ...
        class ValueFeature(_message.Message):
            __slots__ = ("name",)
            NAME_FIELD_NUMBER: _ClassVar[int]
            name: str
            def __init__(self, name: _Optional[str] = ...) -> None: ...
        NAME_FIELD_NUMBER: _ClassVar[int]
        DEPRECATED_FIELD_NUMBER: _ClassVar[int]
        LIFECYCLE_STAGE_FIELD_NUMBER: _ClassVar[int]
        PRESENCE_FIELD_NUMBER: _ClassVar[int]
        DENSE_SHAPE_FIELD_NUMBER: _ClassVar[int]
        INDEX_FEATURE_FIELD_NUMBER: _ClassVar[int]
        IS_SORTED_FIELD_NUMBER: _ClassVar[int]
        VALUE_FEATURE_FIELD_NUMBER: _ClassVar[int]
        TYPE_FIELD_NUMBER: _ClassVar[int]
        name: str
        deprecated: bool
        lifecycle_stage: Tfmd.LifecycleStage
        presence: Tfmd.FeaturePresence
        dense_shape: Tfmd.FixedShape
        index_feature: _containers.RepeatedCompositeFieldContainer[Tfmd.SparseFeature.IndexFeature]
        is_sorted: bool
        value_feature: Tfmd.SparseFeature.ValueFeature
        type: Tfmd.FeatureType
        def __init__(self, name: _Optional[str] = ..., deprecated: bool = ..., lifecycle_stage: _Optional[_Union[Tfmd.LifecycleStage, str]] = ..., presence: _Optional[_Union[Tfmd.FeaturePresence, _Mapping]] = ..., dense_shape: _Optional[_Union[Tfmd.FixedShape, _Mapping]] = ..., index_feature: _Optional[_Iterable[_Union[Tfmd.SparseFeature.IndexFeature, _Mapping]]] = ..., is_sorted: bool = ..., value_feature: _Optional[_Union[Tfmd.SparseFeature.ValueFeature, _Mapping]] = ..., type: _Optional[_Union[Tfmd.FeatureType, str]] = ...) -> None: ...
    class NaturalLanguageDomain(_message.Message):
        __slots__ = ("vocabulary", "coverage", "token_constraints", "sequence_length_constraints")
        VOCABULARY_FIELD_NUMBER: _ClassVar[int]
        COVERAGE_FIELD_NUMBER: _ClassVar[int]
        TOKEN_CONSTRAINTS_FIELD_NUMBER: _ClassVar[int]
        SEQUENCE_LENGTH_CONSTRAINTS_FIELD_NUMBER: _ClassVar[int]
        vocabulary: str
        coverage: Tfmd.FeatureCoverageConstraints
        token_constraints: _containers.RepeatedCompositeFieldContainer[Tfmd.SequenceValueConstraints]
        sequence_length_constraints: Tfmd.SequenceLengthConstraints
        def __init__(self, vocabulary: _Optional[str] = ..., coverage: _Optional[_Union[Tfmd.FeatureCoverageConstraints, _Mapping]] = ..., token_constraints: _Optional[_Iterable[_Union[Tfmd.SequenceValueConstraints, _Mapping]]] = ..., sequence_length_constraints: _Optional[_Union[Tfmd.SequenceLengthConstraints, _Mapping]] = ...) -> None: ...
    class FeatureCoverageConstraints(_message.Message):
        __slots__ = ("min_coverage", "min_avg_token_length", "excluded_string_tokens", "excluded_int_tokens", "oov_string_tokens")
        MIN_COVERAGE_FIELD_NUMBER: _ClassVar[int]
        MIN_AVG_TOKEN_LENGTH_FIELD_NUMBER: _ClassVar[int]
        EXCLUDED_STRING_TOKENS_FIELD_NUMBER: _ClassVar[int]
        EXCLUDED_INT_TOKENS_FIELD_NUMBER: _ClassVar[int]
        OOV_STRING_TOKENS_FIELD_NUMBER: _ClassVar[int]
        min_coverage: float
        min_avg_token_length: float
        excluded_string_tokens: _containers.RepeatedScalarFieldContainer[str]
        excluded_int_tokens: _containers.RepeatedScalarFieldContainer[int]
        oov_string_tokens: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, min_coverage: _Optional[float] = ..., min_avg_token_length: _Optional[float] = ..., excluded_string_tokens: _Optional[_Iterable[str]] = ..., excluded_int_tokens: _Optional[_Iterable[int]] = ..., oov_string_tokens: _Optional[_Iterable[str]] = ...) -> None: ...
    class SequenceValueConstraints(_message.Message):
        __slots__ = ("int_value", "string_value", "min_per_sequence", "max_per_sequence", "min_fraction_of_sequences", "max_fraction_of_sequences")
        INT_VALUE_FIELD_NUMBER: _ClassVar[int]
        STRING_VALUE_FIELD_NUMBER: _ClassVar[int]
        MIN_PER_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
        MAX_PER_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
        MIN_FRACTION_OF_SEQUENCES_FIELD_NUMBER: _ClassVar[int]
        MAX_FRACTION_OF_SEQUENCES_FIELD_NUMBER: _ClassVar[int]
        int_value: int
        string_value: str
        min_per_sequence: int
        max_per_sequence: int
        min_fraction_of_sequences: float
        max_fraction_of_sequences: float
        def __init__(self, int_value: _Optional[int] = ..., string_value: _Optional[str] = ..., min_per_sequence: _Optional[int] = ..., max_per_sequence: _Optional[int] = ..., min_fraction_of_sequences: _Optional[float] = ..., max_fraction_of_sequences: _Optional[float] = ...) -> None: ...
    class SequenceLengthConstraints(_message.Message):
        __slots__ = ("excluded_int_value", "excluded_string_value", "min_sequence_length", "max_sequence_length")
        EXCLUDED_INT_VALUE_FIELD_NUMBER: _ClassVar[int]
        EXCLUDED_STRING_VALUE_FIELD_NUMBER: _ClassVar[int]
        MIN_SEQUENCE_LENGTH_FIELD_NUMBER: _ClassVar[int]
        MAX_SEQUENCE_LENGTH_FIELD_NUMBER: _ClassVar[int]
        excluded_int_value: _containers.RepeatedScalarFieldContainer[int]
        excluded_string_value: _containers.RepeatedScalarFieldContainer[str]
        min_sequence_length: int
        max_sequence_length: int
        def __init__(self, excluded_int_value: _Optional[_Iterable[int]] = ..., excluded_string_value: _Optional[_Iterable[str]] = ..., min_sequence_length: _Optional[int] = ..., max_sequence_length: _Optional[int] = ...) -> None: ...
    class ImageDomain(_message.Message):
        __slots__ = ("minimum_supported_image_fraction", "max_image_byte_size")
        MINIMUM_SUPPORTED_IMAGE_FRACTION_FIELD_NUMBER: _ClassVar[int]
        MAX_IMAGE_BYTE_SIZE_FIELD_NUMBER: _ClassVar[int]
        minimum_supported_image_fraction: float
        max_image_byte_size: int
        def __init__(self, minimum_supported_image_fraction: _Optional[float] = ..., max_image_byte_size: _Optional[int] = ...) -> None: ...
    class AudioDomain(_message.Message):
        __slots__ = ()
        def __init__(self) -> None: ...
    class VideoDomain(_message.Message):
        __slots__ = ()
        def __init__(self) -> None: ...
    class ContentChunkDomain(_message.Message):
        __slots__ = ()
        def __init__(self) -> None: ...
    class MIDDomain(_message.Message):
        __slots__ = ()
        def __init__(self) -> None: ...
    class URLDomain(_message.Message):
        __slots__ = ()
        def __init__(self) -> None: ...
    class TimeDomain(_message.Message):
        __slots__ = ("string_format", "integer_format")
        class IntegerTimeFormat(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
            __slots__ = ()
            FORMAT_UNKNOWN: _ClassVar[Tfmd.TimeDomain.IntegerTimeFormat]
            UNIX_DAYS: _ClassVar[Tfmd.TimeDomain.IntegerTimeFormat]
            UNIX_SECONDS: _ClassVar[Tfmd.TimeDomain.IntegerTimeFormat]
            UNIX_MILLISECONDS: _ClassVar[Tfmd.TimeDomain.IntegerTimeFormat]
            UNIX_MICROSECONDS: _ClassVar[Tfmd.TimeDomain.IntegerTimeFormat]
            UNIX_NANOSECONDS: _ClassVar[Tfmd.TimeDomain.IntegerTimeFormat]
        FORMAT_UNKNOWN: Tfmd.TimeDomain.IntegerTimeFormat
        UNIX_DAYS: Tfmd.TimeDomain.IntegerTimeFormat
        UNIX_SECONDS: Tfmd.TimeDomain.IntegerTimeFormat
        UNIX_MILLISECONDS: Tfmd.TimeDomain.IntegerTimeFormat
        UNIX_MICROSECONDS: Tfmd.TimeDomain.IntegerTimeFormat
        UNIX_NANOSECONDS: Tfmd.TimeDomain.IntegerTimeFormat
        STRING_FORMAT_FIELD_NUMBER: _ClassVar[int]
        INTEGER_FORMAT_FIELD_NUMBER: _ClassVar[int]
        string_format: str
        integer_format: Tfmd.TimeDomain.IntegerTimeFormat
        def __init__(self, string_format: _Optional[str] = ..., integer_format: _Optional[_Union[Tfmd.TimeDomain.IntegerTimeFormat, str]] = ...) -> None: ...
    class TimeOfDayDomain(_message.Message):
        __slots__ = ("string_format", "integer_format")
        class IntegerTimeOfDayFormat(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
            __slots__ = ()
            FORMAT_UNKNOWN: _ClassVar[Tfmd.TimeOfDayDomain.IntegerTimeOfDayFormat]
            PACKED_64_NANOS: _ClassVar[Tfmd.TimeOfDayDomain.IntegerTimeOfDayFormat]
        FORMAT_UNKNOWN: Tfmd.TimeOfDayDomain.IntegerTimeOfDayFormat
        PACKED_64_NANOS: Tfmd.TimeOfDayDomain.IntegerTimeOfDayFormat
        STRING_FORMAT_FIELD_NUMBER: _ClassVar[int]
        INTEGER_FORMAT_FIELD_NUMBER: _ClassVar[int]
        string_format: str
        integer_format: Tfmd.TimeOfDayDomain.IntegerTimeOfDayFormat
        def __init__(self, string_format: _Optional[str] = ..., integer_format: _Optional[_Union[Tfmd.TimeOfDayDomain.IntegerTimeOfDayFormat, str]] = ...) -> None: ...
    class DistributionConstraints(_message.Message):
        __slots__ = ("min_domain_mass",)
        MIN_DOMAIN_MASS_FIELD_NUMBER: _ClassVar[int]
        min_domain_mass: float
        def __init__(self, min_domain_mass: _Optional[float] = ...) -> None: ...
    class Annotation(_message.Message):
        __slots__ = ("tag", "comment", "extra_metadata")
        TAG_FIELD_NUMBER: _ClassVar[int]
        COMMENT_FIELD_NUMBER: _ClassVar[int]
        EXTRA_METADATA_FIELD_NUMBER: _ClassVar[int]
        tag: _containers.RepeatedScalarFieldContainer[str]
        comment: _containers.RepeatedScalarFieldContainer[str]
        extra_metadata: _containers.RepeatedCompositeFieldContainer[_any_pb2.Any]
        def __init__(self, tag: _Optional[_Iterable[str]] = ..., comment: _Optional[_Iterable[str]] = ..., extra_metadata: _Optional[_Iterable[_Union[_any_pb2.Any, _Mapping]]] = ...) -> None: ...
    class FeatureComparator(_message.Message):
        __slots__ = ("infinity_norm", "jensen_shannon_divergence", "normalized_abs_difference")
        INFINITY_NORM_FIELD_NUMBER: _ClassVar[int]
        JENSEN_SHANNON_DIVERGENCE_FIELD_NUMBER: _ClassVar[int]
        NORMALIZED_ABS_DIFFERENCE_FIELD_NUMBER: _ClassVar[int]
        infinity_norm: Tfmd.InfinityNorm
        jensen_shannon_divergence: Tfmd.JensenShannonDivergence
        normalized_abs_difference: Tfmd.NormalizedAbsoluteDifference
        def __init__(self, infinity_norm: _Optional[_Union[Tfmd.InfinityNorm, _Mapping]] = ..., jensen_shannon_divergence: _Optional[_Union[Tfmd.JensenShannonDivergence, _Mapping]] = ..., normalized_abs_difference: _Optional[_Union[Tfmd.NormalizedAbsoluteDifference, _Mapping]] = ...) -> None: ...
    class InfinityNorm(_message.Message):
        __slots__ = ("threshold",)
        THRESHOLD_FIELD_NUMBER: _ClassVar[int]
        threshold: float
        def __init__(self, threshold: _Optional[float] = ...) -> None: ...
    class JensenShannonDivergence(_message.Message):
        __slots__ = ("threshold", "source")
        THRESHOLD_FIELD_NUMBER: _ClassVar[int]
        SOURCE_FIELD_NUMBER: _ClassVar[int]
        threshold: float
        source: Tfmd.HistogramSelection
        def __init__(self, threshold: _Optional[float] = ..., source: _Optional[_Union[Tfmd.HistogramSelection, _Mapping]] = ...) -> None: ...
    class HistogramSelection(_message.Message):
        __slots__ = ("type",)
        class Type(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
            __slots__ = ()
            DEFAULT: _ClassVar[Tfmd.HistogramSelection.Type]
            QUANTILES: _ClassVar[Tfmd.HistogramSelection.Type]
            STANDARD: _ClassVar[Tfmd.HistogramSelection.Type]
        DEFAULT: Tfmd.HistogramSelection.Type
        QUANTILES: Tfmd.HistogramSelection.Type
        STANDARD: Tfmd.HistogramSelection.Type
        TYPE_FIELD_NUMBER: _ClassVar[int]
        type: Tfmd.HistogramSelection.Type
        def __init__(self, type: _Optional[_Union[Tfmd.HistogramSelection.Type, str]] = ...) -> None: ...
    class NormalizedAbsoluteDifference(_message.Message):
        __slots__ = ("threshold",)
        THRESHOLD_FIELD_NUMBER: _ClassVar[int]
        threshold: float
        def __init__(self, threshold: _Optional[float] = ...) -> None: ...
    class UniqueConstraints(_message.Message):
        __slots__ = ("min", "max")
        MIN_FIELD_NUMBER: _ClassVar[int]
        MAX_FIELD_NUMBER: _ClassVar[int]
        min: int
        max: int
        def __init__(self, min: _Optional[int] = ..., max: _Optional[int] = ...) -> None: ...
    class DerivedFeatureSource(_message.Message):
        __slots__ = ("deriver_name", "description", "source_path", "declaratively_configured", "config")
        DERIVER_NAME_FIELD_NUMBER: _ClassVar[int]
        DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
        SOURCE_PATH_FIELD_NUMBER: _ClassVar[int]
        DECLARATIVELY_CONFIGURED_FIELD_NUMBER: _ClassVar[int]
        CONFIG_FIELD_NUMBER: _ClassVar[int]
        deriver_name: str
        description: str
        source_path: _containers.RepeatedCompositeFieldContainer[Tfmd.Path]
        declaratively_configured: bool
        config: Tfmd.DerivedFeatureConfig
        def __init__(self, deriver_name: _Optional[str] = ..., description: _Optional[str] = ..., source_path: _Optional[_Iterable[_Union[Tfmd.Path, _Mapping]]] = ..., declaratively_configured: bool = ..., config: _Optional[_Union[Tfmd.DerivedFeatureConfig, _Mapping]] = ...) -> None: ...
    class Path(_message.Message):
        __slots__ = ("step",)
        STEP_FIELD_NUMBER: _ClassVar[int]
        step: _containers.RepeatedScalarFieldContainer[str]
        def __init__(self, step: _Optional[_Iterable[str]] = ...) -> None: ...
    class DerivedFeatureConfig(_message.Message):
        __slots__ = ("allowlist", "argmax_top_k", "reduce_op", "slice_sql", "image_quality")
        ALLOWLIST_FIELD_NUMBER: _ClassVar[int]
        ARGMAX_TOP_K_FIELD_NUMBER: _ClassVar[int]
        REDUCE_OP_FIELD_NUMBER: _ClassVar[int]
        SLICE_SQL_FIELD_NUMBER: _ClassVar[int]
        IMAGE_QUALITY_FIELD_NUMBER: _ClassVar[int]
        allowlist: Tfmd.AllowlistDeriver
        argmax_top_k: Tfmd.ArgmaxTopK
        reduce_op: Tfmd.ReduceOp
        slice_sql: Tfmd.SliceSql
        image_quality: Tfmd.ImageQualityDeriver
        def __init__(self, allowlist: _Optional[_Union[Tfmd.AllowlistDeriver, _Mapping]] = ..., argmax_top_k: _Optional[_Union[Tfmd.ArgmaxTopK, _Mapping]] = ..., reduce_op: _Optional[_Union[Tfmd.ReduceOp, _Mapping]] = ..., slice_sql: _Optional[_Union[Tfmd.SliceSql, _Mapping]] = ..., image_quality: _Optional[_Union[Tfmd.ImageQualityDeriver, _Mapping]] = ...) -> None: ...
    class AllowlistDeriver(_message.Message):
        __slots__ = ("allowed_bytes_value", "placeholder_value")
        ALLOWED_BYTES_VALUE_FIELD_NUMBER: _ClassVar[int]
        PLACEHOLDER_VALUE_FIELD_NUMBER: _ClassVar[int]
        allowed_bytes_value: _containers.RepeatedScalarFieldContainer[bytes]
        placeholder_value: bytes
        def __init__(self, allowed_bytes_value: _Optional[_Iterable[bytes]] = ..., placeholder_value: _Optional[bytes] = ...) -> None: ...
    class ArgmaxTopK(_message.Message):
        __slots__ = ("k",)
        K_FIELD_NUMBER: _ClassVar[int]
        k: int
        def __init__(self, k: _Optional[int] = ...) -> None: ...
    class ReduceOp(_message.Message):
        __slots__ = ("op_name",)
        OP_NAME_FIELD_NUMBER: _ClassVar[int]
        op_name: str
        def __init__(self, op_name: _Optional[str] = ...) -> None: ...
    class SliceSql(_message.Message):
        __slots__ = ("expression", "feature_value_type", "drop_struct_name", "int64_default_feature_value", "float_default_feature_value", "string_default_feature_value")
        EXPRESSION_FIELD_NUMBER: _ClassVar[int]
        FEATURE_VALUE_TYPE_FIELD_NUMBER: _ClassVar[int]
        DROP_STRUCT_NAME_FIELD_NUMBER: _ClassVar[int]
        INT64_DEFAULT_FEATURE_VALUE_FIELD_NUMBER: _ClassVar[int]
        FLOAT_DEFAULT_FEATURE_VALUE_FIELD_NUMBER: _ClassVar[int]
        STRING_DEFAULT_FEATURE_VALUE_FIELD_NUMBER: _ClassVar[int]
        expression: str
        feature_value_type: Tfmd.SliceValueTypes
        drop_struct_name: bool
        int64_default_feature_value: int
        float_default_feature_value: float
        string_default_feature_value: str
        def __init__(self, expression: _Optional[str] = ..., feature_value_type: _Optional[_Union[Tfmd.SliceValueTypes, str]] = ..., drop_struct_name: bool = ..., int64_default_feature_value: _Optional[int] = ..., float_default_feature_value: _Optional[float] = ..., string_default_feature_value: _Optional[str] = ...) -> None: ...
    class ImageQualityDeriver(_message.Message):
        __slots__ = ("model_name",)
        MODEL_NAME_FIELD_NUMBER: _ClassVar[int]
        model_name: str
        def __init__(self, model_name: _Optional[str] = ...) -> None: ...
    class SequenceMetadata(_message.Message):
        __slots__ = ("sequential_status", "joint_group", "sequence_truncation_limit")
        class SequentialStatus(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
            __slots__ = ()
            SEQUENTIAL_UNSPECIFIED: _ClassVar[Tfmd.SequenceMetadata.SequentialStatus]
            SEQUENTIAL_YES: _ClassVar[Tfmd.SequenceMetadata.SequentialStatus]
            SEQUENTIAL_NO: _ClassVar[Tfmd.SequenceMetadata.SequentialStatus]
        SEQUENTIAL_UNSPECIFIED: Tfmd.SequenceMetadata.SequentialStatus
        SEQUENTIAL_YES: Tfmd.SequenceMetadata.SequentialStatus
        SEQUENTIAL_NO: Tfmd.SequenceMetadata.SequentialStatus
        SEQUENTIAL_STATUS_FIELD_NUMBER: _ClassVar[int]
        JOINT_GROUP_FIELD_NUMBER: _ClassVar[int]
        SEQUENCE_TRUNCATION_LIMIT_FIELD_NUMBER: _ClassVar[int]
        sequential_status: Tfmd.SequenceMetadata.SequentialStatus
        joint_group: str
        sequence_truncation_limit: int
        def __init__(self, sequential_status: _Optional[_Union[Tfmd.SequenceMetadata.SequentialStatus, str]] = ..., joint_group: _Optional[str] = ..., sequence_truncation_limit: _Optional[int] = ...) -> None: ...
    class WeightedFeature(_message.Message):
        __slots__ = ("name", "feature", "weight_feature", "lifecycle_stage")
        NAME_FIELD_NUMBER: _ClassVar[int]
        FEATURE_FIELD_NUMBER: _ClassVar[int]
        WEIGHT_FEATURE_FIELD_NUMBER: _ClassVar[int]
        LIFECYCLE_STAGE_FIELD_NUMBER: _ClassVar[int]
        name: str
        feature: Tfmd.Path
        weight_feature: Tfmd.Path
        lifecycle_stage: Tfmd.LifecycleStage
        def __init__(self, name: _Optional[str] = ..., feature: _Optional[_Union[Tfmd.Path, _Mapping]] = ..., weight_feature: _Optional[_Union[Tfmd.Path, _Mapping]] = ..., lifecycle_stage: _Optional[_Union[Tfmd.LifecycleStage, str]] = ...) -> None: ...
    class DatasetConstraints(_message.Message):
        __slots__ = ("num_examples_drift_comparator", "num_examples_version_comparator", "min_examples_count", "max_examples_count")
        NUM_EXAMPLES_DRIFT_COMPARATOR_FIELD_NUMBER: _ClassVar[int]
        NUM_EXAMPLES_VERSION_COMPARATOR_FIELD_NUMBER: _ClassVar[int]
        MIN_EXAMPLES_COUNT_FIELD_NUMBER: _ClassVar[int]
        MAX_EXAMPLES_COUNT_FIELD_NUMBER: _ClassVar[int]
        num_examples_drift_comparator: Tfmd.NumericValueComparator
        num_examples_version_comparator: Tfmd.NumericValueComparator
        min_examples_count: int
        max_examples_count: int
        def __init__(self, num_examples_drift_comparator: _Optional[_Union[Tfmd.NumericValueComparator, _Mapping]] = ..., num_examples_version_comparator: _Optional[_Union[Tfmd.NumericValueComparator, _Mapping]] = ..., min_examples_count: _Optional[int] = ..., max_examples_count: _Optional[int] = ...) -> None: ...
    class NumericValueComparator(_message.Message):
        __slots__ = ("min_fraction_threshold", "max_fraction_threshold")
        MIN_FRACTION_THRESHOLD_FIELD_NUMBER: _ClassVar[int]
        MAX_FRACTION_THRESHOLD_FIELD_NUMBER: _ClassVar[int]
        min_fraction_threshold: float
        max_fraction_threshold: float
        def __init__(self, min_fraction_threshold: _Optional[float] = ..., max_fraction_threshold: _Optional[float] = ...) -> None: ...
    class TensorRepresentationGroup(_message.Message):
        __slots__ = ("tensor_representation",)
        class TensorRepresentationEntry(_message.Message):
            __slots__ = ("key", "value")
            KEY_FIELD_NUMBER: _ClassVar[int]
            VALUE_FIELD_NUMBER: _ClassVar[int]
            key: str
            value: Tfmd.TensorRepresentation
            def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Tfmd.TensorRepresentation, _Mapping]] = ...) -> None: ...
        TENSOR_REPRESENTATION_FIELD_NUMBER: _ClassVar[int]
        tensor_representation: _containers.MessageMap[str, Tfmd.TensorRepresentation]
        def __init__(self, tensor_representation: _Optional[_Mapping[str, Tfmd.TensorRepresentation]] = ...) -> None: ...
    class TensorRepresentation(_message.Message):
        __slots__ = ("dense_tensor", "varlen_sparse_tensor", "sparse_tensor", "ragged_tensor")
        class RowPartitionDType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
            __slots__ = ()
            UNSPECIFIED: _ClassVar[Tfmd.TensorRepresentation.RowPartitionDType]
            INT64: _ClassVar[Tfmd.TensorRepresentation.RowPartitionDType]
            INT32: _ClassVar[Tfmd.TensorRepresentation.RowPartitionDType]
        UNSPECIFIED: Tfmd.TensorRepresentation.RowPartitionDType
        INT64: Tfmd.TensorRepresentation.RowPartitionDType
        INT32: Tfmd.TensorRepresentation.RowPartitionDType
        class DefaultValue(_message.Message):
            __slots__ = ("float_value", "int_value", "bytes_value", "uint_value")
            FLOAT_VALUE_FIELD_NUMBER: _ClassVar[int]
            INT_VALUE_FIELD_NUMBER: _ClassVar[int]
            BYTES_VALUE_FIELD_NUMBER: _ClassVar[int]
            UINT_VALUE_FIELD_NUMBER: _ClassVar[int]
            float_value: float
            int_value: int
            bytes_value: bytes
            uint_value: int
            def __init__(self, float_value: _Optional[float] = ..., int_value: _Optional[int] = ..., bytes_value: _Optional[bytes] = ..., uint_value: _Optional[int] = ...) -> None: ...
        class DenseTensor(_message.Message):
            __slots__ = ("column_name", "shape", "default_value")
            COLUMN_NAME_FIELD_NUMBER: _ClassVar[int]
            SHAPE_FIELD_NUMBER: _ClassVar[int]
            DEFAULT_VALUE_FIELD_NUMBER: _ClassVar[int]
            column_name: str
            shape: Tfmd.FixedShape
            default_value: Tfmd.TensorRepresentation.DefaultValue
            def __init__(self, column_name: _Optional[str] = ..., shape: _Optional[_Union[Tfmd.FixedShape, _Mapping]] = ..., default_value: _Optional[_Union[Tfmd.TensorRepresentation.DefaultValue, _Mapping]] = ...) -> None: ...
        class VarLenSparseTensor(_message.Message):
            __slots__ = ("column_name",)
            COLUMN_NAME_FIELD_NUMBER: _ClassVar[int]
            column_name: str
            def __init__(self, column_name: _Optional[str] = ...) -> None: ...
        class SparseTensor(_message.Message):
            __slots__ = ("dense_shape", "index_column_names", "value_column_name", "already_sorted")
            DENSE_SHAPE_FIELD_NUMBER: _ClassVar[int]
            INDEX_COLUMN_NAMES_FIELD_NUMBER: _ClassVar[int]
            VALUE_COLUMN_NAME_FIELD_NUMBER: _ClassVar[int]
            ALREADY_SORTED_FIELD_NUMBER: _ClassVar[int]
            dense_shape: Tfmd.FixedShape
            index_column_names: _containers.RepeatedScalarFieldContainer[str]
            value_column_name: str
            already_sorted: bool
            def __init__(self, dense_shape: _Optional[_Union[Tfmd.FixedShape, _Mapping]] = ..., index_column_names: _Optional[_Iterable[str]] = ..., value_column_name: _Optional[str] = ..., already_sorted: bool = ...) -> None: ...
        class RaggedTensor(_message.Message):
            __slots__ = ("feature_path", "partition", "row_partition_dtype")
            class Partition(_message.Message):
                __slots__ = ("uniform_row_length", "row_length")
                UNIFORM_ROW_LENGTH_FIELD_NUMBER: _ClassVar[int]
                ROW_LENGTH_FIELD_NUMBER: _ClassVar[int]
                uniform_row_length: int
                row_length: str
                def __init__(self, uniform_row_length: _Optional[int] = ..., row_length: _Optional[str] = ...) -> None: ...
            FEATURE_PATH_FIELD_NUMBER: _ClassVar[int]
            PARTITION_FIELD_NUMBER: _ClassVar[int]
            ROW_PARTITION_DTYPE_FIELD_NUMBER: _ClassVar[int]
            feature_path: Tfmd.Path
            partition: _containers.RepeatedCompositeFieldContainer[Tfmd.TensorRepresentation.RaggedTensor.Partition]
            row_partition_dtype: Tfmd.TensorRepresentation.RowPartitionDType
            def __init__(self, feature_path: _Optional[_Union[Tfmd.Path, _Mapping]] = ..., partition: _Optional[_Iterable[_Union[Tfmd.TensorRepresentation.RaggedTensor.Partition, _Mapping]]] = ..., row_partition_dtype: _Optional[_Union[Tfmd.TensorRepresentation.RowPartitionDType, str]] = ...) -> None: ...
        DENSE_TENSOR_FIELD_NUMBER: _ClassVar[int]
        VARLEN_SPARSE_TENSOR_FIELD_NUMBER: _ClassVar[int]
        SPARSE_TENSOR_FIELD_NUMBER: _ClassVar[int]
        RAGGED_TENSOR_FIELD_NUMBER: _ClassVar[int]
        dense_tensor: Tfmd.TensorRepresentation.DenseTensor
        varlen_sparse_tensor: Tfmd.TensorRepresentation.VarLenSparseTensor
        sparse_tensor: Tfmd.TensorRepresentation.SparseTensor
        ragged_tensor: Tfmd.TensorRepresentation.RaggedTensor
        def __init__(self, dense_tensor: _Optional[_Union[Tfmd.TensorRepresentation.DenseTensor, _Mapping]] = ..., varlen_sparse_tensor: _Optional[_Union[Tfmd.TensorRepresentation.VarLenSparseTensor, _Mapping]] = ..., sparse_tensor: _Optional[_Union[Tfmd.TensorRepresentation.SparseTensor, _Mapping]] = ..., ragged_tensor: _Optional[_Union[Tfmd.TensorRepresentation.RaggedTensor, _Mapping]] = ...) -> None: ...
    def __init__(self) -> None: ...
