"""`manage.py hookpost_worker`."""

from typing import Any

from django.core.management import BaseCommand, CommandError
from django.db import close_old_connections

from hookpost import HookpostError
from hookpost.django import hooks


class Command(BaseCommand):
    help = "Sends webhooks until it gets SIGINT or SIGTERM. Any number may run at once."

    def handle(self, *_: Any, **options: Any) -> None:
        try:
            # A worker waits out faults, which would hide a database that was never migrated.
            hooks.webhook_page(limit=1)
            close_old_connections()
            if options["verbosity"]:
                self.stdout.write("Sending webhooks. Stop with CONTROL-C.")
                self.stdout.flush()
            hooks.run()
        except HookpostError as error:
            raise CommandError(error) from error
