"""Worker processes that see the settings of the process that started them, and end with it.

Pickling sends the user's modules by name alone, so a worker would run with `config.LR` as the file has it,
whatever the script has set since. The variables of those modules therefore travel with the learner.
"""

import importlib.util
import io
import os
import pickle
import secrets
import site
import sys
import sysconfig
import threading
import time
from collections.abc import Callable, MutableMapping
from contextlib import suppress
from functools import cached_property, partial
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import cloudpickle  # type: ignore[import-untyped, unused-ignore]
from gymnasium.utils import EzPickle
from joblib.parallel import LokyBackend, MultiprocessingBackend

from gridmdp_envs.sources.copies import pickled as pickled_as_it_is

_INSTALLED = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_NOT_SETTINGS = ("__main__", "__mp_main__", "gridmdp_envs", "planners")  # a script is pickled by value
_PROCESS = secrets.token_hex()
_DEEPEST = 3  # levels searched for settings inside a class, or an object that cannot be pickled


class _Variable(NamedTuple):
    name: Any
    pickled: bytes | None
    parts: "list[_Variable]"  # of a class, which is pickled by name, or of what cannot be pickled whole


def pool_options(backend: Any) -> dict[str, object]:
    """Keywords for `joblib.Parallel` that give new local workers, which end when this process does."""
    if not isinstance(backend, LokyBackend | MultiprocessingBackend):
        return {}
    given = backend.backend_kwargs
    prepare = partial(given.get("initializer") or _nothing, *given.get("initargs", ()))
    parent = os.getpid() if isinstance(backend, LokyBackend) else None  # the other may use a fork server
    # Loky keeps its workers for as long as these compare equal, which two partials never do.
    return {"initializer": _start_worker, "initargs": (parent, prepare)}


def _nothing() -> None:
    pass


def _start_worker(parent: int | None, prepare: Callable[[], object]) -> None:
    def end_with(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=end_with, args=[parent or os.getppid()], daemon=True).start()
    prepare()


class WithModules:
    """A function that, when it is sent to another process, takes the user's module variables along."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, *arguments: object) -> Any:
        return self._function(*arguments)

    def __reduce__(self) -> tuple[object, ...]:
        return _arrive, self._pickled

    @cached_property
    def _pickled(self) -> tuple[str, dict[str, list[_Variable]], bytes]:
        modules = {name: _variables(module) for name, module in sys.modules.copy().items() if _is_users(name)}
        return _PROCESS, modules, _dumps(self._function)


def _arrive(sender: str, modules: dict[str, list[_Variable]], function: bytes) -> Any:
    if sender != _PROCESS:
        _ON_IMPORT.waiting = {name: values for name, values in modules.items() if name not in sys.modules}
        if _ON_IMPORT not in sys.meta_path:
            sys.meta_path.insert(0, _ON_IMPORT)
        for name in modules.keys() & sys.modules.keys():
            _restore(sys.modules[name], modules[name])
    return pickle.loads(function)


class _OnImport:
    """Restores a module's variables as it is imported, so that a worker imports only what it needs."""

    def __init__(self) -> None:
        self.waiting: dict[str, list[_Variable]] = {}

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        variables = self.waiting.pop(name, None)
        if variables is None or (spec := importlib.util.find_spec(name)) is None:
            return None
        loader: Any = spec.loader
        execute = loader.exec_module

        def execute_and_restore(module: ModuleType) -> None:
            del loader.exec_module
            execute(module)
            _restore(module, variables)

        loader.exec_module = execute_and_restore
        return spec


_ON_IMPORT = _OnImport()


def _is_users(name: str) -> bool:
    module = sys.modules.get(name)
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    ours = name.partition(".")[0] in _NOT_SETTINGS
    return isinstance(file, str) and file.endswith(".py") and not ours and not file.startswith(_INSTALLED)


def _members(holder: object) -> MutableMapping[Any, Any]:
    return holder if isinstance(holder, dict) else getattr(holder, "__dict__", {})


def _variables(holder: object, depth: int = _DEEPEST) -> list[_Variable]:
    found = []
    for name, value in list(_members(holder).items()) if depth else ():
        is_machinery = isinstance(holder, type) and (hasattr(value, "__get__") or name.startswith("_"))
        if not (is_machinery or str(name).startswith("__") or isinstance(value, ModuleType)):
            pickled = _try_dumps(value)
            by_name = isinstance(value, type) and _is_users(value.__module__)
            found.append(
                _Variable(name, pickled, _variables(value, depth - 1) if by_name or not pickled else [])
            )
    return found


def _restore(holder: object, variables: list[_Variable]) -> None:
    """Set what differs. All else stays the object that the module made, since identity may matter."""
    assign = holder.__setitem__ if isinstance(holder, dict) else partial(setattr, holder)
    for name, pickled, parts in variables:
        members = _members(holder)
        if pickled and (name not in members or pickled != _try_dumps(members[name])):
            assign(name, pickle.loads(pickled))
        if name in members:
            _restore(members[name], parts)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, item: object) -> object:
        """A log, as `argparse.FileType("w")` opens one, is opened again to be added to line by line."""
        if isinstance(item, io.TextIOWrapper) and not item.closed and item.writable():
            path = Path(str(getattr(item, "name", "")))
            if path.is_file():
                return open, (str(path.resolve()), "a", 1, item.encoding)
        if isinstance(item, EzPickle) or type(item).__module__.startswith("pygame"):
            return pickle.loads, (pickled_as_it_is(item),)  # one would be made anew, the other refused
        return super().reducer_override(item)


def _dumps(item: object) -> bytes:
    _Pickler(file := io.BytesIO()).dump(item)
    return file.getvalue()


def _try_dumps(item: object) -> bytes | None:
    with suppress(Exception):  # a lock, say, of which each process has its own
        return _dumps(item)
    return None
