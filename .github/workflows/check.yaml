name: check

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, macos-15-intel, windows-latest]
    defaults:
      run:
        shell: bash
    steps:
      # The tests' files must keep their line ends.
      - run: git config --global core.autocrlf false

      - uses: actions/checkout@v4

      - uses: r-lib/actions/setup-pandoc@v2

      # On Windows this also puts Rtools' compiler and make on the path.
      - uses: r-lib/actions/setup-r@v2
        with:
          use-public-rspm: true

      - uses: r-lib/actions/setup-r-dependencies@v2
        with:
          extra-packages: any::rcmdcheck

      - name: Test the core and the runner against known loads
        run: |
          git clone --quiet --depth 1 --branch v2.4.11 https://github.com/doctest/doctest "$RUNNER_TEMP/doctest"
          settings=("DOCTEST=$RUNNER_TEMP/doctest/doctest")
          if [[ $RUNNER_OS == Windows ]]; then
            libs=$(sed -n 's/^PKG_LIBS = //p' src/Makevars.win)
            settings+=(EXE=.exe "LIBS=-static $libs")
          fi
          make -j 3 -f tests/core/Makefile test "${settings[@]}"

      - uses: r-lib/actions/check-r-package@v2
        if: ${{ !cancelled() }}
