// Verifies the request on standard input with the official library, then signs one of its own.
import { readFileSync } from "node:fs";
import { Webhook } from "standardwebhooks";

const given = JSON.parse(readFileSync(0, "utf8"));
const webhook = new Webhook(given.secret);
const now = new Date();
const body = JSON.stringify({ type: "a", data: "é" });
const headers = {
  "webhook-id": "msg_1",
  "webhook-timestamp": String(Math.floor(now / 1000)),
  "webhook-signature": webhook.sign("msg_1", now, body),
};
console.log(JSON.stringify({ verified: webhook.verify(given.body, given.headers), body, headers }));
