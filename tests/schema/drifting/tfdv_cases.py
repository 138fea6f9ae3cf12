"""Pairs of columns, and the divergences that TFDV 1.16.1 gave: STANDARD, then QUANTILES."""

import numpy as np


def spread(count):
    """Shares from 0 to 1 in no order, and the same with every version of NumPy."""
    return np.arange(1, count + 1) * (5**0.5 - 1) / 2 % 1


def bell(count):
    return np.log(spread(count) / (1 - spread(count)))


def with_tenth(value, values):
    return np.append(values, [value] * (len(values) // 9))


MEASURED_BY_TFDV = {
    "shifted": (lambda: (bell(20_000), bell(15_000) + 1), 0.0777, 0.1106),
    "wider": (lambda: (bell(20_000), bell(20_000) * 2), 0.1443, 0.1745),
    "one long tail": (lambda: (1 / spread(20_000), 1 / spread(9000)), 0.4103, 0.0413),
    "counts": (
        lambda: (abs(bell(9000)).astype(int), abs(bell(9000) * 1.5).astype(int)),
        0.0547,
        0.0806,
    ),
    "on the edges": (lambda: (np.arange(9000) % 11, np.arange(9000) ** 2 % 11), 0.2798, 0.3470),
    "mostly zero": (lambda: (bell(9000).clip(0), (bell(9000) - 1).clip(0)), 0.0575, 0.0727),
    "nan": (lambda: (bell(9000), with_tenth(np.nan, bell(5000))), 0.0323, 0.0069),
    "infinite": (
        lambda: (with_tenth(np.inf, bell(5000)), with_tenth(np.inf, bell(8000))),
        0.1291,
        0.1067,
    ),
    "minus infinite": (lambda: (bell(5000), with_tenth(-np.inf, bell(8000))), 0.0825, 0.0749),
}
