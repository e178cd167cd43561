#!/usr/bin/env bash
# Installs an example's dependencies into its own folder, unless they are up to date.
#
#   examples/install.sh python | node
set -euo pipefail
cd "$(dirname "$0")"

case ${1:-} in
  python)
    ../scripts/require.sh python
    cd python
    if cmp -s requirements.txt .venv/requirements.txt; then exit; fi
    python3 -m venv .venv
    .venv/bin/pip install --quiet --disable-pip-version-check -r requirements.txt
    cp requirements.txt .venv/
    ;;
  node)
    ../scripts/require.sh node
    cd node
    if cmp -s package-lock.json node_modules/.installed-lock; then exit; fi
    npm ci --no-audit --no-fund --loglevel=error
    cp package-lock.json node_modules/.installed-lock
    ;;
  *)
    echo "Usage: $0 python | node" >&2
    exit 2
    ;;
esac
