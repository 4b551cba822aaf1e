"""A party that goes down just after it has signed its transcript."""

import pytest

import whosaw
from network.rig import Deployment, outputs, wait_until
from whosaw.network.desk import Desk
from whosaw.network.playing import Player, Stopped
from whosaw.network.session import _Session
from whosaw.network.signals import Close, Ended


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


def test_the_secret_stays_while_an_ending_could_only_be_made_from_it(tmp_path, monkeypatch):
    """Twice, ann stops with her ending for bob stored, and not the one for cy."""
    order, desk = Player.order, Desk(tmp_path / "ann", "ann")

    def for_bob_alone(self, signal):
        order(self, Close({"bob": signal.endings["bob"]}) if isinstance(signal, Close) else signal)

    def die(*_):
        wait_until(lambda: desk.marks("bob")[0].mine)
        raise Stopped(Ended("stopped", "the courier has died"))

    with Deployment(tmp_path, "volley", {"ann": 1, "bob": 2, "cy": 3}) as rig:
        running = {name: rig.start(name) for name in ("bob", "cy")}
        monkeypatch.setattr(Player, "order", for_bob_alone)
        monkeypatch.setattr(Player, "end", die)
        for _ in range(2):
            with pytest.raises(whosaw.RunFailed, match="output is saved"):
                whosaw.take_part(
                    tmp_path / "scenario.toml", "ann", out=desk.folder, holds=tmp_path / "ann.csv"
                )
            assert desk.secret.exists()
        assert outputs({"ann": rig.start("ann"), **running}) == {"ann": 6, "bob": 6, "cy": 6}
