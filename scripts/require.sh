#!/usr/bin/env bash
# Makes sure that the named tools are there. Installs what is missing with apt or Homebrew, or
# says what to install.
#
#   scripts/require.sh cargo cc libclang server valgrind ...
set -euo pipefail
# shellcheck source=scripts/common.sh
. "$(dirname "$0")/common.sh"

any_exists() {
  local path
  for path in "$@"; do
    if [[ -e $path ]]; then return 0; fi
  done
  return 1
}

# Homebrew's compilers come with Apple's command line tools, and so does libclang.
present() {
  case $1 in
    libclang)
      [[ -n ${LIBCLANG_PATH:-} ]] || xcode-select -p &>/dev/null ||
        any_exists /usr/lib/llvm*/lib/libclang.so* /usr/{,local/}lib{,64}/libclang.so*
      ;;
    profdata) find_profdata >/dev/null ;;
    server) have "$server" && have redis-cli ;;
    mariadb) have mariadb-install-db && have mariadb ;;
    postgresql) have initdb || any_exists /usr/lib/postgresql/*/bin/initdb ;;
    pgbouncer) have pgbouncer || any_exists /usr/sbin/pgbouncer ;;
    python) python3 -c 'import ensurepip, venv' &>/dev/null ;;
    node) have node && have npm ;;
    java) have javac && have mvn ;;
    chromium) have "${CHROMIUM:-chromium}" ;;
    *) have "$1" ;;
  esac
}

# Where Debian has the programs in a package of their own, that one is taken: the full server
# packages would also start a system service.
apt_packages() {
  case $1 in
    cc) echo build-essential ;;
    libclang) echo libclang-dev ;;
    profdata) echo "llvm-$(llvm_version)" ;;
    server) echo redis-tools ;;
    mariadb) echo mariadb-server-core mariadb-client-core ;;
    python) echo python3 python3-venv ;;
    node) echo nodejs npm ;;
    java) echo default-jdk-headless maven ;;
    chromium) echo chromium fonts-dejavu-core ;;
    *) echo "$1" ;;
  esac
}

brew_packages() {
  case $1 in
    cc | libclang) echo llvm ;;
    profdata) echo "llvm@$(llvm_version)" ;;
    server) echo redis ;;
    java) echo openjdk@17 maven ;;
    *) echo "$1" ;;
  esac
}

as_root() {
  if [[ $EUID == 0 ]]; then "$@"; else have sudo && sudo "$@"; fi
}

# Prints the packages that the function $1 names for the remaining arguments.
packages_by() {
  local tool
  for tool in "${@:2}"; do "$1" "$tool"; done | xargs
}

install_with_apt() {
  local packages
  read -ra packages <<<"$(packages_by apt_packages "$@")"
  echo "Installing ${packages[*]} with apt."
  # One unreachable source fails the update, yet the packages may well be in another.
  as_root apt-get update -qq || true
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${packages[@]}" ||
    die "Could not install them. As root, run:  apt-get install ${packages[*]}" "Then try again."
}

# Debian's server is the redis-check-rdb program of redis-tools, called by another name.
link_debian_server() {
  local link=(ln -s /usr/bin/redis-check-rdb /usr/local/bin/redis-server)
  echo "Linking /usr/local/bin/redis-server to the server in redis-tools."
  as_root "${link[@]}" || die "Could not make the link. As root, run:  ${link[*]}"
}

install_missing() {
  local packages
  if have apt-get; then
    install_with_apt "$@"
    if [[ " $* " == *' server '* ]] && ! have "$server"; then link_debian_server; fi
  elif have brew; then
    read -ra packages <<<"$(packages_by brew_packages "$@")"
    brew install "${packages[@]}" || die "Could not install them. Run:  brew install ${packages[*]}"
  else
    die "Missing: ${*/#server/redis-server and redis-cli (7.0 or later)}" \
      "Install these with your package manager, then try again."
  fi
}

check_server_version() {
  local banner
  banner=$("$server" --version)
  [[ $banner =~ v=([0-9]+)\. ]] || die "$server does not look like Redis or Valkey: $banner"
  ((BASH_REMATCH[1] >= 7)) || die "Rankboard needs Redis 7.0 or later, or Valkey. This is: $banner" \
    "Install a newer one, and name it in RANKBOARD_SERVER."
}

missing=()
for tool in "$@"; do
  if present "$tool"; then continue; fi
  if [[ $tool == cargo ]]; then die "Rust is missing. Install it from https://rustup.rs"; fi
  if [[ $tool == server && -n ${RANKBOARD_SERVER:-} ]] && ! have "$server"; then
    die "RANKBOARD_SERVER names $server, which is not a program."
  fi
  if [[ $tool == profdata ]]; then echo "llvm-profdata is missing. This also gives it:  rustup component add llvm-tools"; fi
  missing+=("$tool")
done

if ((${#missing[@]})); then
  install_missing "${missing[@]}"
  for tool in "${missing[@]}"; do
    present "$tool" || die "$tool was installed but is still not found. Is it on PATH?"
  done
fi
if [[ " $* " == *' server '* ]]; then check_server_version; fi
