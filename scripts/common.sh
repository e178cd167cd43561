# shellcheck shell=bash disable=SC2034
# Paths and helpers for the other scripts, which source this file.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
target=${CARGO_TARGET_DIR:-$root/target}
release=$target/release
library=librankboard.so
if [[ $(uname -s) == Darwin ]]; then library=librankboard.dylib; fi
module=${RANKBOARD_MODULE:-$release/$library}
server=${RANKBOARD_SERVER:-redis-server}

die() {
  printf '%s\n' "$@" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

# Prints the sample configuration, made to load the module from the path $1.
config_for() {
  local line
  while IFS= read -r line; do
    if [[ $line == 'loadmodule '* ]]; then line="loadmodule \"$1\""; fi
    printf '%s\n' "$line"
  done <"$root/redis.conf"
}

# Succeeds if something listens on the loopback port $1.
listening() { (exec 3<>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; }

llvm_version() { rustc -vV | sed -n 's/^LLVM version: \([0-9]*\).*/\1/p'; }

# Prints the llvm-profdata of rustc's own LLVM, as only that reads its counts: rustup's, Debian's or Homebrew's.
find_profdata() {
  local path
  for path in "$(rustc --print target-libdir)"/../bin /usr/lib/llvm-"$(llvm_version)"/bin \
    {/opt/homebrew,/usr/local}/opt/llvm@"$(llvm_version)"/bin; do
    if [[ -x $path/llvm-profdata ]]; then
      echo "$path/llvm-profdata"
      return
    fi
  done
  return 1
}
