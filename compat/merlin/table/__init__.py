"""Tables of NumPy, CuPy, PyTorch or TensorFlow arrays. Importing this loads no framework."""

from merlin._bridge.absent import explain_absent
from merlin.table.cupy_column import CupyColumn
from merlin.table.numpy_column import NumpyColumn
from merlin.table.tensor_column import Device, TensorColumn
from merlin.table.tensor_table import TensorTable, df_from_tensor_table, tensor_table_from_df
from merlin.table.tensorflow_column import TensorflowColumn
from merlin.table.torch_column import TorchColumn

explain_absent(__name__)

__all__ = [
    "CupyColumn",
    "Device",
    "NumpyColumn",
    "TensorColumn",
    "TensorTable",
    "TensorflowColumn",
    "TorchColumn",
    "df_from_tensor_table",
    "tensor_table_from_df",
]
