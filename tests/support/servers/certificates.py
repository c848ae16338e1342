"""A private certificate authority, and one certificate signed by it."""

from dataclasses import dataclass
from pathlib import Path

from tests.support.system.programs import run_program


@dataclass(frozen=True)
class Certificates:
    """The certificate is valid for 127.0.0.1 and localhost, as a server's or a client's."""

    ca_file: Path
    cert_file: Path
    key_file: Path


def create_certificates(folder):
    def issue(name, *extensions, signed_by=()):
        run_program(
            *("openssl", "req", "-x509", "-config", "/dev/null", "-nodes", "-days", "2"),
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"),
            *("-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.crt"),
            *(part for extension in extensions for part in ("-addext", extension)),
            *signed_by,
            cwd=folder,
        )

    key_id = "subjectKeyIdentifier=hash"
    issue("ca", key_id, "basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign")
    issue(
        "localhost",
        key_id,
        "authorityKeyIdentifier=keyid",
        "subjectAltName=IP:127.0.0.1,DNS:localhost",
        signed_by=("-CA", "ca.crt", "-CAkey", "ca.key"),
    )
    return Certificates(folder / "ca.crt", folder / "localhost.crt", folder / "localhost.key")
