#!/usr/bin/env bash
# Lints and type-checks the Python and Node examples. `make test` runs their tests.
set -euo pipefail
cd "$(dirname "$0")"

./install.sh python
(
  cd python
  .venv/bin/pip install --quiet --disable-pip-version-check -r requirements-lint.txt
  .venv/bin/ruff format --check .
  .venv/bin/ruff check .
  .venv/bin/mypy .
)

./install.sh node
npm --prefix node run --silent lint
