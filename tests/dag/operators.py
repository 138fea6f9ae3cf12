"""Operators as users would write them."""

from merlin_dag import Operator, StatOperator


class Double(Operator):
    columnwise = True

    def transform(self, col_selector, frame):
        for name in col_selector.names:
            frame[name] *= 2
        return frame


class Prefix(Operator):
    keeps_values = columnwise = True

    def __init__(self, prefix):
        self.prefix = prefix

    def column_mapping(self, col_selector):
        return {self.prefix + name: [name] for name in col_selector.names}

    def transform(self, col_selector, frame):
        return frame.add_prefix(self.prefix)


class Above(Operator):
    keeps_rows, keeps_values = False, True

    def __init__(self, column, limit):
        self.column, self.limit = column, limit

    def transform(self, col_selector, frame):
        return frame[frame[self.column] > self.limit]


class Center(StatOperator):
    output_dtype, columnwise = "float64", True

    def partial_fit(self, col_selector, frame):
        return {name: (int(frame[name].sum()), len(frame)) for name in col_selector.names}

    def merge_partials(self, partials):
        return {
            n: tuple(map(sum, zip(*(p[n] for p in partials), strict=True))) for n in partials[0]
        }

    def fit_finalize(self, stats):
        self.means = {name: total / count for name, (total, count) in stats.items()}

    def transform(self, col_selector, frame):
        return {name: frame[name] - self.means[name] for name in col_selector.names}

    def state_dict(self):
        return {"means": self.means}

    def load_state_dict(self, state):
        self.means = state["means"]


class Holder(Operator):
    def __init__(self, value):
        self.value = value


def negated(column):
    return -column
