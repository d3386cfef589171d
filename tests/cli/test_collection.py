"""Commands that run without end must not pile up cyclic garbage. `make soak` measures the daemon's memory itself."""

import subprocess
import sys

import pytest

# Starts a command as the real program does, then drops 50,000 cycles and prints how many are still held.
PROBE = """
import weakref
from listwatch.cli import main

class Cycle:
    def __init__(self):
        self.me = self

try:
    main()
except SystemExit:
    pass
held = weakref.WeakSet()
for number in range(50_000):
    cycle = Cycle()
    if number % 100 == 0:
        held.add(cycle)
print(len(held) * 100)
"""


@pytest.mark.parametrize("command", ["daemon", "serve", "changes"])
def test_a_command_without_end_frees_its_cycles_soon(command):
    probe = subprocess.run([sys.executable, "-c", PROBE, command, "--help"], capture_output=True, text=True, check=True)
    assert int(probe.stdout.splitlines()[-1]) < 10_000
