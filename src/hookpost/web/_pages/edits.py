"""One person's edit of a webhook, which another may have changed since the form was opened."""

import hashlib
from collections.abc import Iterable
from typing import Any

from hookpost import ConflictError, InvalidInputError, Webhook
from hookpost._values import urls
from hookpost.web._pages import settings_form, words
from hookpost.web._pages.forms import Fields


class Edit:
    """The form carries a digest of each box as it was first shown, as `was_<box>`.

    That tells what this person changed from what someone else did.
    """

    def __init__(self, webhook: Webhook, form: Fields) -> None:
        self._webhook = webhook
        self._stored = settings_form.boxes_of(webhook)
        now = {name: _digest(text) for name, text in self._stored.items()}
        now["headers"] = _digest_of_names(webhook.headers)
        was = {name: form.get(f"was_{name}", digest) for name, digest in now.items()}
        self._theirs = {name for name in now if was[name] != now[name]}
        self._mine = {
            name for name in self._stored if name in form and _digest(form[name]) != was[name]
        }
        self.digests = now
        self.form = form | {
            name: text for name, text in self._stored.items() if name not in self._mine
        }

    def arguments(self) -> dict[str, Any]:
        """What to pass to `update_webhook`, unless it would undo or drop something unnoticed."""
        if clashes := self._clashes():
            raise ConflictError(
                f"Someone else changed {' and '.join(clashes)} while this form was open, so "
                "nothing was saved. Check the form, and save again to go ahead"
            )
        found = settings_form.arguments(self.form, self._mine)
        if dropped := self._dropped(found):
            raise InvalidInputError(
                "url",
                "has another scheme, host or port, and what is stored for the old one does not "
                f"move with it: {', '.join(dropped)}. Enter each again, or tick its box to "
                "remove it",
            )
        return found

    def _clashes(self) -> list[str]:
        names = {
            name
            for name in self._mine & self._theirs
            if settings_form.meaning(self.form, name) != settings_form.meaning(self._stored, name)
        }
        gives_secrets = any(self.form.get(name) for name in settings_form.SECRET_BOXES)
        # A secret that was typed for one URL must not go to another.
        if gives_secrets:
            names |= {"url", "token_url"} & (self._theirs - self._mine)
        replaces_headers = self.form.get("headers") or self.form.get("remove_headers")
        if replaces_headers and "headers" in self._theirs:
            typed = _digest_of_names(settings_form.header_names(self.form))
            if typed != self.digests["headers"]:
                names.add("headers")
        now = self._stored | {"headers": ", ".join(self._webhook.headers)}
        return [f"{words.LABELS[name]} to “{now[name]}”" for name in sorted(names)]

    def _dropped(self, arguments: dict[str, Any]) -> list[str]:
        webhook, url = self._webhook, arguments.get("url")
        if url is None or urls.origin(urls.parse(url, "url")) == urls.origin(webhook.url):
            return []
        lost = {
            "the custom headers": webhook.headers and "headers" not in arguments,
            "the login in the URL": webhook.has_credentials and not settings_form.has_login(url),
            "the OAuth2 secret": webhook.auth and "auth" not in arguments,
            "the client certificate": webhook.has_client_cert and "client_cert" not in arguments,
        }
        return [what for what, is_lost in lost.items() if is_lost]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _digest_of_names(names: Iterable[str]) -> str:
    return _digest(" ".join(sorted(name.lower() for name in names)))
