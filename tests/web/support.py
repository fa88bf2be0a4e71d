"""Callers, a catalogue and clicks that the web tests share."""

import socket
import threading
from contextlib import contextmanager
from typing import Annotated, Literal

import trustme
import uvicorn
from playwright.sync_api import expect
from pydantic import BaseModel, Field

from hookpost import ClientCert, EventType
from hookpost.formats import Sha256Format, StandardFormat
from hookpost.web import Access
from tests.support.processes import until

PATIENCE = 60
"""The seconds that a test waits for anything, which a loaded machine may need."""
expect.set_options(timeout=PATIENCE * 1000)

CALLERS = {
    "acme": Access("acme"),
    "other": Access("other"),
    "reader": Access("acme", read_only=True),
    "staff": Access.all_tenants(),
}


class Card(BaseModel):
    kind: Literal["card"]


class Invoice(BaseModel):
    kind: Literal["invoice"]
    days: int


class Order(BaseModel):
    id: int = Field(description="The number that the buyer sees.")
    payment: Annotated[Card | Invoice, Field(discriminator="kind")]


TREE = {
    "$id": "https://example.com/tree",
    "type": "object",
    "properties": {"parts": {"type": "array", "items": {"$ref": "#"}}},
}
ORDER = {"id": 17, "payment": {"kind": "invoice", "days": 30}}
OFFER = {
    "event_types": [
        EventType("order.paid", description="The payment cleared.", schema=Order, example=ORDER),
        EventType("order.shipped"),
        EventType("kits/built", schema=TREE, example={"parts": [{"parts": []}]}),
        EventType("order.old", deprecated=True),
    ],
    "formats": {"standard": StandardFormat(), "sha256": Sha256Format()},
}


def authorize(request):
    return CALLERS.get(request.cookies.get("caller"))


@contextmanager
def served(app):
    """Run an app under uvicorn on loopback, and give its address."""
    # An idle connection stays open, or it could be closed just as a client uses it again.
    config = uvicorn.Config(app, log_config=None, ws="none", timeout_keep_alive=3600)
    server, listener = uvicorn.Server(config), socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()
    try:
        until(lambda: server.started)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join()


def new_cert():
    issued = trustme.CA().issue_cert("client.example")
    return ClientCert(
        issued.cert_chain_pems[0].bytes().decode(), issued.private_key_pem.bytes().decode()
    )


def control(page, name):
    button, link = (page.get_by_role(role, name=name, exact=True) for role in ("button", "link"))
    return button.or_(link).first


def click(page, name):
    control(page, name).click()


def fill(page, boxes):
    """Type in boxes by their labels, after opening what is folded."""
    page.wait_for_load_state()
    for label, text in boxes.items():
        box = page.get_by_label(label, exact=True)
        box.wait_for(state="attached")
        if not box.is_visible():
            page.locator("details", has=box).locator("summary").click()
        box.fill(text)


def says(page, text):
    expect(page.locator("main")).to_contain_text(text)
