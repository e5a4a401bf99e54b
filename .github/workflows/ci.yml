name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  # On Debian 12, because its Python and glibc give a wheel that serves every user of TT-NN.
  check-and-build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 45
    container:
      image: debian:12
      # The sanitizers turn address randomisation off, which Docker's filter would refuse.
      options: --init --security-opt seccomp=unconfined
    steps:
      - name: Install git and make
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends ca-certificates git make
          git config --system safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
      - run: make wheel
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ runner.arch }}
          path: dist/*.whl
          if-no-files-found: error
