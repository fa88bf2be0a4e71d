"""The shop's own tests. Django's runner and pytest-django both run them."""

import json
import os
import re
from datetime import timedelta
from unittest import mock, skipUnless
from urllib.parse import urlencode

from django.conf import settings
from django.contrib.auth.models import Group, User
from django.core import checks
from django.core.exceptions import ImproperlyConfigured, SynchronousOnlyOperation
from django.db import connection, transaction
from django.test import (
    Client,
    SimpleTestCase,
    TestCase,
    TransactionTestCase,
    modify_settings,
    override_settings,
)
from django.urls import resolve, reverse
from django.utils.translation import gettext_lazy

from hookpost import NewEvent, RetryPolicy
from hookpost.django import hooks
from hookpost.django.testing import receiver
from hookpost.testing import FakeClock, FakeReceiver
from hookpost.web import create_app
from shop.hooks import acme, publish

URL = os.environ["RECEIVER"] + "/never-reached"
KEYS = ["a" * 43 + "="]
NEW = "/webhooks/manage/new"
SAME_ORIGIN = {"Sec-Fetch-Site": "same-origin"}
NEVER_AGAIN = RetryPolicy(final_statuses=[500])


def with_options(options):
    return override_settings(HOOKPOST=settings.HOOKPOST | options)


def sent():
    return [json.loads(request.content)["data"] for request in receiver.requests]


class Sending:
    def start_clean_and_leave_a_mess(self):
        assert list(hooks.webhooks()) == list(hooks.events()) == receiver.requests == []
        acme.create_webhook(URL)
        publish("a", 1, tenant="acme")
        assert hooks.drain() == 1
        assert [row.status for row in acme.deliveries()] == ["success"]
        receiver.assert_received("a", 1)
        receiver.respond(500)
        acme.publish("a", "left behind")

    def test_nothing_leaks_from_another_test(self):
        self.start_clean_and_leave_a_mess()

    def test_nothing_leaks_into_another_test(self):
        self.start_clean_and_leave_a_mess()

    def test_every_write_commits_or_rolls_back_with_the_block(self):
        hooks.create_webhook(URL)
        for data in ("undone", "kept"):
            with transaction.atomic():
                hooks.publish_many([NewEvent("a", data)] * 2)
                hooks.publish("a", data, connection=connection)
                acme.create_webhook(URL)
                transaction.set_rollback(data == "undone")
        hooks.drain()
        assert sent() == ["kept"] * 3
        assert len(list(acme.webhooks())) == 1

    def test_a_request_that_fails_takes_its_event_with_it(self):
        hooks.create_webhook(URL)
        client = Client(raise_request_exception=False)
        with self.assertLogs("django.request"):
            assert [client.get(f"/order/{n}").status_code for n in (5000, 20)] == [500, 200]
        hooks.drain()
        assert sent() == [20]

    async def test_async_views_and_tests_use_the_same_connection(self):
        await hooks.acreate_webhook(URL)
        await self.async_client.get("/async-order/20")
        assert await hooks.adrain() == 1
        assert [row.status for row in await hooks.asend("a", 1)] == ["success"]
        assert [event.data async for event in hooks.aevents()] == [1, 20]
        with self.assertRaises(SynchronousOnlyOperation):
            hooks.publish("a", 1)

    def test_callbacks_use_the_orm(self):
        hooks.create_webhook(URL)
        for name in ("note_delivery", "anote_delivery"):
            with with_options({"on_delivery": f"shop.hooks.{name}"}):
                hooks.send("a", name)
            assert Group.objects.filter(name=f"delivered {name}").exists()

    def test_a_started_worker_has_no_thread_and_sends_at_its_end(self):
        with hooks:
            hooks.create_webhook(URL)
            hooks.publish("a", 1)
        assert sent() == [1]


class InATransaction(Sending, TestCase):
    def test_views_made_at_import_follow_the_settings(self):
        acme.create_webhook(URL)
        receiver.respond(500)
        with with_options({" Retry ": "shop.tests.NEVER_AGAIN"}):
            assert acme.send("a", 1)[0].next_retry_at is None
        assert acme.send("a", 2)[0].next_retry_at is not None

    def test_a_clock_in_the_settings_moves_the_retries(self):
        with with_options({"clock": (clock := FakeClock())}):
            hooks.create_webhook(URL)
            receiver.respond(500, 200)
            hooks.send("a", 1)
            clock.advance(timedelta(minutes=1))
            assert hooks.drain() == 1

    def test_a_request_leaves_only_when_the_test_names_a_transport(self):
        hooks.create_webhook(os.environ["RECEIVER"] + "/asked-for")
        with with_options({"timeout": 5}):
            hooks.send("a", "fake")
        with with_options({"transport": (own := FakeReceiver())}):
            hooks.send("a", "own")
        with with_options({"transport": None}):
            assert hooks.send("a", "real")[0].status == "success"
        assert sent() == ["fake"]
        own.assert_received("a", "own")

    def test_loading_the_apps_again_does_not_make_the_projects_transport_the_tests(self):
        with override_settings(HOOKPOST={}), modify_settings(INSTALLED_APPS={"append": "shop"}):
            pass
        hooks.create_webhook(URL)
        hooks.send("a", 1)
        assert sent() == [1]

    @skipUnless(connection.vendor == "postgresql", "SQLite has no round trips")
    def test_a_publish_is_one_statement(self):
        hooks.create_webhook(URL)
        hooks.publish("a", 1)
        with self.assertNumQueries(1):
            hooks.publish("a", 2)


