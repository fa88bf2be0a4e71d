"""Tests for pytest-django alone."""

import os
from unittest import mock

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


@pytest.mark.parametrize("turn", range(2))
def test_an_emptied_environment_neither_begins_a_test_nor_hides_one(db, pytestconfig, turn):
    if not pytestconfig.pluginmanager.has_plugin("hookpost"):
        pytest.skip("without the plugin, only the environment names the test")
    hooks.create_webhook(os.environ["RECEIVER"] + "/never-reached")
    with mock.patch.dict(os.environ, clear=True):
        hooks.send("a", turn)
    assert receiver.requests == [receiver.assert_received("a", turn)]


def test_the_settings_fixture_is_followed(settings):
    settings.HOOKPOST = {"format": "shop.plain_functions.STANDARD"}
    assert hooks.default_format() is STANDARD


def test_a_test_with_no_database_cannot_publish():
    with pytest.raises(RuntimeError, match="django_db"):
        hooks.publish("a", 1)
