"""Read the `HOOKPOST` setting. Its names are the parameters of `Dispatcher` and `create_app`."""

import difflib
import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, get_args

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import DEFAULT_DB_ALIAS
from django.utils.module_loading import import_string

from hookpost import Dispatcher, InvalidInputError

_DATABASE = "database"
_DOTTED_PATH = re.compile(r"[^\W\d]\w*([.:]\w+)+")

Parameters = Mapping[str, inspect.Parameter]


def given() -> dict[str, Any]:
    """The setting by its clean names. Django's habit is to write them in capitals."""
    setting = getattr(settings, "HOOKPOST", {})
    if not isinstance(setting, Mapping):
        raise ImproperlyConfigured(f"HOOKPOST must be a dict, not {type(setting).__name__}")
    options = {}
    for key, value in setting.items():
        name = str(key).strip().lower()
        if name in options:
            raise ImproperlyConfigured(f'HOOKPOST has "{name}" twice; keep one')
        _check_known(name)
        options[name] = value
    return options


def database() -> str:
    """The alias of the database that holds the tables."""
    alias = given().get(_DATABASE, DEFAULT_DB_ALIAS)
    if not isinstance(alias, str) or alias.strip() not in settings.DATABASES:
        raise ImproperlyConfigured(
            f'HOOKPOST["{_DATABASE}"] must be an alias in DATABASES: '
            + ", ".join(settings.DATABASES)
        )
    return alias.strip()


def dispatcher_options() -> dict[str, Any]:
    return _options(_dispatcher_parameters())


def web_options() -> dict[str, Any]:
    return _options(_web_parameters()) if has_web_options() else {}


def has_web_options() -> bool:
    return bool(given().keys() - {_DATABASE, *_dispatcher_parameters()})


@contextmanager
def blamed() -> Iterator[None]:
    """Turn the refusal of an option into the error that Django has for settings."""
    try:
        yield
    except InvalidInputError as error:
        problem = " ".join(error.args[1:])
        raise ImproperlyConfigured(f'HOOKPOST["{error.field}"] {problem}') from error


@cache
def _dispatcher_parameters() -> Parameters:
    return _after_the_first(Dispatcher)


@cache
def _web_parameters() -> Parameters:
    # A project that only publishes does not pay for this import.
    from hookpost.web import create_app

    return _after_the_first(create_app)


def _after_the_first(function: Callable[..., object]) -> Parameters:
    """The app itself gives the first argument, which is the storage or the dispatcher."""
    return dict(list(inspect.signature(function).parameters.items())[1:])


def _check_known(name: str) -> None:
    known = [_DATABASE, *_dispatcher_parameters()]
    if name in known:
        return
    try:
        known += _web_parameters()
    except ImportError as error:
        raise ImproperlyConfigured(
            f'HOOKPOST["{name}"] is not an option of Dispatcher; if it is for the pages, {error}'
        ) from error
    if name not in known:
        nearest = difflib.get_close_matches(name, known, 1)
        advice = f'did you mean "{nearest[0]}"?' if nearest else f"use {', '.join(known)}"
        raise ImproperlyConfigured(f'HOOKPOST["{name}"] is not an option; {advice}')


def _options(parameters: Parameters) -> dict[str, Any]:
    options = {}
    for name, value in given().items():
        if name in parameters:
            # No key looks like a dotted path, as the name of a file or a host may.
            takes_text = str in get_args(parameters[name].annotation) and name != "encryption_keys"
            options[name] = value if takes_text else _imported(name, value)
    return options


def _imported(name: str, value: Any) -> Any:
    """Replace a dotted path, also inside a list or a dict, with the object that it names."""
    if isinstance(value, Mapping):
        return {key: _imported(name, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_imported(name, item) for item in value]
    if not (isinstance(value, str) and _DOTTED_PATH.fullmatch(value.strip())):
        return value
    try:
        return import_string(value.strip().replace(":", "."))
    except ImportError as error:
        raise ImproperlyConfigured(f'HOOKPOST["{name}"] cannot be imported: {error}') from error
