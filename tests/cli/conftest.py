from types import SimpleNamespace

import pytest

from whosaw.cli import main


@pytest.fixture
def whosaw(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert "Traceback" not in err
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    return call
