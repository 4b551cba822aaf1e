"""`whosaw keygen`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from whosaw.report.terminal import emit


def command(
    name: Annotated[str, Argument(metavar="NAME", help="The party's name in the scenario.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where to write the two files.")] = Path(),
) -> None:
    """Make a party's private key and its certificate."""
    from whosaw.network.identity import digest, keygen, read_certificate

    key, certificate = keygen(name, out)
    fingerprint = digest(read_certificate(certificate.name, out))
    emit(
        [
            f"{key}: the private key. It stays on this machine, and out of version control.",
            f"{certificate}: the certificate. Give it to the others, and name it in the scenario.",
            f"Its SHA-256, to check by another channel: {fingerprint}",
        ]
    )
