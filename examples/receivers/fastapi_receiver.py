"""WEBHOOK_SECRET=whsec_… uvicorn --app-dir examples/receivers fastapi_receiver:app"""

import os

from fastapi import FastAPI, HTTPException, Request

from hookpost import VerificationError, receive

app = FastAPI()
SECRET = os.environ["WEBHOOK_SECRET"]
# In production, insert the key in a unique column, in the transaction that acts on the event.
handled = set()


@app.post("/webhooks")
async def webhooks(request: Request):
    try:
        event = receive(await request.body(), request.headers, SECRET)
    except VerificationError as error:
        raise HTTPException(401, error.reason) from None
    if event.idempotency_key in handled:
        return {"repeat": True}
    print(event.type, event.data)
    handled.add(event.idempotency_key)
    return {"repeat": False}
