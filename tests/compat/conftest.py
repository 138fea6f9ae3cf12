import pytest


@pytest.fixture(autouse=True)
def working_folder(tmp_path_factory, monkeypatch):
    """As in NVTabular, a fit of Categorify writes into the working folder."""
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))
