"""Where a party's private things are put, and how long they stay."""

import tempfile
from contextlib import closing

from network.rig import Deployment, outputs
from whosaw.network.logbook import Past
from whosaw.network.transport import Postal
from whosaw.runtime import mailbox


def test_unread_messages_overflow_into_the_party_s_own_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(mailbox, "MEMORY_LIMIT", 1)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    payloads = [b"first", b"second"]
    with closing(Postal("ann", [], tmp_path, Past(bytes(32)), None, None)) as postal:
        for payload in payloads:
            postal.mailbox.deliver("bob", mailbox.Frame("", "Number", payload, 1))
        assert [postal.mailbox.take("", "bob").payload for _ in payloads] == payloads


def test_a_secret_that_one_start_asked_to_keep_outlasts_the_next(tmp_path):
    with Deployment(tmp_path, "volley", {"ann": 1, "bob": 2}) as rig:
        assert "heard nothing" in rig.start("ann", "--keep-secret", "--patience", 1).refusal(3)
        assert outputs(rig.start_all()) == {"ann": 3, "bob": 3}
        assert [rig.file(name, "secret").exists() for name in ("ann", "bob")] == [True, False]
