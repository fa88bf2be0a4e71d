"""Django's runner makes no test database when it runs only tests like this one."""

import unittest

from django.core.exceptions import ImproperlyConfigured

from hookpost.django import hooks


class Plain(unittest.TestCase):
    def test_the_real_database_is_refused(self):
        for call in (lambda: hooks.publish("a", 1), hooks.drain):
            with self.assertRaisesRegex(ImproperlyConfigured, "django.test.TestCase"):
                call()
