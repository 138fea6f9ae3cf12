"""Seeded rows that meet a schema.

Each column has a domain: the values that it allows, numbered from 0. Planning first settles how
many nulls, lists and values the whole table has; a hash of a value's position picks its number.
"""

import pyarrow as pa

from merlin_schema.model.schema import Schema
from merlin_schema.sampling.sampler import Sampler


def sample(schema: Schema, rows: int, seed: int = 0, *, environment: str | None = None) -> pa.Table:
    """Return a table that meets a schema, even under `strict_dtypes`.

    What the schema leaves open is filled so that a model can take it: without NaN or infinity,
    and with nulls only where a share of them is stated or a column's values run out.

    Args:
        schema: The contract. Deprecated columns are left out.
        rows: How many rows to make.
        seed: The same seed gives the same table on every platform.
        environment: Make only the columns of this environment, such as serving.

    Raises:
        ValueError: So many rows cannot meet the schema. The message names the conflict,
            or the rule, foreign key or `unevaluated` constraint that no draw is known to meet.
    """
    sampler = Sampler(schema, rows, seed, environment)
    sampler.require_rules_met()
    return sampler.table(0, sampler.rows)
