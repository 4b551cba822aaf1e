import pytest


@pytest.fixture
def read(tmp_path):
    """Reads a text, saved as a file, with a domain."""

    def read(domain, text, **options):
        file = tmp_path / "data.csv"
        file.write_bytes(text if isinstance(text, bytes) else text.encode())
        return domain.read(file, options)

    return read
