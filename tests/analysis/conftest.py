import pytest

from analysis.data import load


@pytest.fixture
def read(tmp_path):
    def read(content, name="lab.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path, **options)

    return read
