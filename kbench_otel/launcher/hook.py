"""Waits in each Python process of a run until the program makes a provider.

Nothing of the SDK is imported before the program imports it: that would slow every helper process, and come before
gevent's patches. The module loads on Python 3.8 too, so as to say that it cannot attach there.
"""

from __future__ import annotations

import atexit
import os
import sys
from functools import lru_cache, wraps
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

from kbench_otel.errors import InputError
from kbench_otel.launcher import say

if TYPE_CHECKING:
    from collections.abc import Callable

LIBRARIES = "KBENCH_RUN_PATH"
"""Holds the launcher's `sys.path`. Without it, neither way in does anything."""
BOOT = str(Path(__file__).parent / "boot")

_LENT = {
    *("ahocorasick", "nicknames", "phonenumbers", "snowballstemmer"),
    *("charset_normalizer", "et_xmlfile", "openpyxl", "tomli"),
    *("vobject", "dateutil", "pytz", "six", "tzdata"),
    *("jinja2", "markupsafe", "prometheus_client"),
}
_EXITS = "kbench_otel.monitor.exits"
_OLDEST_PYTHON, _OLDEST_SDK = (3, 10), (1, 30)
_libraries = os.environ.get(LIBRARIES, "")
_must_clean = "True" in (os.environ.get(f"KBENCH_{name}") for name in ("REDACT", "REDACT_NAMES", "STRIP_CONTENT"))


@lru_cache
def install() -> None:
    """Once only, though both ways in may be taken, and a virtual environment can read a `.pth` file twice."""
    atexit.register(_scan_last)
    sys.meta_path.insert(0, _AfterImport())
    for name in _PATCHES.keys() & sys.modules.keys():
        _PATCHES[name](sys.modules[name])


def _scan_last() -> None:
    """Registered first, so that it runs after the exit handlers of the program, which may still end spans."""
    if exits := sys.modules.get(_EXITS):
        exits.stop_all()


class _AfterImport:
    """Finds nothing itself, but has the modules in `_PATCHES` patched as soon as they have run."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in _PATCHES:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (finder.find_spec(name, path, target) for finder in later if hasattr(finder, "find_spec"))
        if spec := next(filter(None, specs), None):
            spec.loader = _Patching(spec.loader)  # type: ignore[assignment]
        return spec


class _Patching:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _PATCHES[module.__name__](module)


class _Lender:
    """Last in line, it finds those of the monitor's libraries that the program's environment lacks."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, _libraries.split(os.pathsep)) if name in _LENT else None

    def find_distributions(self, context: Any = None) -> Any:
        """One of them asks for its own version when it is imported, and warns if there is none."""
        if getattr(context, "name", None) not in _LENT:
            return ()
        return PathFinder.find_distributions(type(context)(name=context.name, path=_libraries.split(os.pathsep)))


def _after_init(provider_class: Any, watch: str) -> None:
    initialise = provider_class.__init__

    @wraps(initialise)
    def __init__(self: object, *args: Any, **kwargs: Any) -> None:  # noqa: N807
        inside = _inside()
        initialise(self, *args, **kwargs)
        try:
            if inside:
                getattr(inside, watch)(self)
        except Exception as error:
            _give_up(str(error) if isinstance(error, InputError) else f"{type(error).__name__} while attaching.")

    provider_class.__init__ = __init__


@lru_cache
def _inside() -> ModuleType | None:
    sdk = import_module("opentelemetry.sdk.version").__version__
    if sys.version_info < _OLDEST_PYTHON:
        _give_up("Its Python is older than 3.10. Export to `kbench-otel serve` instead.")
    elif tuple(map(int, sdk.split(".")[:2])) < _OLDEST_SDK:
        _give_up(f"Its OpenTelemetry SDK is {sdk}. Upgrade to 1.30 or later, or export to `kbench-otel serve`.")
    else:
        sys.meta_path.append(_Lender())
        try:
            import_module("ahocorasick")  # Compiled: the launcher's copy fits only the launcher's version of Python.
            atexit.unregister(import_module(_EXITS).stop_all)
            return import_module(f"{__package__}.inside")
        except Exception as error:
            missing = getattr(error, "name", None) or "the monitor"
            _give_up(f"It cannot import {missing}. Install kbench-otel in that environment.")
    return None


def _give_up(cause: str) -> None:
    """The program carries on unwatched, unless it would then export what was to be kept from its exporters."""
    say(f"NOT WATCHING {sys.executable}. {cause}")
    if _must_clean:
        say("Stopping it, since its exporters would get content that was to be removed.")
        os._exit(2)  # An exception could be caught, as opentelemetry-instrument does.


def _stay_first(auto_instrumentation: Any) -> None:
    """opentelemetry-instrument puts its sitecustomize ahead of ours. Ours runs the next in line; theirs does not."""
    execl = getattr(auto_instrumentation, "execl", os.execl)

    def with_ours_first(*arguments: str) -> None:
        os.environ["PYTHONPATH"] = python_path()
        execl(*arguments)

    auto_instrumentation.execl = with_ours_first


def python_path() -> str:
    entries = os.environ["PYTHONPATH"].split(os.pathsep) if os.environ.get("PYTHONPATH") else []
    return os.pathsep.join([BOOT, *(entry for entry in entries if entry != BOOT)])


_PATCHES: dict[str, Callable[[Any], None]] = {
    "opentelemetry.sdk.trace": lambda module: _after_init(module.TracerProvider, "watch_spans"),
    "opentelemetry.sdk.logs._internal": lambda module: _after_init(module.LoggerProvider, "watch_logs"),
    "opentelemetry.sdk._logs._internal": lambda module: _after_init(module.LoggerProvider, "watch_logs"),
    "opentelemetry.instrumentation.auto_instrumentation": _stay_first,
}
