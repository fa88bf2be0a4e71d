"""Serve the pages, with a week of history in them. It needs the web extra and uvicorn.

Run it, then open http://127.0.0.1:8000/v1/manage as a customer, or /staff/manage as support staff.
Give another port as the argument.
"""

import asyncio
import contextlib
import random
import sys
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import httpx
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel, Field

from hookpost import Dispatcher, EventType, MemoryStorage
from hookpost.formats import SlackFormat, StandardFormat
from hookpost.web import Access, Brand, create_app

chance = random.Random(7)
# The clock starts a week ago, and catches up as the history is made.
behind = timedelta(days=7)


class Order(BaseModel):
    id: int = Field(description="The number that the buyer sees.")
    total: Decimal = Field(description="With tax and shipping.")
    currency: str = Field(description="An ISO 4217 code.")
    region: str | None = Field(None, description="Where it ships to.")


async def customers(request):
    """Stands in for the customers' servers, so that nothing leaves this machine."""
    if behind < timedelta(hours=6):
        await asyncio.sleep(chance.uniform(0.02, 0.09))
    had_outage = timedelta(hours=50) < behind < timedelta(hours=58)
    if request.url.host.startswith("erp") and (had_outage or chance.random() < 0.12):
        return httpx.Response(503, json={"error": "The stock database is restarting"})
    if request.url.host.startswith("old") and behind < timedelta(days=2):
        raise httpx.ConnectTimeout("no answer")
    return httpx.Response(200, json={"received": True})


example = Order(id=1001, total=Decimal("59.90"), currency="EUR", region="eu")
hooks = Dispatcher(
    MemoryStorage(),
    transport=httpx.MockTransport(customers),
    clock=lambda: datetime.now(UTC) - behind,
    formats={"standard": StandardFormat(), "slack": SlackFormat()},
    event_types=[
        EventType(name, description=description, schema=Order, example=example)
        for name, description in [
            ("order.paid", "The buyer's payment has cleared."),
            ("order.shipped", "The carrier has the parcel."),
            ("order.refunded", "All of the payment was returned."),
        ]
    ],
)
acme = hooks.for_tenant("acme")
for host, description, events in [
    ("old", "Legacy reporting", "order.refunded"),
    ("erp", "Warehouse", "order.*"),
    ("billing", "Billing", "*"),
]:
    acme.create_webhook(f"https://{host}.example.com/hooks", description=description, events=events)

number = 1000
while behind:
    behind -= timedelta(hours=2)
    for _ in range(chance.randint(1, 6)):
        number += 1
        verb = chance.choice(["paid", "paid", "shipped", "refunded"])
        order = {"id": number, "total": f"{chance.uniform(9, 300):.2f}", "currency": "EUR"}
        summary = f"Order {number} was {verb}"
        acme.publish(f"order.{verb}", order, summary=summary, tags=f"order:{number}")
    hooks.drain()


@contextlib.asynccontextmanager
async def lifespan(app):
    async with hooks:
        yield


app = FastAPI(lifespan=lifespan)
brand = Brand(name="Shop", color="#0f766e")
# A real host looks at its own login here. This demo lets everyone in.
app.mount("/v1", create_app(hooks, lambda request: Access("acme"), brand=brand))
app.mount("/staff", create_app(hooks, lambda request: Access.all_tenants(), brand=brand))

if __name__ == "__main__":
    port = int(sys.argv[1]) if sys.argv[1:] else 8000
    print(f"Open http://127.0.0.1:{port}/v1/manage", flush=True)
    uvicorn.run(app, host="127.0.0.1", port=port, log_level="warning")
