"""WEBHOOK_SECRET=whsec_… uvicorn --app-dir examples/receivers fastapi_receiver:app"""

import os

from fastapi import FastAPI, HTTPException, Request

from hookpost import VerificationError, receive

app = FastAPI()
SECRET = os.environ["WEBHOOK_SECRET"]
# In production, insert each in a unique column, in the transaction that acts on the event.
seen_keys, seen_signatures = set(), set()


@app.post("/webhooks")
async def webhooks(request: Request):
    try:
        event = receive(await request.body(), request.headers, SECRET)
    except VerificationError as error:
        raise HTTPException(401, error.reason) from None
    # The key is not signed, so a captured request can come again under another key. What was
    # signed stands for the signature here, because the header can be spelt in many ways.
    signature = (event.id, event.signed_at)
    repeat = event.idempotency_key in seen_keys or signature in seen_signatures
    if not repeat:
        print(event.type, event.data)
        seen_keys.add(event.idempotency_key)
    seen_signatures.add(signature)
    return {"repeat": repeat}
