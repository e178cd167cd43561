#!/usr/bin/env bash
# Builds the module with profile-guided optimisation: once with counters, which a private server fills by
# running training.awk, and once more by those counts. `make tuned` calls it. The library goes to tuned/ in the
# build folder, and is made again only when something that goes into it has changed.
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

mkdir -p "$target/tuned"
target=$(cd "$target" && pwd)
built=$target/tuning/$library
# Cargo cannot tell, as its folder has each of the two builds in turn.
inputs=$({
  rustc -vV && echo "${RUSTFLAGS:-}" && cd "$root"
  find src Cargo.toml Cargo.lock scripts/{tune.sh,training.awk} -type f -exec cksum {} + | sort
} | cksum)
if [[ -f $target/tuned/$library && $(cat "$target/tuned/inputs" 2>/dev/null) == "$inputs" ]]; then
  # `sudo make install` goes by which library was built last.
  touch "$target/tuned/$library"
  exit
fi

unset REDISCLI_AUTH
# A socket's path must be short, so this is not in the build folder.
work=$(mktemp -d)
pid=
trap 'if [[ -n $pid ]]; then kill "$pid" 2>/dev/null || true; wait; fi; rm -rf "$work"' EXIT

compile() { cargo rustc --manifest-path "$root/Cargo.toml" --locked --profile tuning -p rankboard --lib -- "$@"; }

ask() { redis-cli -e -s "$work/socket" "$@"; }

# redis-cli takes minutes to read so many replies, so errors are looked for in the server's counters.
send() {
  { echo 'CLIENT REPLY OFF' && awk -v part="$1" -f "$root/scripts/training.awk" && echo 'CLIENT REPLY ON'; } |
    ask --pipe --pipe-timeout 1800
  if ask INFO errorstats rank | grep -E '^errorstat|^rank_(feed_errors|panics|refused_records):[1-9]' >&2; then
    die "The training's part '$1' met those errors."
  fi
}

# Waits until the background has nothing more to do.
settle() {
  local before=none slices=
  until [[ $slices == "$before" ]]; do
    before=$slices
    sleep 0.5
    slices=$(ask INFO rank | grep '_slices:')
  done
}

train() {
  local day=86400000 noon
  noon=$((($(date +%s) / 86400 + 1) * day + day / 2))
  LLVM_PROFILE_FILE=$work/counts.profraw "$server" --port 0 --unixsocket "$work/socket" --dir "$work" \
    --save '' --appendonly yes --auto-aof-rewrite-percentage 0 --enable-debug-command yes \
    --loadmodule "$built" --rank.debug-commands yes >"$work/log" &
  pid=$!
  until ask PING &>/dev/null; do
    kill -0 "$pid" 2>/dev/null || die "The training's server did not start:" "$(cat "$work/log")"
    sleep 0.1
  done
  ask RANK.DEBUG CLOCK "$noon"
  send fill
  send play
  # Loading the AOF takes the way of a replica's writes.
  ask DEBUG LOADAOF
  ask DEBUG RELOAD
  send close
  ask RANK.DEBUG CLOCK $((noon + 2 * day))
  settle
  # The counts are written at exit.
  ask SHUTDOWN NOSAVE
  wait "$pid"
  pid=
}

compile -Cprofile-generate
echo "Training the module."
train >/dev/null
"$(find_profdata)" merge -o "$work/counts.profdata" "$work/counts.profraw"
# Code that the training misses is to stay quick, rather than be made small.
compile -Cprofile-use="$work/counts.profdata" -Cllvm-args=-pgso=false
install -m 755 "$built" "$target/tuned/$library"
echo "$inputs" >"$target/tuned/inputs"
