#!/usr/bin/env bash
# Ranks data, outside the checkout, with each thing that a user may start from: the archive, an
# installation, and a git clone with `cargo install --git`. Run `make dist` first.
#
#   .ci/check-package.sh [archive] [installation] [clone]
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/../scripts/common.sh"

work=$(mktemp -d)
port=
pid=
trap 'if [[ -n $pid ]]; then kill "$pid"; wait; fi; rm -rf "$work"' EXIT

free_port() {
  python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])'
}

# Runs the arguments in the background, and waits for $1 in their output.
start() {
  local deadline=$((SECONDS + 1800))
  : >"$work/log"
  "${@:2}" >>"$work/log" 2>&1 &
  pid=$!
  until grep -q "$1" "$work/log"; do
    if ! kill -0 "$pid" 2>/dev/null || ((SECONDS > deadline)); then
      die "${*:2} did not start:" "$(cat "$work/log")"
    fi
    sleep 0.2
  done
}

stop() {
  redis-cli -p "$port" SHUTDOWN
  wait "$pid"
  pid=
}

expect() {
  [[ $2 == *"$1"* ]] || die "Expected: $1" "Got: $2"
}

# Imports a file with the rankctl at $1, adds to it, and reads the ranking back.
rank_with() {
  printf 'member,score\nann,30\nbo,20\ncy,10\n' >"$work/scores.csv"
  "$1" --url "redis://127.0.0.1:$port" import scores "$work/scores.csv"
  redis-cli -p "$port" RANK.INCR scores cy 15 >/dev/null
  expect_ranking
}

expect_ranking() {
  expect '1 ann 30 2 cy 25 3 bo 20' "$(redis-cli -p "$port" RANK.TOP scores | xargs)"
}

check_archive() {
  local archives=("$root"/dist/*.tar.gz)
  (cd "$root/dist" && sha256sum -c ./*.sha256)
  mkdir "$work/archive"
  cd "$work/archive"
  tar -xzf "${archives[0]}" --strip-components=1
  ls LICENSE-MIT LICENSE-APACHE README.md docs/commands.md java/rankboard-{client,spring-boot-starter,flink}-*.jar
  jar tf java/rankboard-kafka-connect-*-plugin.zip | grep '/rankboard-client-.*jar$'
  start 'Ready to accept' "$server" redis.conf --port "$port"
  rank_with ./rankctl
  PORT=$port examples/game.sh >/dev/null
  stop
}

check_installation() {
  make -s -C "$root" tuned install PREFIX="$work/prefix" DESTDIR="$work/staging"
  cmp "$target/tuned/$library" "$work/staging$work/prefix/lib/$library"
  [[ ! -e $work/prefix ]] || die "The installation ignored DESTDIR."
  mv "$work/staging$work/prefix" "$work/prefix"
  mkdir "$work/data"
  cd "$work/data"
  start 'Ready to accept' "$server" "$work/prefix/share/rankboard/redis.conf" --port "$port"
  rank_with "$work/prefix/bin/rankctl"
  stop
  make -s -C "$root" uninstall PREFIX="$work/prefix"
  [[ -z $(find "$work/prefix" -type f) ]] || die "make uninstall left files behind."
}

check_clone() {
  # The checkout's build folder is shared, so that only our own crates are compiled again.
  export CARGO_TARGET_DIR=$target
  git clone -q "file://$root" "$work/clone"
  cd "$work"
  cargo install --locked --git "file://$work/clone" --root "$work/cargo" rankctl
  cd clone
  start 'RANK.TOP demo' make run PORT="$port"
  rank_with "$work/cargo/bin/rankctl"
  expect "Port $port is in use" "$(make run PORT="$port" 2>&1)"
  stop
  start 'RANK.TOP demo' make run PORT="$port"
  expect_ranking
  stop
  [[ -z $(git status --porcelain) ]] || die "make run left files that git does not ignore."
}

if (($# == 0)); then set -- archive installation clone; fi
for check in "$@"; do
  port=$(free_port)
  "check_$check"
  echo "The $check ranks data."
done
