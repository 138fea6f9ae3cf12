"""The choices of one write."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from merlin_io.tables.sizes import as_positive

Mode = Literal["error", "overwrite", "overwrite_partitions", "append"]


@dataclass(frozen=True)
class WriteOptions:
    """The arguments of `Dataset.to_parquet`, which describes them."""

    mode: Mode = "error"
    output_files: int | None = None
    row_group_size: int | None = None
    dtypes: Mapping[str, Any] = field(default_factory=dict)
    partition_on: Sequence[str] = ()
    compression: str = "snappy"
    check: bool = False
    write_pbtxt: bool = False

    def __post_init__(self) -> None:
        if self.mode not in get_args(Mode):
            modes = ", ".join(map(repr, get_args(Mode)))
            raise ValueError(f"mode must be one of {modes}, not {self.mode!r}")
        for name in ("output_files", "row_group_size"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, as_positive(getattr(self, name), name))
        if not isinstance(self.dtypes, Mapping):
            raise TypeError(f"dtypes maps column names to types; it cannot be {self.dtypes!r}")
        if self.partition_on and self.output_files:
            raise ValueError("with partition_on the values decide the files; drop output_files")
        if self.mode == "overwrite_partitions" and not self.partition_on:
            raise ValueError("mode='overwrite_partitions' needs partition_on")

    @property
    def keeps_data(self) -> bool:
        """Whether rows that the folder holds may stay."""
        return self.mode in ("append", "overwrite_partitions")
