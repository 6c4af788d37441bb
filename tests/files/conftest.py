import pytest


@pytest.fixture
def file(tmp_path):
    """Makes a file of this content and returns its path."""

    def make(content, name="input"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return make
