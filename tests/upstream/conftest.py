"""Tests that construct tt-metal's own models. scripts/upstream runs them."""

import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def tt_metal_models():
    if not os.environ.get("TT_METAL_MODELS"):
        pytest.skip("needs a tt-metal source tree: run `make upstream TT_METAL_MODELS=DIR`")
