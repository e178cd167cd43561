#!/usr/bin/env bash
# Makes docs/console.png from the demo. It takes the settings of run.sh, and uses the font Inter if that is installed.
set -euo pipefail
# shellcheck source=rankctl/tests/browser/prepare.sh
. "$(dirname "$0")/prepare.sh"

node screenshot.js "$root/docs/console.png"
