import hashlib
import hmac
import json
import os
import shutil
import sys
from contextlib import ExitStack

import httpx
import pytest

from hookpost import receive, sign
from tests.support.processes import ROOT, output, running, serving, until

EXAMPLES = ROOT / "examples"


def test_the_quickstart_runs_outside_the_checkout(tmp_path):
    printed = output(
        sys.executable, shutil.copy(EXAMPLES / "quickstart.py", tmp_path), cwd=tmp_path
    )
    table = [line.split()[1:4] for line in printed.splitlines()[-3:]]
    assert table == [["1", "failed", "503"], ["2", "success", "200"], ["1", "success", "200"]]


def test_the_outbox_example_sends_only_what_committed():
    assert output(sys.executable, EXAMPLES / "outbox.py").splitlines()[1:] == [
        "success {'id': 1, 'total': 20}",
        "success {'id': 2, 'total': 35}",
    ]


def test_the_github_format_signs_the_bare_data():
    *headers, body = output(sys.executable, EXAMPLES / "github_format.py").splitlines()
    digest = hmac.new(b"an existing secret", body.encode(), hashlib.sha256).hexdigest()
    assert json.loads(body) == {"ref": "refs/heads/main"}
    assert {f"x-hub-signature-256: sha256={digest}", "x-github-event: push"} <= set(headers)


@pytest.mark.parametrize(
    ("runner", "name"), [("gunicorn", "flask"), ("uvicorn", "fastapi"), ("gunicorn", "django")]
)
def test_a_receiver_verifies_drops_repeats_and_acts_on_replays(live, clock, runner, name):
    secret, hooks = "whsec_" + "a" * 32, live(clock=clock)
    environment = os.environ | {"WEBHOOK_SECRET": secret}
    with serving(runner, f"{name}_receiver:app", EXAMPLES / "receivers", env=environment) as url:
        webhook, _ = hooks.create_webhook(f"{url}/webhooks", secret=secret)
        [first] = hooks.send("a", {"s": "ü"})
        body = json.dumps(first.request_body, separators=(",", ":"), ensure_ascii=False)
        clock.advance(1)
        retry = first.request_headers | {
            "Hookpost-Signature": sign(body, secret, timestamp=clock())
        }
        respelt = first.request_headers["Hookpost-Signature"].upper() + ",v0=x"
        for headers in (
            first.request_headers,
            first.request_headers | {"X-Idempotency-Key": "1"},
            first.request_headers | {"X-Idempotency-Key": "2", "Hookpost-Signature": respelt},
            retry,
            retry | {"X-Idempotency-Key": "3"},
        ):
            assert httpx.post(webhook.url, content=body, headers=headers).json() == {"repeat": True}
        clock.advance(1)
        replay = hooks.replay(first.id)
        hooks.drain()
        answers = first.response_body, hooks.get_delivery(replay.id).response_body
        assert [json.loads(answer)["repeat"] for answer in answers] == [False, False]
        hooks.rotate_secret(webhook.id)
        assert hooks.send("a", 1)[0].response_status == 401


@pytest.mark.parametrize(
    ("command", "on_postgres"),
    [
        ("uvicorn django_shop:asgi", False),
        ("gunicorn django_shop:wsgi --workers 2", True),
        ("uvicorn fastapi_shop:app", False),
        ("uvicorn fastapi_shop:app", True),
        ("gunicorn flask_shop:app --preload --workers 3", False),
    ],
)
def test_a_shop_sends_what_commits_and_serves_the_pages_behind_its_login(
    request, tmp_path, server, command, on_postgres
):
    runner, app, *more = command.split()
    database = request.getfixturevalue("postgres_url") if on_postgres else ""
    options = {"cwd": tmp_path, "env": os.environ | {"DATABASE_URL": database}}
    with ExitStack() as stack:
        if "django" in app:
            manage = (sys.executable, EXAMPLES / "django_shop.py")
            output(*manage, "migrate", **options)
            stack.enter_context(running(*manage, "hookpost_worker", **options))
        url = stack.enter_context(serving(runner, app, EXAMPLES, *more, **options))
        acme, other = (
            stack.enter_context(httpx.Client(base_url=url, follow_redirects=True, timeout=30))
            for _ in range(2)
        )
        assert acme.get("/v1/webhooks").status_code == 401
        assert 'href="/v1/manage/new"' in acme.get("/login/acme").text
        assert acme.get("/v1/manage/static/style.css").status_code == 200
        webhook = acme.post("/v1/webhooks", json={"url": server.url}).json()
        assert acme.post("/orders/5000").status_code == 402
        assert {acme.post(f"/orders/{total}").status_code for total in range(30)} == {201}

        log = f"/v1/webhooks/{webhook['id']}/deliveries?limit=100"
        until(lambda: len(acme.get(f"{log}&status=success").json()["data"]) == 30)
        assert len(acme.get(log).json()["data"]) == 30
        events = [receive(one.body, one.headers, webhook["secret"]) for one in server.requests]
        assert sorted(event.data["total"] for event in events) == list(range(30))
        other.get("/login/other")
        assert other.get(log).status_code == 404
