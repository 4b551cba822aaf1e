"""A party's Ed25519 key, and the self-signed certificate by which the others know it."""

import os
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding

from whosaw.runtime.errors import BadInput
from whosaw.runtime.protocol import check_party_name
from whosaw.runtime.transcript.chain import create_private
from whosaw.scenario.reading.text import read_text

_LARGEST_FILE = 1 << 16
# A pinned certificate is withdrawn by taking it out of the scenario, so it has no use for dates,
# and a wrong clock cannot end a run.
_VALID = datetime(1970, 1, 2, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)


def keygen(name: str, folder: Path | str = ".") -> tuple[Path, Path]:
    """Write NAME.key, which stays with its party, and NAME.crt, which goes to the others."""
    check_party_name(name)
    key_file, certificate_file = (Path(folder, f"{name}.{kind}") for kind in ("key", "crt"))
    for file in (key_file, certificate_file):
        if os.path.lexists(file):
            raise BadInput("this file exists, and no key is overwritten", file=file)
    key = Ed25519PrivateKey.generate()
    try:
        key_file.parent.mkdir(parents=True, exist_ok=True)
        with create_private(key_file) as stream:
            form = serialization.PrivateFormat.PKCS8
            stream.write(key.private_bytes(Encoding.PEM, form, serialization.NoEncryption()))
        certificate_file.write_bytes(_certify(key).public_bytes(Encoding.PEM))
    except OSError as error:
        raise BadInput(f"cannot write a key here: {error.strerror}", file=folder) from None
    return key_file, certificate_file


def _certify(key: Ed25519PrivateKey) -> x509.Certificate:
    """Its subject is its key's digest: any caller is shown it, and it should name nobody."""
    public = key.public_key()
    label = digest(public.public_bytes_raw())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, label)])
    builder = x509.CertificateBuilder(
        subject, subject, public, x509.random_serial_number(), *_VALID
    )
    return builder.add_extension(x509.BasicConstraints(False, None), critical=True).sign(key, None)


def digest(certificate: bytes) -> str:
    return sha256(certificate).hexdigest()


def read_certificate(given: str, folder: Path) -> bytes:
    """In DER, from a file's name or from the PEM text itself."""
    file = None if "-----BEGIN" in given else folder / given
    text = given if file is None else read_text(file, most=_LARGEST_FILE)
    if "PRIVATE KEY" in text:
        raise BadInput("this is a private key; give the certificate, NAME.crt", file=file)
    try:
        certificate = x509.load_pem_x509_certificate(text.encode())
        if isinstance(certificate.public_key(), Ed25519PublicKey):
            return certificate.public_bytes(Encoding.DER)
    except (ValueError, UnsupportedAlgorithm, x509.InvalidVersion):
        pass
    raise BadInput("this is no Ed25519 certificate in PEM; `whosaw keygen` makes one", file=file)


def read_key(file: Path, name: str, certificate: bytes) -> Ed25519PrivateKey:
    text = read_text(file, most=_LARGEST_FILE)
    try:
        key = serialization.load_pem_private_key(text.encode(), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise BadInput("this is no private key in PEM without a password", file=file) from None
    if not isinstance(key, Ed25519PrivateKey) or key.public_key() != _public_key(certificate):
        raise BadInput(f"this is not the key of {name}'s certificate in the scenario", file=file)
    return key


def is_signed(certificate: bytes, signature: bytes, statement: bytes) -> bool:
    try:
        key = _public_key(certificate)
        if isinstance(key, Ed25519PublicKey):
            key.verify(signature, statement)
            return True
    except (InvalidSignature, ValueError, UnsupportedAlgorithm, x509.InvalidVersion):
        pass
    return False


def _public_key(certificate: bytes) -> object:
    return x509.load_der_x509_certificate(certificate).public_key()
