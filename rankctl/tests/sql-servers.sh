#!/bin/bash
# Runs rankctl's SQL tests against a throwaway MariaDB and a throwaway PostgreSQL.
# Both listen only on sockets in a private folder. Arguments go to the test program.
set -euo pipefail
cd "$(dirname "$0")/../.."

# Debian keeps the servers' programs off the PATH.
for folder in /usr/sbin /usr/lib/postgresql/*/bin; do PATH=$folder:$PATH; done
for program in mariadbd mariadb-install-db mariadb initdb pg_ctl; do
    command -v "$program" >/dev/null || { echo "$program is missing: install MariaDB and PostgreSQL" >&2; exit 1; }
done

# Not under TMPDIR: a socket's path must be short, and open to the user that PostgreSQL runs as.
scratch=$(mktemp -d /tmp/rankctl-sql.XXXXXX)
password=throwaway-secret
mariadb_pid=

# PostgreSQL refuses to run as root.
as_postgres() {
    if [ "$(id -u)" = 0 ]; then (cd / && runuser -u nobody -- "$@"); else "$@"; fi
}

stop() {
    status=$?
    if [ -n "$mariadb_pid" ]; then
        kill "$mariadb_pid" 2>/dev/null || true
        wait "$mariadb_pid" || true
    fi
    if [ -f "$scratch/postgres/data/postmaster.pid" ]; then
        as_postgres pg_ctl -D "$scratch/postgres/data" -m immediate stop >/dev/null || true
    fi
    [ "$status" = 0 ] || tail -n 15 "$scratch"/*.log >&2 || true
    rm -rf "$scratch"
}
trap stop EXIT
trap 'exit 130' INT TERM

start_mariadb() {
    local options=(--no-defaults --datadir="$scratch/mariadb/data" --innodb-log-file-size=16M)
    local client=(mariadb --no-defaults --socket="$scratch/mariadb/socket" --user=root)
    [ "$(id -u)" != 0 ] || options+=(--user=root)
    mkdir -m 700 "$scratch/mariadb"
    mariadb-install-db "${options[@]}" --auth-root-authentication-method=normal --skip-test-db >"$scratch/mariadb.log" 2>&1
    mariadbd "${options[@]}" --skip-networking --socket="$scratch/mariadb/socket" \
        --pid-file="$scratch/mariadb/pid" >>"$scratch/mariadb.log" 2>&1 &
    mariadb_pid=$!
    for _ in $(seq 600); do
        "${client[@]}" -e 'SELECT 1' >/dev/null 2>&1 && break
        kill -0 "$mariadb_pid"
        sleep 0.2
    done
    "${client[@]}" -e "CREATE USER tester@localhost IDENTIFIED BY '$password'; GRANT ALL ON *.* TO tester@localhost"
}

start_postgres() {
    mkdir -m 700 "$scratch/postgres"
    echo "$password" >"$scratch/postgres/password"
    if [ "$(id -u)" = 0 ]; then
        chmod 711 "$scratch"
        chown -R nobody "$scratch/postgres"
    fi
    as_postgres initdb -D "$scratch/postgres/data" --no-sync --encoding=UTF8 --no-locale --username=tester \
        --auth=scram-sha-256 --pwfile="$scratch/postgres/password" >"$scratch/postgres.log" 2>&1
    as_postgres pg_ctl -D "$scratch/postgres/data" --wait --timeout=120 -o "-p 5432" \
        -o "-c listen_addresses= -c unix_socket_directories=$scratch/postgres -c fsync=off" start >>"$scratch/postgres.log" 2>&1
}

start_mariadb
start_postgres
# Each test makes a database of its own and puts its name in place of NAME.
for url in "mysql://tester:$password@localhost/NAME?socket=$scratch/mariadb/socket" \
    "postgres://tester:$password@localhost/NAME?host=$scratch/postgres&port=5432"; do
    echo "== ${url%%:*}"
    RANKCTL_TEST_DB=$url "${CARGO:-cargo}" test --locked --workspace --test jobs -- sql:: "$@"
done
