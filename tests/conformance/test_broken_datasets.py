"""Each deliberately broken dataset, reader or filesystem fails the case about its fault."""

import uuid

import fsspec
import pyarrow as pa
import pytest
from fsspec.implementations.local import LocalFileSystem

from merlin_conformance import FilesystemSuite, ReaderSuite
from merlin_conformance.backends import BACKENDS
from merlin_conformance.dataset import test_batches as batches
from merlin_conformance.dataset import test_reading as reading
from merlin_conformance.dataset import test_reshaping as reshaping
from merlin_conformance.dataset import test_writing as writing
from merlin_io import Dataset
from merlin_schema import Schema

pytestmark = pytest.mark.mutants
MUTANTS = []


def breaks(method, case):
    """Register what takes a method's place, with the case that is about the fault."""

    def register(broken):
        MUTANTS.append(pytest.param(method, broken, case, id=broken.__name__))

    return register


def without_tags(data):
    return Dataset(
        data,
        schema=Schema(
            [column.with_facts(tags=()) for column in data.schema], **data.schema.stated_facts()
        ),
    )


@breaks("repartition", lambda on, _: reshaping.test_the_schema_is_kept("repartition", on))
def loses_tags_on_repartition(real, data, count):
    return real(without_tags(data), count)


@breaks("shuffle", lambda on, _: reshaping.test_each_row_is_kept_exactly_once("shuffle", on))
def drops_the_last_row(real, data, *arguments, **options):
    return real(data.take(max(data.num_rows - 1, 0)), *arguments, **options)


@breaks("split", lambda on, _: reshaping.test_a_split_follows_the_hash_of_the_row_number(4, on))
def splits_by_another_hash(real, data, fractions, seed):
    return real(data, fractions, seed + 1)


@breaks("split", lambda on, _: reshaping.test_a_split_by_a_column_compares_exactly(on))
def compares_as_floats(real, data, by, at=None, values=None):
    return real(data, by=by, at=at and float(at), values=values)


@breaks(
    "merge", lambda on, _: reshaping.test_a_merge_keeps_tags_and_large_integers("left", [1, 2], on)
)
def loses_the_right_sides_tags(real, data, right, *arguments):
    return real(data, without_tags(right), *arguments)


@breaks(
    "to_parquet", lambda on, to: writing.test_schema_and_rows_come_back("by-partition", 24, on, to)
)
def writes_no_tags(real, data, path):
    return real(without_tags(data), path)


@breaks("compute", lambda on, _: reading.test_a_result_has_the_type_of_its_input(on))
def gives_another_kind_of_table(real, data):
    return data.to_arrow().to_pydict()


@breaks("batches", lambda on, _: batches.test_ranks_get_equal_counts_and_each_row_once(True, on))
def seeds_each_rank_apart(real, data, size, **options):
    return real(data, size, **options | {"seed": options["global_rank"]})


@pytest.mark.parametrize("backend", ["arrow", "pandas", "dask"])
@pytest.mark.parametrize(("method", "broken", "case"), MUTANTS)
def test_a_broken_dataset_is_caught(method, broken, case, backend, monkeypatch, tmp_path):
    case(BACKENDS[backend], tmp_path / "unbroken")
    real = getattr(Dataset, method)
    monkeypatch.setattr(Dataset, method, lambda *given, **named: broken(real, *given, **named))
    with pytest.raises(AssertionError):
        case(BACKENDS[backend], tmp_path / "broken")


def through_pandas(table):
    return table.to_pandas()


def through_floats(table):
    return table.to_pandas().convert_dtypes()


def nan_as_null(table):
    return table.set_column(1, "v", pa.array(table["v"].to_numpy(), from_pandas=True))


def empty_text_as_null(table):
    return table.set_column(1, "v", pa.array([text or None for text in table["v"].to_pylist()]))


@pytest.mark.parametrize(
    ("reader", "case", "arguments", "message"),
    [
        (through_pandas, "large_integers_need_no_schema", [], "has type double"),
        (through_floats, "large_integers_need_no_schema", [], "is 9007199254740992"),
        (nan_as_null, "values", ["float64"], "is None .* should be nan"),
        (empty_text_as_null, "values", ["string"], "is None .* should be ''"),
        (lambda table: table[:4096], "many_rows_keep_their_order", [], "is 4096"),
        (lambda table: pa.table(table.to_pydict()), "no_rows", [], "has type null"),
    ],
)
def test_a_broken_reader_is_caught(reader, case, arguments, message):
    test = getattr(ReaderSuite(), f"test_{case}")
    test(lambda table: table, *arguments)
    with pytest.raises(AssertionError, match=message):
        test(reader, *arguments)


class Disk(LocalFileSystem):
    """The local disk under a protocol of its own."""

    @classmethod
    def _strip_protocol(cls, path):
        return LocalFileSystem._strip_protocol(str(path).removeprefix(f"{cls.protocol}://"))


class NeverListsAgain(Disk):
    listings = {}  # noqa: RUF012

    def ls(self, path, detail=False, **options):
        return self.listings.setdefault((path, detail), super().ls(path, detail, **options))


class NeverReadsAgain(Disk):
    contents = {}  # noqa: RUF012

    def cat_file(self, path, **options):
        return self.contents.setdefault(path, super().cat_file(path, **options))


@pytest.mark.parametrize(
    ("broken", "case", "arguments"),
    [
        (NeverListsAgain, "no_listing_is_stale", []),
        (NeverReadsAgain, "a_schema_comes_back", ["json"]),
    ],
)
def test_a_broken_filesystem_is_caught(broken, case, arguments, tmp_path):
    def run(kind):
        protocol = f"disk{uuid.uuid4().hex}"
        fsspec.register_implementation(protocol, type(protocol, (kind,), {"protocol": protocol}))
        folder = f"{protocol}://{tmp_path.as_posix()}/{protocol}"
        getattr(FilesystemSuite(), f"test_{case}")((folder, {}), *arguments)

    run(Disk)
    with pytest.raises(AssertionError, match="but should be"):
        run(broken)
