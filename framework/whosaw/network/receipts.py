"""Receipts: what parties can show one another, since their transcripts must never meet."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import permutations
from pathlib import Path

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from whosaw.network.identity import digest, is_signed
from whosaw.runtime.errors import BadInput, VerificationFailed
from whosaw.runtime.transcript.records import Link
from whosaw.runtime.transcript.verify import Whole
from whosaw.runtime.transcript.writer import statement_of

VERSION = 1
_LARGEST = 4 << 20


class Receipt(
    msgspec.Struct,
    kw_only=True,
    forbid_unknown_fields=True,
    tag_field="format",
    tag="whosaw-receipt",
):
    version: int = VERSION
    run: str
    party: str
    parties: dict[str, str]
    """The SHA-256 of each party's certificate."""
    sent: dict[str, Link]
    received: dict[str, Link]
    """By peer. Each head is under a key that only those two parties ever had."""
    certificate: bytes
    signature: bytes = b""

    def statement(self) -> bytes:
        return msgspec.json.encode(msgspec.structs.replace(self, signature=b""), order="sorted")

    def signed(self, key: Ed25519PrivateKey) -> bytes:
        """The receipt's file."""
        whole = msgspec.structs.replace(self, signature=key.sign(self.statement()))
        return msgspec.json.format(msgspec.json.encode(whole)) + b"\n"


def read_receipt(file: Path) -> Receipt:
    if not file.is_file():
        raise BadInput("no such file", file=file)
    with file.open("rb") as stream:
        try:
            receipt = msgspec.json.decode(stream.read(_LARGEST), type=Receipt)
        except (ValueError, RecursionError) as error:
            raise VerificationFailed(f"{file} is not a whole receipt: {error}") from None
    if receipt.parties.get(receipt.party) != digest(receipt.certificate) or not is_signed(
        receipt.certificate, receipt.signature, receipt.statement()
    ):
        raise VerificationFailed(f"{file} is not as {receipt.party} signed it")
    return receipt


def compare(files: Sequence[Path], pinned: Mapping[str, bytes] | None = None) -> dict[str, Receipt]:
    """The receipts by party, if they are of one run and each received what the others sent."""
    receipts: dict[str, Receipt] = {}
    read = {file: read_receipt(file) for file in files}
    first = read[files[0]]
    for file, receipt in read.items():
        if receipt.run != first.run:
            raise VerificationFailed(f"{file} and {files[0]} are of different runs")
        if receipt.parties != first.parties:
            raise VerificationFailed(f"{file} and {files[0]} name different certificates")
        if receipts.setdefault(receipt.party, receipt) != receipt:
            raise VerificationFailed(f"{receipt.party} has signed two different receipts")
    if pinned is not None and first.parties != {name: digest(c) for name, c in pinned.items()}:
        raise VerificationFailed(f"{files[0]} does not name the scenario's certificates")
    if faults := list(_disagreements(receipts)):
        raise VerificationFailed("\n".join(faults))
    return receipts


def _disagreements(receipts: Mapping[str, Receipt]) -> Iterator[str]:
    for sender, receiver in permutations(receipts, 2):
        if receipts[sender].sent.get(receiver) != receipts[receiver].received.get(sender):
            yield f"by their receipts, {receiver} did not receive what {sender} sent"


def check_transcript(receipt: Receipt, whole: Whole) -> None:
    """Refuse a transcript that is not the very one that its party signed."""
    transcript, signature = whole.transcript, whole.end.signature or b""
    signed = is_signed(receipt.certificate, signature, statement_of(whole.head, whole.end))
    if not signed or transcript.header.run != receipt.run:
        raise VerificationFailed(f"{transcript.file} is not the one that {receipt.party} signed")
