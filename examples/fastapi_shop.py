"""A FastAPI and SQLAlchemy shop: events in its transactions, and the pages behind its login.

    uvicorn --app-dir examples fastapi_shop:app

Open http://127.0.0.1:8000/login/acme and add a webhook, then POST to /orders/20 with that session.
It uses shop.db through aiosqlite, or the PostgreSQL database that DATABASE_URL names, through
asyncpg. It needs the web extra, uvicorn, itsdangerous, sqlalchemy[asyncio] and that driver.
"""

import contextlib
import os
import secrets

from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import RedirectResponse
from sqlalchemy import make_url
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column
from starlette.middleware.sessions import SessionMiddleware

from hookpost import Dispatcher, SQLiteStorage
from hookpost.web import Access, Brand, create_app

if url := os.environ.get("DATABASE_URL"):
    from hookpost.storage.postgres import PostgresStorage

    storage = PostgresStorage(url)
    engine = create_async_engine(make_url(url).set(drivername="postgresql+asyncpg"))
else:
    storage = SQLiteStorage("shop.db")
    engine = create_async_engine("sqlite+aiosqlite:///shop.db")

sessions = async_sessionmaker(engine)
# Loopback is admitted so that you can try it with a receiver on this machine.
hooks = Dispatcher(storage, allow_http=True, allow_networks=["127.0.0.0/8"])


class Base(DeclarativeBase):
    pass


class Order(Base):
    __tablename__ = "orders"
    id: Mapped[int] = mapped_column(primary_key=True)
    total: Mapped[int]


@contextlib.asynccontextmanager
async def lifespan(app):
    async with engine.begin() as connection:
        await connection.run_sync(Base.metadata.create_all)
    async with hooks:
        yield
    await engine.dispose()


app = FastAPI(lifespan=lifespan)
app.add_middleware(SessionMiddleware, secret_key=secrets.token_hex())


@app.get("/login/{name}")
async def login(request: Request, name: str):
    """Stands in for a real login page: it asks for no password."""
    request.session["account"] = name
    return RedirectResponse("/v1/manage")


@app.post("/orders/{total}", status_code=201)
async def place_order(request: Request, total: int):
    if (account := request.session.get("account")) is None:
        raise HTTPException(401, "sign in first")
    async with sessions.begin() as session:
        session.add(order := Order(total=total))
        await session.flush()
        data = {"id": order.id, "total": total}
        await hooks.apublish("order.placed", data, tenant=account, connection=session)
        if total > 1000:
            raise HTTPException(402, "the card was declined")  # the event goes with the order
    return data


async def authorize(request):
    account = request.session.get("account")
    return Access(account) if account else None


app.mount("/v1", create_app(hooks, authorize, brand=Brand(name="Shop", color="#0f766e")))
