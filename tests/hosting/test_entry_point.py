"""The programs' entry points."""

import subprocess
import sys

import pytest


@pytest.mark.parametrize("module", ["nookvox.cli.main", "nookvox.hosting.addon"])
def test_no_library_is_imported_before_the_cpu_check(module):
    program = f"import sys; before = set(sys.modules); import {module}; print(*set(sys.modules) - before)"
    imported = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {name.partition(".")[0] for name in imported} - sys.stdlib_module_names == {"nookvox"}
