name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: ci/install-packages.sh
      - run: ci/check.sh
      - name: Keep the logs and captures of a failure
        if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: simulation-results
          path: |
            build/**/*.log
            build/**/*.pcap

  interop:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: ci/interop.sh
      - name: Keep the logs and captures
        if: always()
        uses: actions/upload-artifact@v4
        with:
          name: interop-results
          path: build/interop