class WithDataForTheClass(TestCase):
    @classmethod
    def setUpTestData(cls):
        cls.view = hooks.for_tenant("acme")
        cls.webhook, _ = cls.view.create_webhook(URL)

    def test_a_view_and_a_record_are_copied_for_each_test(self):
        assert [row.webhook_id for row in self.view.send("a", 1)] == [self.webhook.id]


class WithRealCommits(Sending, TransactionTestCase):
    pass


class WithRealCommitsAndNoSignalAfterTheFlush(Sending, TransactionTestCase):
    available_apps = ("django.contrib.auth", "django.contrib.contenttypes", "hookpost.django")
    test_a_request_that_fails_takes_its_event_with_it = None
    test_async_views_and_tests_use_the_same_connection = None


class Settings(SimpleTestCase):
    def messages(self):
        return [f"{one.id} {one.msg}" for one in checks.run_checks(tags=["hookpost"])]

    def test_a_wrong_setting_is_named(self):
        assert self.messages() == []
        for setting, words in (
            ([], "must be a dict"),
            ({"retension": 1}, 'HOOKPOST["retension"] is not an option; did you mean "retention"'),
            ({"storage": 1}, 'HOOKPOST["storage"] is not an option'),
            ({"timeout": 1, "TIMEOUT": 2}, '"timeout" twice'),
            ({"timeout": -1}, 'HOOKPOST["timeout"] '),
            ({"on_alert": "shop.hooks.nothing"}, 'HOOKPOST["on_alert"] cannot be imported'),
            ({"formats": {"a": "shop.no.thing"}}, 'HOOKPOST["formats"] cannot be imported'),
            ({"authorize": 3}, 'HOOKPOST["authorize"] must be a function'),
            ({"trusted_origins": ["example.com"]}, 'HOOKPOST["trusted_origins"] holds'),
            ({"database": "other"}, "must be an alias in DATABASES: default"),
        ):
            with override_settings(HOOKPOST=setting):
                [message] = self.messages()
            assert message.startswith("hookpost.E001") and words in message, message

    def test_a_wrong_setting_stops_the_first_call_too(self):
        with (
            with_options({"timeout": "soon"}),
            self.assertRaisesMessage(ImproperlyConfigured, 'HOOKPOST["timeout"]'),
        ):
            hooks.event_types()

    def test_another_kind_of_database_is_told_the_way_out(self):
        with mock.patch.object(connection, "vendor", "mysql"):
            [message] = self.messages()
        assert message.startswith("hookpost.E002") and 'HOOKPOST["database"]' in message

    @skipUnless(connection.vendor == "sqlite", "it is about SQLite")
    def test_requests_that_would_meet_a_locked_database_are_warned_of(self):
        with mock.patch.dict(connection.settings_dict, OPTIONS={}):
            assert [message[:13] for message in self.messages()] == ["hookpost.W001"]

    def test_a_test_with_no_database_cannot_publish(self):
        with self.assertRaisesRegex(Exception, "not allowed"):
            hooks.publish("a", 1)


