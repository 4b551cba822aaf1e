"""Finds a protocol by its installed name or its file, and fingerprints its code."""

import importlib
import inspect
import linecache
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from importlib.metadata import entry_points, version
from pathlib import Path
from types import ModuleType
from typing import Any

from whosaw.runtime.errors import BadInput, unknown
from whosaw.runtime.lines import failing_line
from whosaw.runtime.protocol import Protocol

_GROUP = "whosaw.protocols"
_LIBRARIES = [Path(sysconfig.get_path(place)) for place in ("stdlib", "purelib", "platlib")]

_neighbours: list[str] = []
_added_paths: list[str] = []


def installed_names() -> list[str]:
    return sorted(entry_points(group=_GROUP).names)


def installed_packages() -> list[str]:
    """whosaw, and the packages that offer protocols."""
    offering = {entry.module.partition(".")[0] for entry in entry_points(group=_GROUP)}
    return sorted({"whosaw", *offering})


def in_library(file: Path) -> bool:
    return any(file.is_relative_to(library) for library in _LIBRARIES)


def names_a_file(reference: str) -> bool:
    return reference.endswith(".py") or reference.rpartition(":")[0].endswith(".py")


def load_protocol(reference: str, folder: Path = Path()) -> Protocol:
    """Load an installed name, or run "file.py:variable" from `folder` and take that variable."""
    if not names_a_file(reference):
        if reference not in installed_names():
            raise BadInput(unknown("protocol", reference, installed_names()), key=("protocol",))
        installed: Protocol = entry_points(group=_GROUP)[reference].load()
        return installed
    file, _, variable = (f"{reference}:" if reference.endswith(".py") else reference).rpartition(
        ":"
    )
    defined = vars(_run_file((folder / file).resolve()))
    found = {name: value for name, value in defined.items() if isinstance(value, Protocol)}
    if not variable and len(found) == 1:
        return found.popitem()[1]
    if variable not in found:
        raise BadInput(f"{file}: {unknown('protocol', variable, found)}", key=("protocol",))
    return found[variable]


def _run_file(file: Path) -> ModuleType:
    """Run the file's present text, which neither an earlier import nor a stale .pyc may hide."""
    try:
        code = compile(file.read_bytes(), file, "exec", dont_inherit=True)
    except OSError as error:
        raise BadInput(f"cannot read {file}: {error.strerror}", key=("protocol",)) from None
    except SyntaxError as error:
        raise BadInput(error.msg, file=file, line=error.lineno) from None
    module = ModuleType(f"{file.stem}_{sha256(bytes(file)).hexdigest()[:8]}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    try:
        with _beside(file.parent):
            exec(code, vars(module))
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise BadInput(cause, file=file.parent / (failing_line(error) or file.name)) from error
    return module


@contextmanager
def _beside(folder: Path) -> Iterator[None]:
    """Let a file import the modules beside it, and not their namesakes from an earlier folder."""
    for name in _neighbours:
        sys.modules.pop(name, None)
    _neighbours.clear()
    sys.path[:] = [entry for entry in sys.path if entry not in _added_paths]
    _added_paths[:] = [] if str(folder) in sys.path else [str(folder)]
    sys.path += _added_paths
    importlib.invalidate_caches()
    before = set(sys.modules)
    try:
        yield
    finally:
        for name in sys.modules.keys() - before:
            file, top = getattr(sys.modules[name], "__file__", None), folder / name.split(".")[0]
            if file and (Path(file).is_relative_to(top) or Path(file) == top.with_suffix(".py")):
                _neighbours.append(name)


def fingerprint(protocol: Protocol) -> str:
    """A digest of whosaw's version and of the protocol's modules, with those of theirs they use."""
    sources: set[str] = set()
    modules: list[ModuleType] = []
    for part in _code_in(protocol):
        module = inspect.getmodule(part)
        if module is not None and str(getattr(module, "__file__", "")).endswith(".py"):
            modules.append(module)
        elif inspect.isfunction(part):  # a notebook's cell
            sources.add("".join(linecache.getlines(part.__code__.co_filename)))
    packages = {module.__name__.partition(".")[0] for module in modules}
    seen: set[str] = set()
    while modules:
        module = modules.pop()
        if module.__name__ not in seen:
            seen.add(module.__name__)
            linecache.checkcache(module.__file__)
            sources.add("".join(linecache.getlines(str(module.__file__), vars(module))))
            used = (m for value in list(vars(module).values()) for m in _homes(value))
            modules.extend(m for m in used if _is_protocol_code(m, packages))
    return sha256(repr((version("whosaw"), protocol.name, sorted(sources))).encode()).hexdigest()


def _homes(value: Any) -> list[ModuleType]:
    return [module for part in _code_in(value) if (module := inspect.getmodule(part))]


def _code_in(value: Any) -> list[Any]:
    """The modules, classes and functions that a value is, or is made of."""
    if isinstance(value, Protocol):
        parts = [role.behaviour for role in value.roles.values()]
    elif isinstance(value, partial):
        parts = [value.func, *value.args, *value.keywords.values()]
    else:
        named = inspect.ismodule(value) or inspect.isclass(value) or inspect.isroutine(value)
        return [value] if named else []
    return [code for part in parts for code in _code_in(part)]


def _is_protocol_code(module: ModuleType, packages: set[str]) -> bool:
    file, package = getattr(module, "__file__", None) or "", module.__name__.partition(".")[0]
    if not file.endswith(".py") or package == "whosaw":
        return False
    return package in packages or not in_library(Path(file))
