"""One cocotb test for each way that a test can end."""

import os

import cocotb
from cocotb.triggers import Timer


async def add(dut, a, b):
    dut.a.value, dut.b.value = a, b
    await Timer(10, "ns")
    return int(dut.sum.value)


@cocotb.test()
async def carries(dut):
    top = 2 ** len(dut.a) - 1
    assert await add(dut, top, 1) == top + 1


@cocotb.test()
async def wrong_sum(dut):
    assert await add(dut, 1, 2) == 4


@cocotb.test(expect_fail=True)
async def fails_as_expected(dut):
    assert await add(dut, 1, 1) == 3


@cocotb.test(skip=True)
async def skipped(dut):
    assert await add(dut, 0, 0) == 0


@cocotb.test()
async def design_complains(dut):
    assert await add(dut, 77, 1) == 78


@cocotb.test()
async def last(dut):
    if os.environ.get("DIE"):
        os._exit(0)
    assert await add(dut, 2, 2) == 4
