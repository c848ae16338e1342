"""How the daemon's HTTP side is protected."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from ssl import SSLContext


@dataclass(frozen=True, slots=True, kw_only=True)
class Web:
    """TLS and credentials. A command that serves nothing reads no secrets, so it gets only the scheme."""

    scheme: Literal["http", "https"] = "http"
    tls: "SSLContext | None" = None  # Already loaded, so the files that were checked are the ones served.
    needs_client_certificate: bool = False
    passwords: dict[str, str] = field(default_factory=dict, repr=False)
    bearer_token: str | None = field(default=None, repr=False)

    @property
    def needs_login(self) -> bool:
        return bool(self.passwords or self.bearer_token)

    @property
    def authenticates(self) -> bool:
        return self.needs_login or self.needs_client_certificate
