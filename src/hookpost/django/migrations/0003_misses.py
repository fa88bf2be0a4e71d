from django.db import migrations

from hookpost.django import _schema


class Migration(migrations.Migration):
    atomic = False
    dependencies = (("hookpost", "0002_tenants"),)
    operations = (_schema.RunUnrouted(_schema.migrate, migrations.RunPython.noop),)
