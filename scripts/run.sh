#!/usr/bin/env bash
# Runs a server with the module and the repository's redis.conf, until Ctrl-C.
#
#   PORT   the port (6379)
#   DATA   the data folder (data/PORT, so that two servers never share their files)
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

port=${PORT:-6379}
data=${DATA:-$root/data/$port}

if ! [[ $port =~ ^[1-9][0-9]{0,4}$ ]] || ((port > 65535)); then
  die "PORT must be a number from 1 to 65535, not '$port'."
fi
if listening "$port"; then
  die "Port $port is in use. Stop what runs there, or choose another:  make run PORT=$((port % 65535 + 1))"
fi
[[ -f $module ]] || die "There is no module at $module. Build it with:  make build"

# Runs beside the server, so that the hints come after its start-up log.
print_hints_when_ready() {
  local cli="redis-cli -p $port"
  until [[ $($cli PING 2>/dev/null) == PONG ]]; do
    kill -0 $$ 2>/dev/null || return 0
    sleep 0.1
  done
  cat <<HINTS

Rankboard is ready on port $port, with its data in $data. Ctrl-C stops it.
In another terminal, try:

  $cli RANK.INCR demo ann 120
  $cli RANK.INCR demo bo 95
  $cli RANK.TOP demo
  $cli RANK.NEAR demo bo
  PORT=$port examples/game.sh

HINTS
}

mkdir -p "$data"
config_for "$(cd "$(dirname "$module")" && pwd)/$(basename "$module")" >"$data/redis.conf"
print_hints_when_ready &
exec "$server" "$data/redis.conf" --port "$port" --dir "$data"
