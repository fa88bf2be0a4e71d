"""Child processes, ports and waiting."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def missing(what):
    """Skip for want of a program. Where all must be installed, as in CI, fail instead."""
    if os.environ.get("HOOKPOST_REQUIRE_ALL"):
        pytest.fail(f"{what} is not installed")
    pytest.skip(f"{what} is not installed")


def program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or missing(name)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def until(condition, timeout=30):
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the awaited condition never held"
        time.sleep(0.01)
    return value


@contextlib.contextmanager
def running(*command, **options):
    options = {"cwd": ROOT, "stdout": subprocess.PIPE, "text": True, **options}
    with subprocess.Popen([str(part) for part in command], **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(2)
            process.kill()


def python(code, *arguments, **options):
    return running(sys.executable, "-c", textwrap.dedent(code), *arguments, **options)


def output(*command, **options):
    """Run a command that must succeed, and return what it printed."""
    options = {"cwd": ROOT, "timeout": 120, **options}
    done = subprocess.run([str(p) for p in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_python(code, *arguments, **options):
    return output(sys.executable, "-c", textwrap.dedent(code), *arguments, **options)


@contextlib.contextmanager
def serving(server, app, folder, *more, **options):
    """Run an example under uvicorn or gunicorn on loopback, and give its address."""
    port = free_port()
    flags = {
        "uvicorn": ("--port", port, "--app-dir", folder),
        "gunicorn": ("--bind", f"127.0.0.1:{port}", "--pythonpath", folder),
    }[server]
    command = (sys.executable, "-m", server, *flags, "--log-level", "warning", *more, app)
    with running(*command, **options) as process:
        until(lambda: listening(port) or process.poll() is not None)
        assert process.poll() is None
        yield f"http://127.0.0.1:{port}"
