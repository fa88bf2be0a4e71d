"""Where an exchange goes: a webhook's URL, or its token endpoint."""

from ipaddress import ip_address

import attrs
import httpx

from hookpost._values import urls
from hookpost.records import ClientCert


@attrs.frozen(repr=False, eq=False)
class Target:
    url: httpx.URL
    origin: str
    host: str
    port: int
    is_address: bool
    """Whether the host is an IP address, which needs no look-up."""
    headers: dict[str, str]
    """The headers that every request to it carries."""
    client_cert: ClientCert | None
    webhook_id: str

    @classmethod
    def of(
        cls, webhook_id: str, url: str, headers: dict[str, str], client_cert: ClientCert | None
    ) -> "Target":
        parsed = httpx.URL(url)
        host = parsed.raw_host.decode()
        return cls(
            url=parsed,
            origin=urls.origin(parsed),
            host=host,
            port=urls.port(parsed),
            is_address=_is_address(host),
            headers={"Host": parsed.netloc.decode(), **headers},
            client_cert=client_cert,
            webhook_id=webhook_id,
        )


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
