"""Runs one cocotb test at several widths, as pytest cases."""

from pathlib import Path

import pytest

try:
    from cocotb_tools.runner import get_runner
except ImportError:
    from cocotb.runner import get_runner

HERE = Path(__file__).parent


@pytest.mark.parametrize("width", [4, 8, 12])
def test_width(width):
    runner, build = get_runner("icarus"), HERE / "sim_build" / f"w{width}"
    runner.build(sources=[HERE / "adder.v"], hdl_toplevel="adder", parameters={"WIDTH": width}, build_dir=build)
    runner.test(hdl_toplevel="adder", test_module="adder_tests", testcase="carries", build_dir=build, seed=5)


@pytest.mark.skip(reason="needs another simulator")
def test_skipped():
    raise AssertionError
