"""An operator that is fitted."""

from collections import Counter

import pyarrow as pa
import pyarrow.compute as pc

from merlin_dag import StatOperator
from merlin_dag.export import OnnxColumn, lookup, take
from merlin_schema import Tags


class Popularity(StatOperator):
    """Replaces each id with how often the fit saw it, or with 0 if less than `min_count` times."""

    data_form = "arrow"
    columnwise = True
    output_dtype = "int64"
    output_tags = Tags.CONTINUOUS

    def __init__(self, min_count=1):
        self.min_count = min_count

    def partial_fit(self, col_selector, table):
        """Count the ids of one batch."""
        return {name: Counter(table[name].drop_null().to_pylist()) for name in col_selector.names}

    def merge_partials(self, partials):
        """Add up the batches' counts."""
        return {name: sum((part[name] for part in partials), Counter()) for name in partials[0]}

    def fit_finalize(self, stats):
        """Keep the ids that are common enough."""
        self.counts = {}
        for name, counts in stats.items():
            ids = sorted(value for value, count in counts.items() if count >= self.min_count)
            self.counts[name] = pa.table(
                {"id": ids, "count": pa.array([counts[value] for value in ids], pa.int64())}
            )

    def transform(self, col_selector, table):
        """Look up each id."""
        output = {}
        for name in col_selector.names:
            known = self.counts[name]
            places = pc.index_in(table[name], known["id"].cast(table[name].type))
            output[name] = known["count"].take(places).fill_null(0)
        return output

    def to_onnx(self, col_selector, columns, onnx):
        """Do the same in an exported model."""
        output = {}
        for name in col_selector.names:
            known = self.counts[name]
            counts = take(known["count"], lookup([columns[name]], known.select(["id"])))
            output[name] = OnnxColumn(counts.dtype, counts.valid.where(counts.values, 0))
        return output

    def state_dict(self):
        """Give the counts to be saved."""
        return self.counts

    def load_state_dict(self, state):
        """Take them back."""
        self.counts = state
