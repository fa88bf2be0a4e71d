"""The manual's examples run, and the tests that it cites exist."""

import inspect
import json
import re
import sys
import time

import pytest

# These must bind the real Dispatcher, before any patch.
import hookpost.testing._requests
import hookpost.web  # noqa: F401
from hookpost import Dispatcher, receive, sign
from hookpost.testing import FakeReceiver
from tests.support.hooks import URL, open_storage
from tests.support.processes import ROOT, output, program

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_of(page, language="python"):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S))


@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_run(page, request, tmp_path, monkeypatch, dispatcher):
    code = code_of(page)
    if "pytest" in code:
        (tmp_path / "test_page.py").write_text(code)
        assert " passed" in output(sys.executable, "-m", "pytest", "-q", cwd=tmp_path)
        return
    if "DATABASE_URL" in code:
        monkeypatch.setenv("DATABASE_URL", request.getfixturevalue("postgres_url"))
    monkeypatch.chdir(tmp_path)
    # The examples name example.com, which must not be dialled.
    monkeypatch.setattr(
        "hookpost.Dispatcher",
        lambda storage, **options: dispatcher(storage, transport=FakeReceiver(), **options),
    )
    monkeypatch.setattr(Dispatcher, "run", Dispatcher.drain)
    exec(compile(code, page.name, "exec"), {})


def test_the_recipe_for_leaving_sqlite_keeps_secrets_keys_and_queued_work(
    dispatcher, receiver, postgres_url, tmp_path, monkeypatch
):
    monkeypatch.setenv("DATABASE_URL", postgres_url)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Dispatcher, "run", Dispatcher.close)
    old = dispatcher(open_storage("webhooks.db"))
    _, secret = old.create_webhook(URL, events="A.*")
    event = old.publish("a.b", 1, dedupe_key="key")
    exec(code_of(ROOT / "docs/deployment.md"), names := {})
    hooks = dispatcher(names["new"], transport=receiver)
    assert hooks.publish("a.b", 1, dedupe_key="key") == event
    assert hooks.drain() == 1
    assert receive(receiver.requests[0].content, receiver.requests[0].headers, secret).data == 1


BODY, SECRET = '{"s": "ü"}', "whsec_example"


@pytest.fixture
def verdicts():
    good = sign(BODY, SECRET)
    return {
        good: True,
        sign(BODY, ["whsec_old", SECRET]) + ", v9=x": True,
        sign(BODY + " ", SECRET): False,
        sign(BODY, SECRET, timestamp=time.time() - 400): False,
        good[:-1] + "é": False,
        "junk": False,
        None: False,
    }


def test_the_python_verifier_agrees_with_the_sender(verdicts):
    exec(code_of(ROOT / "docs/wire-format.md"), names := {})
    for header, verdict in verdicts.items():
        assert names["is_authentic"](BODY.encode(), header, SECRET) is verdict


def test_the_javascript_verifier_agrees_with_the_sender(verdicts):
    code = code_of(ROOT / "docs/wire-format.md", "javascript") + (
        f"const [body, secret, headers] = {json.dumps([BODY, SECRET, list(verdicts)])};"
        "console.log(JSON.stringify(headers.map((h) => isAuthentic(Buffer.from(body), h, secret))))"
    )
    printed = output(program("node"), "--input-type=module", input=code)
    assert json.loads(printed) == list(verdicts.values())


def test_every_test_and_example_that_the_docs_cite_exists():
    text = "".join(page.read_text() for page in PAGES)
    tests = "".join(path.read_text() for path in (ROOT / "tests").glob("**/test_*.py"))
    cited = re.findall(r"`(test_\w+)`", text)
    assert cited
    assert [name for name in cited if f"def {name}(" not in tests] == []
    paths = re.findall(r"`((?:examples|tests)/[\w./]+)`", text)
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_reference_lists_every_option_of_the_dispatcher():
    table = (ROOT / "docs/reference.md").read_text().partition("## Sending")[0]
    listed = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]*", table, re.M)))
    assert {"storage", *listed} == set(inspect.signature(Dispatcher).parameters)
