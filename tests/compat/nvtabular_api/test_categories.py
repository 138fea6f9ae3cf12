from pathlib import Path

import pandas as pd
import pytest

import nvtabular as nvt
from nvtabular import ops

PETS = pd.DataFrame({"pet": ["cat", "cat", "dog", None], "age": [1, 1, 2, 2]})


def fitted(columns=("pet",), **options):
    op = ops.Categorify(**options)
    return op, nvt.Workflow(list(columns) >> op).fit(nvt.Dataset(PETS))


@pytest.mark.parametrize("buckets", [1, 3])
def test_a_fit_writes_the_vocabulary_with_its_counts(buckets):
    op, workflow = fitted(freq_threshold=2, num_buckets=buckets)
    path = workflow.output_schema["pet"].properties["cat_path"]
    assert path == op.categories["pet"] == "./categories/unique.pet.parquet"
    assert pd.read_parquet(path).to_dict("index") == {2 + buckets: {"pet": "cat", "pet_size": 2}}
    assert pd.read_parquet("categories/meta.pet.parquet").to_dict("list") == {
        "kind": ["pad", "null", "oov", "unique"],
        "offset": [0, 1, 2, 2 + buckets],
        "num_indices": [1, 1, buckets, 1],
        "num_observed": [0, 1, 1, 2],
    }


def test_combinations_and_given_values_have_files():
    op, _ = fitted([["pet", "age"]], encode_type="combo")
    assert pd.read_parquet(op.categories["pet_age"]).loc[3].tolist() == ["cat", 1, 2]
    op, _ = fitted(vocabs={"pet": pd.Series(["dog"])})
    assert pd.read_parquet(op.categories["pet"]).to_dict("index") == {3: {"pet": "dog"}}


@pytest.mark.parametrize("single_table", [False, True])
def test_the_files_can_be_imported(single_table):
    _, workflow = fitted(PETS, single_table=single_table)
    imported = PETS.columns >> ops.Categorify.from_nvtabular(".", single_table=single_table)
    assert nvt.Workflow(imported).transform(PETS[:3]).equals(workflow.transform(PETS[:3]))


def test_nvtabulars_own_files_are_replaced_only_if_asked():
    Path("categories").mkdir()
    pd.DataFrame({"pet": ["eel"]}, index=[3]).to_parquet(old := "categories/unique.pet.parquet")
    with pytest.warns(UserWarning, match="another program wrote.*out_path"):
        op, workflow = fitted()
    assert (op.categories, pd.read_parquet(old)["pet"].tolist()) == ({}, ["eel"])
    assert workflow.transform(PETS)["pet"].tolist() == [3, 3, 4, 1]
    fitted(out_path=".")
    fitted()  # These files are ours.
    assert pd.read_parquet(old)["pet"].tolist() == ["cat", "dog"]


def test_a_fit_needs_no_writable_working_folder():
    Path("categories").touch()
    with pytest.warns(UserWarning, match="wrote no vocabulary"):
        assert fitted()[0].categories == {}
    with pytest.raises(OSError, match="categories"):
        fitted(out_path=".")
