"""Tells the user's own modules from installed ones, which a worker must have in the same form."""

import platform
import sys
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from importlib.machinery import NamespaceLoader
from importlib.metadata import packages_distributions
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from whosaw.runtime.loading import in_library, installed_packages


def own_modules() -> list[ModuleType]:
    return [
        module
        for name, module in list(sys.modules.items())
        if isinstance(module, ModuleType)
        and name == vars(module).get("__name__")
        and _is_own(name.partition(".")[0], _file_of(module))
    ]


def _file_of(module: ModuleType) -> str | None:
    """For a folder without an `__init__.py`, where that would be."""
    names = vars(module)
    if (file := names.get("__file__")) or not isinstance(names.get("__loader__"), NamespaceLoader):
        return file
    return next((f"{folder}/__init__.py" for folder in names["__path__"]), None)


def imports_own(name: str, file: str) -> bool:
    """Whether an `import` statement in this file asks for one of the user's modules."""
    package = name.partition(".")[0]
    beside = Path(file).parent / package
    found = filter(Path.exists, [beside.with_name(f"{beside.name}.py"), beside / "__init__.py"])
    loaded = _file_of(sys.modules[package]) if sys.modules.get(package) else None
    return _is_own(package, loaded or next(map(str, found), None))


@cache
def _is_own(package: str, file: str | None) -> bool:
    if not file or not file.endswith(".py") or package in _installed():
        return False
    return not in_library(Path(file))


@cache
def _installed() -> set[str]:
    return {*sys.stdlib_module_names, *packages_distributions(), *installed_packages()}


def packages_in_use() -> tuple[str, ...]:
    return tuple(name for name in installed_packages() if name in sys.modules)


@cache
def code_of(packages: Sequence[str]) -> str:
    """This machine's Python and its copy of the packages, to compare with another's."""
    digest = sha256()
    for package in packages:
        spec = find_spec(package)
        for folder in (spec and spec.submodule_search_locations) or ():
            for file in sorted(Path(folder).rglob("*.py")):
                digest.update(file.read_bytes())
    python = ".".join(platform.python_version_tuple()[:2])
    return f"Python {python} and code {digest.hexdigest()[:12]}"
