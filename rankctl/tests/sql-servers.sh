#!/bin/bash
# Runs rankctl's SQL tests against throwaway servers: MariaDB, MySQL without TLS, PostgreSQL with TLS, and
# PostgreSQL through PgBouncer in transaction mode. Installs what is missing. Arguments go to the test program.
set -euo pipefail
cd "$(dirname "$0")/../.."

scripts/require.sh mariadb postgresql pgbouncer openssl python
mysqld=$(scripts/fetch-server.sh mysql8)
# Debian keeps the servers' programs off the PATH.
for folder in /usr/sbin /usr/lib/postgresql/*/bin; do PATH=$folder:$PATH; done

# Not under TMPDIR: a socket's path must be short, and open to the user that PostgreSQL runs as.
scratch=$(mktemp -d /tmp/rankctl-sql.XXXXXX)
password=throwaway-secret
# The servers' time zone, which the tests know. It is far from UTC and has daylight saving.
zone=Australia/Sydney
read -r mysql_port postgres_port < <(python3 -c '
import socket
free = [socket.create_server(("127.0.0.1", 0)) for _ in range(2)]
print(*(each.getsockname()[1] for each in free))')

# A SCRAM secret of one round. The usual 4,096 would take an unoptimised rankctl most of each run.
# shellcheck disable=SC2016
secret=$(python3 -c '
import base64, hashlib, hmac, sys
salted = hashlib.pbkdf2_hmac("sha256", sys.argv[1].encode(), b"salt", 1)
client, server = (hmac.digest(salted, key, "sha256") for key in (b"Client Key", b"Server Key"))
parts = (b"salt", hashlib.sha256(client).digest(), server)
print("SCRAM-SHA-256$1:%s$%s:%s" % tuple(base64.b64encode(part).decode() for part in parts))' "$password")

# PostgreSQL and PgBouncer refuse to run as root, and MySQL must be told to.
as_postgres=(env) as_mysql=()
if [ "$(id -u)" = 0 ]; then
    as_postgres=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups) as_mysql=(--user=root)
fi

servers=()
stop() {
    status=$?
    # SIGQUIT ends each of them at once or soon, and PostgreSQL's children too.
    kill -QUIT "${servers[@]}" 2>/dev/null || true
    wait 2>/dev/null
    [ "$status" = 0 ] || tail -n 8 "$scratch"/*.log >&2 || true
    rm -rf "$scratch"
}
trap stop EXIT
trap 'exit 130' INT TERM

# Each serve_ function makes its data and then becomes the server.
serve_mariadb() {
    local options=(--no-defaults "${as_mysql[@]}" --datadir="$PWD/data" --innodb-log-file-size=16M)
    mariadb-install-db "${options[@]}" --skip-test-db
    TZ=$zone exec mariadbd "${options[@]}" --skip-networking --socket="$PWD/socket" --pid-file="$PWD/pid" \
        --init-file="$scratch/user.sql" --innodb-flush-log-at-trx-commit=0
}

# With autocommit off, as some installations have it.
serve_mysql() {
    local options=(--no-defaults "${as_mysql[@]}" --datadir="$PWD/data" --innodb-redo-log-capacity=16M)
    options+=(--skip-log-bin --performance-schema=OFF --innodb-flush-method=nosync --innodb-doublewrite=OFF)
    "$mysqld" "${options[@]}" --initialize-insecure
    TZ=$zone exec "$mysqld" "${options[@]}" --bind-address=127.0.0.1 --port="$mysql_port" --socket="$PWD/socket" \
        --mysqlx=OFF --tls-version= --autocommit=0 --init-file="$scratch/user.sql"
}

serve_postgres() {
    echo "$secret" >password
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=test \
        -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE
    [ "$(id -u)" != 0 ] || chown -R nobody .
    "${as_postgres[@]}" initdb -D data --no-sync --encoding=UTF8 --no-locale --username=tester \
        --auth=scram-sha-256 --pwfile=password
    exec "${as_postgres[@]}" postgres -D data -h 127.0.0.1 -p "$postgres_port" -k "$PWD" -c fsync=off \
        -c ssl=on -c ssl_cert_file="$PWD/cert.pem" -c ssl_key_file="$PWD/key.pem" \
        -c timezone=$zone -c datestyle='SQL, DMY' -c max_connections=300
}

serve_pgbouncer() {
    echo "\"tester\" \"$secret\"" >users
    printf '%s\n' '[databases]' "* = host=$scratch/postgres port=$postgres_port" '[pgbouncer]' \
        "unix_socket_dir = $PWD" 'pool_mode = transaction' 'auth_type = scram-sha-256' 'auth_file = users' >pgbouncer.ini
    [ "$(id -u)" != 0 ] || chown -R nobody .
    exec "${as_postgres[@]}" pgbouncer pgbouncer.ini
}

echo "CREATE USER tester@localhost IDENTIFIED BY '$password';
GRANT ALL ON *.* TO tester@localhost WITH GRANT OPTION;" >"$scratch/user.sql"
chmod 711 "$scratch"
for server in mariadb mysql postgres pgbouncer; do
    mkdir -m 700 "$scratch/$server"
    (cd "$scratch/$server" && "serve_$server") >"$scratch/$server.log" 2>&1 &
    servers+=($!)
done

# run NAME READY URL [TOOL_URL] runs the tests once the server's log has READY. Each test makes a database of its
# own and puts its name in place of NAME in the URLs. rankctl gets the second URL, if there is one.
run() {
    for _ in $(seq 600); do
        grep -q "$2" "$scratch/$1.log" && break
        for pid in "${servers[@]}"; do kill -0 "$pid"; done
        sleep 0.2
    done
    echo "== $1"
    RANKCTL_TEST_DB=$3 RANKCTL_TEST_TOOL_DB=${4:-$3} \
        "${CARGO:-cargo}" test --locked --workspace --test jobs --test serve -- sql:: "${arguments[@]}"
}

arguments=("$@")
login=tester:$password
direct="postgres://$login@127.0.0.1:$postgres_port/NAME?sslmode=verify-full&sslrootcert=$scratch/postgres/cert.pem"
run postgres 'ready to accept connections' "$direct"
run pgbouncer 'process up' "$direct" "postgres://$login@localhost/NAME?host=$scratch/pgbouncer&port=6432"
run mariadb "socket: '$scratch" "mysql://$login@localhost/NAME?socket=$scratch/mariadb/socket"
run mysql "port: $mysql_port" "mysql://$login@127.0.0.1:$mysql_port/NAME"
