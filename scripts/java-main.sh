#!/usr/bin/env bash
# Compiles a module of java/ and runs one of its classes.
#
#   scripts/java-main.sh MODULE CLASS [ARGUMENT...]
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

mvn -B -q -f "$root/java" -pl "$1" -am compile dependency:build-classpath \
  -DincludeScope=runtime -Dmdep.outputFile=target/classpath
built=$root/java/$1/target
RANKBOARD_MODULE=$module exec java -Dlog4j2.StatusLogger.level=OFF -cp "$built/classes:$(cat "$built/classpath")" "${@:2}"
