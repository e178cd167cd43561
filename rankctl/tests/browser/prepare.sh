# shellcheck shell=bash
# Installs the packages and finds the programs, for run.sh and screenshot.sh, which source this file.

cd "$(dirname "${BASH_SOURCE[0]}")" || exit
# shellcheck source=scripts/common.sh
. ../../../scripts/common.sh

[[ -f $module ]] || die "There is no module at $module. Build it with:  make build"
if ! cmp -s package-lock.json node_modules/.installed-lock; then
  npm ci --no-audit --no-fund --loglevel=error
  cp package-lock.json node_modules/.installed-lock
fi
if [[ -z ${RANKCTL:-} ]]; then
  # Built as for the other tests, so that nothing is compiled twice.
  (cd "$root" && cargo test --locked --workspace --no-run --quiet)
  RANKCTL=${CARGO_TARGET_DIR:-$root/target}/debug/rankctl
fi
export RANKCTL RANKBOARD_MODULE=$module RANKBOARD_SERVER=$server
