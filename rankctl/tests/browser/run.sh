#!/usr/bin/env bash
# Lints and type-checks the JavaScript of rankctl's pages, and tests them in Chromium.
#
#   rankctl/tests/browser/run.sh [install | FILE.test.js ...]
#
#   RANKCTL    the tool, built already (default: the debug build, which this brings up to date)
#   CHROMIUM   the browser (default: chromium, on PATH)
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=scripts/common.sh
. ../../../scripts/common.sh

if ! cmp -s package-lock.json node_modules/.installed-lock; then
  npm ci --no-audit --no-fund --loglevel=error
  cp package-lock.json node_modules/.installed-lock
fi
if [[ ${1:-} == install ]]; then exit; fi

[[ -f $module ]] || die "There is no module at $module. Build it with:  make build"
if [[ -z ${RANKCTL:-} ]]; then
  (cd "$root" && cargo build --locked -p rankctl --bins --examples)
  RANKCTL=${CARGO_TARGET_DIR:-$root/target}/debug/rankctl
fi
export RANKCTL RANKBOARD_MODULE=$module RANKBOARD_SERVER=$server

npm run --silent lint
npm test --silent -- "$@"
