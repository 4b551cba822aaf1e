"""A party that goes down just after it has signed its transcript."""

import pytest

import whosaw
from network.rig import Deployment, outputs
from whosaw.network.playing import Player
from whosaw.network.session import _Session
from whosaw.network.signals import Close


def interrupt(*_):
    raise KeyboardInterrupt


def before_its_courier_stores_the_end(patch):
    order = Player.order
    patch.setattr(Player, "order", lambda self, s: isinstance(s, Close) or order(self, s))
    patch.setattr(Player, "end", interrupt)


def while_it_syncs_the_end_record(patch):
    seal = _Session._seal
    patch.setattr(_Session, "_seal", lambda *arguments: interrupt(seal(*arguments)))


@pytest.mark.parametrize(
    "moment", [before_its_courier_stores_the_end, while_it_syncs_the_end_record]
)
def test_it_resumes_and_its_transcript_verifies(tmp_path, monkeypatch, moment):
    with Deployment(tmp_path, "volley", {"ann": 1, "bob": 2}, patience=20) as rig:
        bob, folder = rig.start("bob"), tmp_path / "ann"
        moment(monkeypatch)
        with pytest.raises(KeyboardInterrupt):
            whosaw.take_part(
                tmp_path / "scenario.toml", "ann", out=folder, holds=tmp_path / "ann.csv"
            )
        assert outputs({"ann": rig.start("ann", "--patience", 4), "bob": bob}) == {
            "ann": 3,
            "bob": 3,
        }
        assert whosaw.verify(folder, tmp_path / "bob").parties == ["ann", "bob"]
