name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    container:
      image: python:${{ matrix.python }}-bookworm # Debian, for its Chromium
      options: --privileged # bubblewrap makes namespaces and mounts /proc, which Docker's defaults forbid
    steps:
      - uses: actions/checkout@v6
      - run: git config --global --add safe.directory '*'
      - run: bash .ci/run
  readme: # its two commands, as a student types them
    runs-on: ${{ matrix.system }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install -r requirements.txt
      - run: pytest
