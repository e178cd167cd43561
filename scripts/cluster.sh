#!/usr/bin/env bash
# Runs a cluster of three primaries, each with a replica, on loopback until Ctrl-C.
#
#   PORT    the first of six ports (7001)
#   PORTS   or all six, separated by spaces
#   DATA    the data folder (data/cluster-PORT); a later run carries on with it
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

# Each node also listens 10000 above its port, for the cluster bus.
check_port() {
  if ! [[ $1 =~ ^[1-9][0-9]{0,4}$ ]] || (($1 > 55535)); then
    die "A cluster's ports are numbers from 1 to 55535, not '$1'."
  fi
  if listening "$1" || listening $(($1 + 10000)); then
    die "Port $1 or $(($1 + 10000)) is in use. Stop what runs there, or choose others:  make cluster PORT=7101"
  fi
}

if [[ -n ${PORTS:-} ]]; then
  read -ra ports <<<"$PORTS"
else
  first=${PORT:-7001}
  check_port "$first"
  ports=("$first" $((first + 1)) $((first + 2)) $((first + 3)) $((first + 4)) $((first + 5)))
fi
((${#ports[@]} == 6)) || die "PORTS must name six ports."
for port in "${ports[@]}"; do check_port "$port"; done
[[ -f $module ]] || die "There is no module at $module. Build it with:  make build"
data=${DATA:-$root/data/cluster-${ports[0]}}

pids=()
stop_nodes() {
  local running
  # A node refuses to stop while it writes its first AOF, as a replica does after a sync, so ask again.
  while running=$(jobs -pr) && [[ -n $running ]]; do
    # shellcheck disable=SC2086
    kill $running 2>/dev/null || true
    sleep 0.2
  done
}

start_node() {
  local dir=$data/$1
  mkdir -p "$dir"
  config_for "$(cd "$(dirname "$module")" && pwd)/$(basename "$module")" >"$dir/redis.conf"
  "$server" "$dir/redis.conf" --port "$1" --dir "$dir" --cluster-enabled yes \
    --cluster-node-timeout 5000 --repl-diskless-sync-delay 0 >>"$dir/server.log" 2>&1 &
  pids+=($!)
}

# Waits until every node's reply to the remaining arguments contains $1.
await() {
  local index deadline=$((SECONDS + 60))
  for index in "${!ports[@]}"; do
    until [[ $(redis-cli -p "${ports[index]}" "${@:2}" 2>/dev/null) == *"$1"* ]]; do
      if ((SECONDS > deadline)) || ! kill -0 "${pids[index]}" 2>/dev/null; then
        die "The node on port ${ports[index]} did not come up. See $data/${ports[index]}/server.log"
      fi
      sleep 0.1
    done
  done
}

trap stop_nodes EXIT
trap 'exit 0' INT TERM
for port in "${ports[@]}"; do start_node "$port"; done
await PONG PING
if [[ $(redis-cli -p "${ports[0]}" CLUSTER INFO) == *cluster_slots_assigned:0* ]]; then
  redis-cli --cluster create "${ports[@]/#/127.0.0.1:}" --cluster-replicas 1 --cluster-yes \
    >"$data/create.log" 2>&1 || die "Could not form the cluster. See $data/create.log"
fi
await cluster_state:ok CLUSTER INFO

cat <<HINTS
The cluster is ready on ports ${ports[*]}, with its data in $data. Ctrl-C stops it.
In another terminal, try (after make rankctl):

  export RANKCTL_URL=redis://127.0.0.1:${ports[0]}
  printf 'member,score\nann,120\nbo,95\ncy,110\n' | target/release/rankctl import demo - --shards 16
  target/release/rankctl top demo --shards 16
  target/release/rankctl near demo cy --shards 16
HINTS
wait
