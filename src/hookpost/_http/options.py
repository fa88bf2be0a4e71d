"""The dispatcher's options that bear on requests."""

import os

import attrs
import httpx

from hookpost._http import trust
from hookpost._values import urls
from hookpost._webhooks import logins
from hookpost._webhooks.addresses import AddressPolicy
from hookpost.errors import InvalidInputError
from hookpost.records import ClientCert


@attrs.frozen(kw_only=True, repr=False)
class HttpOptions:
    addresses: AddressPolicy
    timeout: float
    """In seconds."""
    concurrency: int
    max_body_bytes: int
    max_header_bytes: int
    transport: httpx.AsyncBaseTransport | None
    extra_authorities: bytes
    """What `ca_file` held."""
    client_cert: ClientCert | None
    proxy: httpx.URL | None

    @classmethod
    def of(
        cls,
        *,
        addresses: AddressPolicy,
        timeout: float,
        concurrency: int,
        max_body_bytes: int,
        max_header_bytes: int,
        transport: httpx.AsyncBaseTransport | None,
        ca_file: str | os.PathLike[str] | None,
        client_cert: ClientCert | None,
        proxy: str | None,
    ) -> "HttpOptions":
        """Check the last four, which are as the host gave them."""
        if transport is not None:
            _check_transport(transport, ca_file=ca_file, client_cert=client_cert, proxy=proxy)
        return cls(
            addresses=addresses,
            timeout=timeout,
            concurrency=concurrency,
            max_body_bytes=max_body_bytes,
            max_header_bytes=max_header_bytes,
            transport=transport,
            extra_authorities=b"" if ca_file is None else trust.read_ca_file(ca_file),
            client_cert=logins.check_client_cert(client_cert),
            proxy=None if proxy is None else _check_proxy(proxy),
        )


def _check_transport(transport: object, **dialling: object) -> None:
    if not isinstance(transport, httpx.AsyncBaseTransport):
        raise InvalidInputError(
            "transport", f"must be an httpx.AsyncBaseTransport, not {type(transport).__name__}"
        )
    for name, value in dialling.items():
        if value is not None:
            raise InvalidInputError(
                "transport", f"does its own dialling; leave out {name}, and set it on the transport"
            )


def _check_proxy(value: object) -> httpx.URL:
    url = urls.parse(value, "proxy")
    if url.raw_path != b"/":
        raise InvalidInputError("proxy", "must be like http://proxy.internal:3128, with no path")
    return url
