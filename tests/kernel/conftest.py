import pytest

from tests.support.kernel import Kernel

PRELUDE = """
import asyncio, sys, threading, time
from ipystream import compare, display_stream, last_result, render
%load_ext ipystream

def slowly(*chunks):
    for chunk in chunks:
        yield chunk
        time.sleep(0.07)

async def aslowly(*chunks):
    for chunk in chunks:
        yield chunk
        await asyncio.sleep(0.07)
"""


@pytest.fixture(scope="module")
def kernel():
    kernel = Kernel()
    try:
        assert kernel.run(PRELUDE).error is None
        yield kernel
    finally:
        kernel.shut_down()
