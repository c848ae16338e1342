"""How the daemon's HTTP side is protected."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from ssl import SSLContext


@dataclass(frozen=True, slots=True, kw_only=True)
class Web:
    """A command that serves nothing reads no secret, and so knows only the scheme."""

    scheme: Literal["http", "https"] = "http"
    tls: "SSLContext | None" = None  # With its files loaded, so that what was checked is what is served.
    needs_client_certificate: bool = False
    passwords: dict[str, str] = field(default_factory=dict, repr=False)
    bearer_token: str | None = field(default=None, repr=False)

    @property
    def needs_login(self) -> bool:
        return bool(self.passwords or self.bearer_token)

    @property
    def authenticates(self) -> bool:
        return self.needs_login or self.needs_client_certificate
