#!/usr/bin/env bash
# Coverage-guided fuzzing of the parsers and the loader, for SOAK_SECONDS in all (default 60).
# It sets the flags that cargo-fuzz would, so that the stable toolchain and a C++ compiler suffice.
# A failing input is left in fuzz/artifacts/.
set -euo pipefail
cd "$(dirname "$0")"

each=$(((${SOAK_SECONDS:-60} + 2) / 3))
host=$(rustc -vV | sed -n 's/^host: //p')
[ -f Cargo.lock ] || cp ../Cargo.lock .
coverage=(level=4 inline-8bit-counters pc-table trace-compares)
# Naming the target keeps these flags off build scripts.
RUSTFLAGS="--cfg fuzzing -Cpasses=sancov-module ${coverage[*]/#/-Cllvm-args=-sanitizer-coverage-}" \
  cargo build --quiet --release --target "$host" --target-dir target

mkdir -p artifacts corpus/{text,commands,record}
fuzz() {
  local target=$1
  shift
  "target/$host/release/$target" -seed="${FUZZ_SEED:-1}" -max_len=1024 -timeout=30 -artifact_prefix=artifacts/ \
    "corpus/$target" "$@" >"artifacts/$target.log" 2>&1 || { tail -n 40 "artifacts/$target.log" && exit 1; }
  echo "$target: $(tail -n 1 "artifacts/$target.log")"
}
fuzz text seeds/text -max_total_time="$each"
fuzz commands seeds/commands -max_total_time="$each"
RECORD_CORPUS=corpus/record fuzz commands seeds/commands -runs=0 >/dev/null
fuzz record -max_total_time="$each"
