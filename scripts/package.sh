#!/usr/bin/env bash
# Packs or installs what `make` has built.
#
#   scripts/package.sh dist                  an archive and its checksum, in dist/
#   scripts/package.sh install | uninstall   under $DESTDIR$PREFIX
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

prefix=${PREFIX:-/usr/local}
[[ $prefix == /* ]] || prefix=$PWD/$prefix
destination=${DESTDIR:-}$prefix
umask 022

check_built() {
  local file
  for file in "$module" "$release/rankctl"; do
    [[ -f $file ]] || die "$file is missing. Run make first."
  done
}

# Copies the manual, the example scripts and the licences into the folder $1.
copy_papers() {
  mkdir -p "$1/docs" "$1/examples"
  install -m 644 "$root"/{README.md,LICENSE-MIT,LICENSE-APACHE} "$1"
  cp -R "$root/docs/." "$1/docs"
  install -m 755 "$root"/examples/{game,shop,riders}.sh "$1/examples"
}

# Copies the jars, with their Maven descriptions, and the Connect plugin into the folder $1.
copy_java() {
  local part plugin=$root/java/kafka-connect/target/rankboard-kafka-connect-$2-plugin.zip
  [[ -f $plugin ]] || die "$plugin is missing. Run make java first."
  mkdir -p "$1"
  install -m 644 "$plugin" "$1"
  install -m 644 "$root/java/pom.xml" "$1/rankboard-parent-$2.pom"
  for part in client spring-boot-starter flink; do
    install -m 644 "$root/java/$part/target/rankboard-$part-$2.jar" "$1"
    install -m 644 "$root/java/$part/pom.xml" "$1/rankboard-$part-$2.pom"
  done
}

make_archive() {
  local version name
  version=$(sed -n 's/^version = "\(.*\)"$/\1/p' "$root/Cargo.toml")
  name=rankboard-$version-$(uname -s | tr '[:upper:]' '[:lower:]')-$(uname -m)
  mkdir -p "$root/dist"
  cd "$root/dist"
  rm -rf "$name"
  copy_papers "$name"
  copy_java "$name/java" "$version"
  install -m 755 "$module" "$name/$library"
  install -m 755 "$release/rankctl" "$name"
  config_for "./$library" >"$name/redis.conf"
  tar -czf "$name.tar.gz" "$name"
  rm -r "$name"
  if have sha256sum; then sha256sum "$name.tar.gz"; else shasum -a 256 "$name.tar.gz"; fi \
    >"$name.tar.gz.sha256"
  echo "Packed dist/$name.tar.gz"
}

# `install` replaces a file rather than writing into it, which a running server would not survive.
install_files() {
  mkdir -p "$destination"/{bin,lib,share/rankboard}
  install -m 755 "$module" "$destination/lib/$library"
  install -m 755 "$release/rankctl" "$destination/bin"
  config_for "$prefix/lib/$library" >"$destination/share/rankboard/redis.conf"
  copy_papers "$destination/share/doc/rankboard"
  echo "Installed $module and rankctl under $destination."
  echo "Add this line to your server's configuration:"
  echo "  loadmodule $prefix/lib/$library"
}

uninstall_files() {
  rm -f "$destination"/{bin/rankctl,"lib/$library",share/rankboard/redis.conf}
  rm -rf "$destination/share/doc/rankboard"
  # The folder stays if a server has put data in it.
  rmdir "$destination/share/rankboard" 2>/dev/null || true
}

case ${1:-} in
  dist) check_built; make_archive ;;
  install) check_built; install_files ;;
  uninstall) uninstall_files ;;
  *) die "Usage: $0 dist | install | uninstall" ;;
esac