class Web(TestCase):
    def signed_in(self, name, **flags):
        client = Client(enforce_csrf_checks=True)
        client.force_login(User.objects.create(username=name, **flags))
        return client

    def create(self, client, **headers):
        body = {"url": URL, "description": "ü"}
        return client.post("/webhooks/webhooks", body, "application/json", headers=headers)

    def test_the_signed_out_go_to_the_login_or_get_401(self):
        required = "django.contrib.auth.middleware.LoginRequiredMiddleware"
        for added in ([], [required]):
            with modify_settings(MIDDLEWARE={"append": added}):
                client = Client()
                page = client.get("/webhooks/manage/new?a=b")
                assert page["Location"] == "/login/?next=/webhooks/manage/new%3Fa%3Db"
                assert client.get("/webhooks/webhooks").json()["error"]["code"] == "unauthorized"
                assert self.create(client).status_code == 401
                assert client.post(NEW).status_code == 401

    def test_every_route_of_the_app_is_served(self):
        for route in create_app(hooks, lambda _: None).state.routes:
            assert resolve(f"/webhooks{route.path}").namespace == "hookpost"

    def test_only_superusers_get_in_by_default_and_they_see_all_tenants(self):
        webhook, _ = acme.create_webhook(URL)
        staff = self.signed_in("staff", is_staff=True)
        assert staff.get("/webhooks/manage").status_code == 403
        assert staff.get("/webhooks/webhooks").status_code == 403
        root = self.signed_in("root", is_superuser=True)
        assert [one["tenant"] for one in root.get("/webhooks/webhooks").json()["data"]] == ["acme"]
        self.assertContains(
            root.get(reverse("hookpost:pages")), "/webhooks/manage/static/style.css"
        )
        assert root.get("/webhooks/manage/static/style.css")["Content-Type"][:8] == "text/css"
        assert root.delete(f"/webhooks/webhooks/{webhook.id}").status_code == 204
        assert root.get("/webhooks/from-the-bank").content == b"the shop's own"

    @with_options({"authorize": "shop.hooks.authorize", "max_webhooks": 1})
    def test_authorize_gets_djangos_request(self):
        client = self.signed_in("acme")
        assert [self.create(client).status_code for _ in range(2)] == [201, 409]
        assert [webhook.description for webhook in acme.webhooks()] == ["ü"]
        assert self.signed_in("other").get("/webhooks/webhooks?limit=1").json()["data"] == []
        refused = self.signed_in("banned").get("/webhooks/webhooks")
        self.assertContains(refused, "You are banned.", status_code=403)

    def test_other_sites_cannot_write_with_djangos_middleware_on_or_off(self):
        for removed in ([], ["django.middleware.csrf.CsrfViewMiddleware"]):
            with modify_settings(MIDDLEWARE={"remove": removed}):
                root = self.signed_in(f"root{len(removed)}", is_superuser=True)
                assert self.create(root, origin="https://example.net").status_code == 403
                assert self.create(root, sec_fetch_site="cross-site").status_code == 403
                assert self.create(root, origin="http://testserver").status_code == 201

    def test_a_form_of_the_pages_needs_no_token(self):
        root = self.signed_in("root", is_superuser=True)
        form = dict(
            re.findall(r'type="hidden" name="(\w+)" value="(.*?)"', root.get(NEW).content.decode())
        )
        body = urlencode(form | {"url": URL, "events": "*", "tenant": "acme"})
        answer = root.post(NEW, body, "application/x-www-form-urlencoded", headers=SAME_ORIGIN)
        [webhook] = hooks.webhooks()
        assert re.search(f'href="/webhooks/manage/[a-z/]*{webhook.id}', answer.content.decode())

    def test_the_test_client_follows_a_pages_redirect(self):
        root = self.signed_in("root", is_superuser=True)
        webhook, _ = hooks.create_webhook(URL, description=gettext_lazy("Orders"))
        answer = root.post(
            f"/webhooks/manage/webhooks/{webhook.id}/ping",
            "",
            "application/x-www-form-urlencoded",
            follow=True,
            headers=SAME_ORIGIN,
        )
        assert (answer.status_code, len(answer.redirect_chain)) == (200, 1)
        assert hooks.publish("a", 1, summary=gettext_lazy("Paid")).summary == "Paid"
        assert hooks.publish("a", 1, tags=gettext_lazy("vip")).tags == ("vip",)

    def test_encryption_keys_may_be_a_dotted_path(self):
        with with_options({"encryption_keys": "shop.tests.KEYS"}):
            hooks.create_webhook(URL)
            assert hooks.reencrypt() == 1

    def test_a_body_over_either_limit_is_a_413(self):
        root = self.signed_in("root", is_superuser=True)
        for size in (600_000, 3_000_000):
            assert root.post("/webhooks/webhooks", "x" * size, "text/plain").status_code == 413

    def test_only_listed_sites_may_frame_the_pages(self):
        root = self.signed_in("root", is_superuser=True)
        assert root.get("/webhooks/manage")["X-Frame-Options"] == "DENY"
        with with_options({"frame_ancestors": "https://example.com"}):
            assert "X-Frame-Options" not in root.get("/webhooks/manage")

    async def test_the_api_works_under_asgi(self):
        await self.async_client.aforce_login(await User.objects.acreate(is_superuser=True))
        assert (await self.create(self.async_client)).status_code == 201
        assert [webhook.url async for webhook in hooks.awebhooks()] == [URL]

    def test_the_admins_index_leads_to_the_pages(self):
        link = reverse("admin:hookpost_webhook_changelist")
        self.assertNotContains(self.signed_in("staff", is_staff=True).get("/admin/"), link)
        root = self.signed_in("root", is_staff=True, is_superuser=True)
        for index in ("/admin/", "/admin/hookpost/"):
            self.assertContains(root.get(index), link)
        self.assertRedirects(root.get(link), "/webhooks/manage")
