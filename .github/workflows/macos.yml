# .ci/run covers Linux. This has yet to run: docs/how-to/macos.md says what it would prove.
name: macOS

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  macos:
    runs-on: macos-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install tox .
      - name: Check the types of the code that only macOS runs
        run: tox -e types -- --platform darwin mjolnir/system
      - name: Test, with workers on the system's Python
        run: tox -e without-linux
        env:
          MJ_TEST_WORKER_PYTHON: /usr/bin/python3
      - name: Run a session under launchd
        if: ${{ !cancelled() }}
        run: |
          mj service install
          mj service install
          mj run --profile shell 'echo work > made'
          mj daemon restart
          mj apply
          grep -qx work made
          mj service uninstall
