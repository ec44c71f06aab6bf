name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 75
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          cache: npm
          cache-dependency-path: web/package-lock.json
      - uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface/hub
          key: models-${{ runner.os }}
      - run: python start.py setup
      - name: Fetch a browser where none is on PATH
        if: runner.os != 'Linux'
        shell: bash
        run: |
          python="$(ls .venv/bin/python .venv/Scripts/python.exe 2>/dev/null || true)"
          "$python" -m pip install -c constraints.txt playwright
          "$python" -m playwright install chromium
      - name: A student's journey
        shell: bash
        run: |
          python="$(ls .venv/bin/python .venv/Scripts/python.exe 2>/dev/null || true)"
          "$python" scripts/student_journey.py "$RUNNER_TEMP/cours d'été"
      - run: python start.py test
