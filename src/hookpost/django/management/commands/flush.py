"""Django's `flush`, which `TransactionTestCase` also runs, extended to hookpost's tables."""

from typing import Any

from django.core.management.commands import flush
from django.db import connections

from hookpost.storage._migrations import TABLES


class Command(flush.Command):
    def handle(self, **options: Any) -> None:
        introspection = connections[options["database"]].introspection
        of_models = introspection.django_table_names

        def with_ours(*arguments: Any, **keywords: Any) -> list[str]:
            ours = [table for table in introspection.table_names() if table in TABLES]
            return [*of_models(*arguments, **keywords), *ours]

        # Adding to Django's own list keeps its question, its one transaction and its signal.
        introspection.django_table_names = with_ours
        try:
            super().handle(**options)
        finally:
            introspection.django_table_names = of_models
