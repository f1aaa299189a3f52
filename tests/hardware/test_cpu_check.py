import os
import subprocess
import sys
from dataclasses import replace

import pytest

from hardware import machines as m
from nookvox.hardware.cpu_check import check_cpu, cpu_problem


def verdict(machine):
    return cpu_problem(machine.architecture, machine.bits, machine.cpu_flags)


@pytest.mark.parametrize("machine", [m.PI_ZERO_2, m.N100, m.VM_WITHOUT_AVX, replace(m.N100, cpu_flags=())])
def test_accepted(machine):
    assert verdict(machine) is None


def test_this_machine_is_accepted():
    check_cpu()


def test_a_32_bit_system_on_a_64_bit_kernel_is_refused():
    assert "Raspberry Pi OS (64-bit)" in verdict(m.PI_4_32_BIT)


def test_an_old_cpu_is_not_told_to_change_its_virtual_machine():
    assert verdict(replace(m.N100, cpu_flags=m.X86_V1)).startswith("this CPU lacks SSSE3, SSE4.1, SSE4.2, POPCNT")


def test_a_virtual_machine_is_told_its_fix_with_the_standard_library_alone(tmp_path):
    program = (
        "import sys\n"
        "before = set(sys.modules)\n"
        "from nookvox.hardware.cpu_check import check_cpu\n"
        "try: check_cpu()\n"
        "except Exception as error: print(error)\n"
        "print({name.split('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    variables = os.environ | m.described(m.VM_WITHOUT_SSE4, tmp_path)
    message, imported = subprocess.check_output([sys.executable, "-c", program], env=variables, text=True).splitlines()
    assert "hides SSSE3, SSE4.1, SSE4.2, POPCNT" in message
    assert "Proxmox" in message
    assert imported == "{'nookvox'}"
