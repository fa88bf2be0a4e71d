"""Tests for pytest-django alone."""

import os

import pytest

from hookpost.django import hooks
from hookpost.django.testing import receiver
from hookpost.formats import StandardFormat

STANDARD = StandardFormat()

hooks.start()  # as when a test module imports wsgi.py


@pytest.mark.parametrize("database", ["db", "db", "transactional_db", "transactional_db"])
def test_each_test_starts_clean(request, database):
    request.getfixturevalue(database)
    assert list(hooks.webhooks()) == receiver.requests == []
    hooks.create_webhook(os.environ["RECEIVER"] + "/never-reached")
    assert hooks.send("a", 1)[0].status == "success"
    receiver.respond(500)


def test_the_settings_fixture_is_followed(settings):
    settings.HOOKPOST = {"format": "shop.plain_functions.STANDARD"}
    assert hooks.default_format() is STANDARD


def test_a_test_with_no_database_cannot_publish():
    with pytest.raises(RuntimeError, match="django_db"):
        hooks.publish("a", 1)
