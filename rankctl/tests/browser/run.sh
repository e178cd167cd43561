#!/usr/bin/env bash
# Lints and type-checks the JavaScript of rankctl's pages, and tests them in Chromium.
#
#   rankctl/tests/browser/run.sh [FILE.test.js ...]
#
#   RANKCTL    the tool's full path, built with its examples (default: the debug build, which this brings up to date)
#   CHROMIUM   the browser (default: chromium, on PATH)
set -euo pipefail
# shellcheck source=rankctl/tests/browser/prepare.sh
. "$(dirname "$0")/prepare.sh"

npm run --silent lint
npm test --silent -- "$@"
