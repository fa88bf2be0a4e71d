"""Serve the delivery pages, with some deliveries in them. It needs the web extra and uvicorn.

Run it, then open http://127.0.0.1:8000/v1/manage. Give another port as the argument.
"""

import asyncio
import contextlib
import random
import sys

import httpx
import uvicorn
from fastapi import FastAPI

from hookpost import Dispatcher, MemoryStorage
from hookpost.web import Access, create_app

chance = random.Random(7)


async def customers(request):
    """Stands in for the customers' servers, so that nothing leaves this machine."""
    await asyncio.sleep(chance.uniform(0.02, 0.09))
    if request.url.host.startswith("erp") and chance.random() < 0.4:
        return httpx.Response(503, json={"error": "The stock database is restarting"})
    if request.url.host.startswith("old"):
        raise httpx.ConnectTimeout("no answer")
    return httpx.Response(200, json={"received": True})


hooks = Dispatcher(MemoryStorage(), transport=httpx.MockTransport(customers))
acme = hooks.for_tenant("acme")
for host, description, events in [
    ("old", "Legacy reporting", "order.refunded"),
    ("erp", "Warehouse", "order.*"),
    ("billing", "Billing", "*"),
]:
    acme.create_webhook(f"https://{host}.example.com/hooks", description=description, events=events)
for number in range(1001, 1037):
    verb = chance.choice(["paid", "paid", "shipped", "refunded"])
    order = {"id": number, "total": f"{chance.uniform(9, 300):.2f}", "currency": "EUR"}
    acme.publish(f"order.{verb}", order, summary=f"Order {number} was {verb}")
hooks.drain()


@contextlib.asynccontextmanager
async def lifespan(app):
    async with hooks:
        yield


app = FastAPI(lifespan=lifespan)
# A real host looks at its own login here. This demo lets everyone in as one tenant.
app.mount("/v1", create_app(hooks, authorize=lambda request: Access("acme")))

if __name__ == "__main__":
    port = int(sys.argv[1]) if sys.argv[1:] else 8000
    print(f"Open http://127.0.0.1:{port}/v1/manage", flush=True)
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning")
