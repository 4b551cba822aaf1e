import importlib
import inspect
import subprocess
import sys

import pytest

import whosaw

PROMISED = {
    "whosaw": "Baskets Domain Integers Message Params Party Protocol Ratings Reals Table Together "
    "World audit audit_async replay run run_async testing verify",
    "whosaw.testing": "assert_matches_ideal assert_no_leak assert_order_independent worlds",
    "whosaw.primitives": "Encrypted paillier_key",
    "whosaw.hazmat": "raw",
}


@pytest.mark.parametrize("name", PROMISED)
def test_public_names_exist_and_are_documented(name):
    module = importlib.import_module(name)
    assert set(PROMISED[name].split()) <= set(module.__all__)
    public = {name: getattr(module, name) for name in module.__all__}
    defined = {n: v for n, v in public.items() if inspect.isfunction(v) or inspect.isclass(v)}
    assert [name for name, value in defined.items() if not inspect.getdoc(value)] == []


def test_audit_stays_the_function_once_its_package_is_loaded():
    importlib.import_module("whosaw.audit.results")
    assert inspect.isfunction(whosaw.audit)


def test_a_small_run_imports_nothing_heavy():
    script = "import sys, whosaw; whosaw.run('secure-sum', [1, 2, 3]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"hypothesis", "pandas", "phe", "pytest", "rich", "scipy"} & set(loaded)
