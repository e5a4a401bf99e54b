# A front for CMake and the scripts; docs/contributing.md describes each target.
PREFIX ?= /usr/local
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
FUZZ_SECONDS ?= 60

configure = cmake -S . -B build --log-level=WARNING $(CMAKE_FLAGS)
compile = MAKEFLAGS=--no-print-directory cmake --build build -j $(JOBS)
pytest = PYTHONPATH=$(CURDIR)/build/python build/venv/bin/python -m pytest -q -ra
not_quick = conformance docs exhaustive installation outside packaging quantisers upstream

.PHONY: all demo test test-programs conformance upstream outside-data bench lint fuzz exhaustive \
        release-records wheel install clean
.NOTPARALLEL:

all:
	@$(configure) $(if $(wildcard build/CMakeCache.txt),,-DTILEWRIGHT_TESTS=OFF)
	@$(compile)

demo:
	@scripts/setup build
	@$(MAKE) --no-print-directory all
	@scripts/demo

test-programs:
	@scripts/setup build test
	@$(configure) -DTILEWRIGHT_TESTS=ON -DTILEWRIGHT_PYTHON=ON \
	    -DPython_EXECUTABLE=$(CURDIR)/build/venv/bin/python
	@$(compile)

test: test-programs
	ctest --test-dir build -j $(JOBS) --output-on-failure
	$(pytest) tests $(not_quick:%=--ignore=tests/%)

conformance: test-programs
	scripts/conformance
	scripts/conformance tests/quantisers

upstream: test-programs
	scripts/upstream

outside-data: test-programs
	@test -d "$(TT_MLIR_DATA)/mlir" || \
	    { echo "Set TT_MLIR_DATA to a folder as in tests/outside/README.md." >&2; exit 1; }
	$(pytest) tests/outside tests/cli/test_mlir_types.py tests/python/test_mlir_types.py

exhaustive: test-programs
	$(compile) --target exhaustive

bench: test-programs
	@scripts/setup bench
	@$(configure)
	@$(compile) --target bench

lint: test-programs
	@scripts/setup lint
	scripts/lint

fuzz:
	@scripts/setup build test clang
	scripts/fuzz $(FUZZ_SECONDS)

release-records: test-programs
	@scripts/setup abi
	scripts/abi record
	build/venv/bin/python tests/releases/record.py build/tilewright

# auditwheel finds the oldest glibc that will do. With no patcher, it fails on any other library.
wheel:
	@scripts/setup build wheel
	rm -rf build/wheel
	build/venv/bin/python -m build --outdir build/wheel
	build/venv/bin/auditwheel repair --patcher none --wheel-dir dist build/wheel/*.whl

install: all
	cmake --install build --prefix "$(PREFIX)"

clean:
	rm -rf build build-*/
