"""The Python package, without PyTorch; tests/conformance has the tests that need it."""
