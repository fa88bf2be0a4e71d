"""Tie the app into Django."""

from django.apps import AppConfig
from django.core import checks
from django.core.signals import setting_changed
from django.db.models.signals import pre_migrate

from hookpost.django import _checks, _dispatcher, _schema, _under_test


class HookpostConfig(AppConfig):
    name = "hookpost.django"
    label = "hookpost"
    verbose_name = "Webhooks"

    def ready(self) -> None:
        _under_test.note_projects_settings()
        checks.register(_checks.check, "hookpost")
        setting_changed.connect(_dispatcher.follow_setting)
        pre_migrate.connect(_schema.migrate_if_no_migration_will, sender=self)
