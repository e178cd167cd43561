#!/usr/bin/env bash
# Prints the path of a newer server to test on, first installing it from conda-forge if need be.
#
#   make test-server RANKBOARD_SERVER=$(scripts/fetch-server.sh valkey9)
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

package=
case ${1:-} in
  redis8) program=redis-server version=8.8 ;;
  valkey9) program=valkey-server version=9.1 ;;
  mysql8) program=mysqld package=mysql-server version=8.4 ;;
  *) die "Usage: $0 redis8 | valkey9 | mysql8" ;;
esac

folder=${XDG_CACHE_HOME:-$HOME/.cache}/rankboard/$1
if [[ $("$folder/bin/$program" --version 2>/dev/null) != *[=\ ]"$version."* ]]; then
  have micromamba || die "micromamba is needed to install $program $version from conda-forge." \
    "See https://mamba.readthedocs.io"
  rm -rf "$folder"
  micromamba create -y -q -p "$folder" -c conda-forge "${package:-$program}=$version" >&2
fi
echo "$folder/bin/$program"
