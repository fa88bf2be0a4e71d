"""Public names that load on first use, so that a receiver never imports the sender."""

from collections.abc import Callable
from importlib import import_module


def lazy_names(namespace: dict[str, object], names: dict[str, str]) -> Callable[[str], object]:
    """Make a module's `__getattr__`. `names` maps each module to the names that it defines."""
    homes = {name: module for module, listed in names.items() for name in listed.split()}

    def load(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        namespace[name] = getattr(import_module(homes[name]), name)
        return namespace[name]

    namespace["__dir__"] = lambda: sorted({*namespace, *homes})
    return load
