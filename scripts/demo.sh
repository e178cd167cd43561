#!/usr/bin/env bash
# Runs a throwaway server, a simulated game, shop and fleet, and both of rankctl's services, until Ctrl-C.
#
#   DEMO_PORT      the server's port (6390)
#   SERVE_PORT     that of rankctl serve (8370)
#   CONSOLE_PORT   that of rankctl console (8371)
#   RANKCTL        the tool, with the simulator in examples/ beside it (the release build)
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

: "${DEMO_PORT:=6390}" "${SERVE_PORT:=8370}" "${CONSOLE_PORT:=8371}"
rankctl=${RANKCTL:-$release/rankctl}
simulate=$(dirname "$rankctl")/examples/simulate
url=redis://127.0.0.1:$DEMO_PORT

for name in DEMO_PORT SERVE_PORT CONSOLE_PORT; do
  port=${!name}
  if ! [[ $port =~ ^[1-9][0-9]{0,4}$ ]] || ((port > 65535)); then
    die "$name must be a number from 1 to 65535, not '$port'."
  fi
  if listening "$port"; then
    die "Port $port is in use. Stop what runs there, or choose another:  make demo $name=$((port % 65000 + 10))"
  fi
done
for file in "$module" "$rankctl" "$simulate"; do
  [[ -f $file ]] || die "There is no $file. This builds all that the demo needs:  make demo"
done

folder=$(mktemp -d)
names=()
pids=()

# The last to start is the first to stop, so that none of them sees the server go.
stop() {
  local index
  trap '' INT TERM HUP
  for ((index = ${#pids[@]} - 1; index >= 0; index--)); do
    kill "${pids[index]}" 2>/dev/null || true
    wait "${pids[index]}" 2>/dev/null || true
  done
  rm -rf "$folder"
}
trap stop EXIT
trap 'exit 0' INT TERM HUP

check() {
  local index
  for index in "${!pids[@]}"; do
    if ! kill -0 "${pids[index]}" 2>/dev/null; then
      sleep 0.2 # If Ctrl-C ended it, this shell's own signal is on its way.
      die "The ${names[index]} has stopped:" "$(tail -n 20 "$folder/${names[index]}")"
    fi
  done
}

# Runs the rest of the arguments under the name $1, and waits until they print $2.
start() {
  "${@:3}" >"$folder/$1" 2>&1 &
  pids+=($!)
  names+=("$1")
  until grep -qs "$2" "$folder/$1"; do
    check
    sleep 0.1
  done
}

# The demo has a server of its own, whatever the caller's settings name.
unset RANKCTL_URL RANKCTL_DB RANKCTL_TOKEN
echo "Playing two weeks of history..."
start server 'Ready to accept' "$server" --port "$DEMO_PORT" --bind 127.0.0.1 --dir "$folder" --save '' \
  --loadmodule "$(cd "$(dirname "$module")" && pwd)/$(basename "$module")" --rank.debug-commands yes
start simulator Ready "$simulate" "$url"
start service Listening "$rankctl" serve 'shop:*' 'fleet:*' game:time-trial --url "$url" --listen "127.0.0.1:$SERVE_PORT"
start console Listening "$rankctl" console --allow-writes --url "$url" --listen "127.0.0.1:$CONSOLE_PORT"

cat <<ADDRESSES

  The console     http://127.0.0.1:$CONSOLE_PORT/
  A live table    http://127.0.0.1:$SERVE_PORT/embed/shop:trending
  The query API   http://127.0.0.1:$SERVE_PORT/v1/boards/shop:sellers/top
  The server      redis-cli -p $DEMO_PORT

Ctrl-C stops it all, and nothing is kept.
ADDRESSES
while sleep 0.5; do check; done
