"""Features from other rows by key and time: lags, rolling windows and as-of joins."""

from merlin_dag.ops.windows.as_of import JoinAsOf
from merlin_dag.ops.windows.difference_lag import DifferenceLag
from merlin_dag.ops.windows.rolling import Lag, Rolling

__all__ = ["DifferenceLag", "JoinAsOf", "Lag", "Rolling"]
