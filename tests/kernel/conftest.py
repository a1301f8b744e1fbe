import os
import sys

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


# `make test` sets COLAB_PYTHON to an environment with Colab's versions.
@pytest.fixture(scope="module", params=["newest", "colab"])
def kernel(request):
    python = os.environ.get("COLAB_PYTHON") if request.param == "colab" else sys.executable
    if not python:
        pytest.skip("COLAB_PYTHON is not set")
    kernel = Kernel(python)
    try:
        assert kernel.run(PRELUDE).error is None
        yield kernel
    finally:
        kernel.shut_down()
