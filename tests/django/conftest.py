import json
import os
import sys
import textwrap
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.support.hooks import LOOPBACK
from tests.support.processes import output, running

PROJECT = Path(__file__).with_name("project")


def outside_pytest():
    return {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}


def database_setting(address):
    if "://" not in address:
        options = {"transaction_mode": "IMMEDIATE"}
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": address, "OPTIONS": options}
    url = urlsplit(address)
    login = {"USER": url.username, "PASSWORD": url.password, "HOST": url.hostname, "PORT": url.port}
    return {"ENGINE": "django.db.backends.postgresql", "NAME": url.path[1:], **login}


class Shop:
    """Runs the project in processes of its own, with `settings` on top of its own."""

    def __init__(self, folder, address, receiver_url):
        self.database = database_setting(address)
        self.settings = {"DATABASES": {"default": self.database}, "HOOKPOST": dict(LOOPBACK)}
        self._folder, self._receiver_url = folder, receiver_url

    @property
    def options(self):
        path = os.pathsep.join(filter(None, [str(PROJECT), os.environ.get("PYTHONPATH")]))
        environment = {
            "SHOP": json.dumps(self.settings),
            "DJANGO_SETTINGS_MODULE": "shop.settings",
            "PYTHONPATH": path,
            "RECEIVER": self._receiver_url,
        }
        return {"cwd": self._folder, "env": outside_pytest() | environment}

    def manage(self, *arguments):
        return output(sys.executable, PROJECT / "manage.py", *arguments, **self.options)

    def start(self, *arguments, **options):
        return running(sys.executable, PROJECT / "manage.py", *arguments, **self.options | options)

    def run(self, code):
        """Run code outside any test, as the live site would."""
        first = Path(PROJECT, "shop/live.py").read_text()
        return output(sys.executable, "-c", first + textwrap.dedent(code), **self.options)


@pytest.fixture
def shop_on(tmp_path, server):
    return lambda address: Shop(tmp_path, str(address), server.url)


@pytest.fixture
def shop(shop_on, database):
    return shop_on(database)
