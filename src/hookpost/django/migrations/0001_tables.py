from django.db import migrations

from hookpost.django import _schema


class Migration(migrations.Migration):
    # The storage runs a transaction of its own, which on SQLite takes the lock at its start.
    atomic = False
    operations = (_schema.RunUnrouted(_schema.migrate, _schema.drop),)
