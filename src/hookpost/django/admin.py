"""A link to the pages on the admin's index."""

from typing import Any

from django.apps.registry import Apps
from django.contrib import admin
from django.db import models
from django.urls import NoReverseMatch, path, reverse
from django.views.generic import RedirectView

from hookpost.django import _settings

_PAGES = "hookpost:pages"


class Webhook(models.Model):
    """The index lists only models. This one is in no registry that migrations or fixtures read."""

    class Meta:
        apps = Apps()
        app_label = "hookpost"
        managed = False


@admin.register(Webhook)
class Link(admin.ModelAdmin):
    def get_urls(self) -> list[Any]:
        view = self.admin_site.admin_view(RedirectView.as_view(pattern_name=_PAGES))
        return [path("", view, name="hookpost_webhook_changelist")]

    def has_module_permission(self, request: Any) -> bool:
        try:
            reverse(_PAGES)
        except NoReverseMatch:
            return False
        return request.user.is_superuser or "authorize" in _settings.given()

    def get_model_perms(self, request: Any) -> dict[str, bool]:
        return {"change": True}
