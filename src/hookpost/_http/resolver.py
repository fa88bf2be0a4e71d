"""Name look-ups that cannot hold each other up."""

import socket

from aiohttp.abc import AbstractResolver, ResolveResult

from hookpost._values.threads import in_new_thread


class Resolver(AbstractResolver):
    """Gives each look-up a thread. In a shared pool, a few that hang would delay all the rest."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        found = await in_new_thread(
            "hookpost-dns", lambda: socket.getaddrinfo(host, port, family, socket.SOCK_STREAM)
        )
        return [
            ResolveResult(
                hostname=host,
                host=str(address[0]),
                port=port,
                family=kind,
                proto=proto,
                flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
            )
            for kind, _, proto, _, address in found
        ]

    async def close(self) -> None:
        """The threads end by themselves."""
