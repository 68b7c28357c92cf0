# Runs MariaDB, or the MySQL in $ROWGATE_MYSQL_BIN, in the directory $1 until standard input closes,
# then removes it. The other arguments are the server's. It obeys the lines "start" and "stop", and
# answers each with "done", or else with what went wrong.
home=$1
shift
PATH=$PATH:/usr/sbin:/usr/libexec
common="--no-defaults --user=$(id -un) --datadir=$home/data --tmpdir=$home --innodb-flush-log-at-trx-commit=2"
server=

stop() {
    [ -z "$server" ] || { kill -9 "$server"; wait "$server"; }
    server=
    rm -f "$home/socket" "$home/socket.lock"
}
trap 'stop; rm -rf "$home"' EXIT
trap 'exit 1' HUP INT PIPE TERM

# shellcheck disable=SC2086 # These are lists of options.
start() {
    if [ -n "$ROWGATE_MYSQL_BIN" ]; then
        [ -d "$home/data" ] || "$ROWGATE_MYSQL_BIN/mysqld" $common --initialize-insecure || return
        "$ROWGATE_MYSQL_BIN/mysqld" $common --mysqlx=0 --skip-log-bin --gtid-mode=OFF --enforce-gtid-consistency=OFF \
            --socket="$home/socket" "$@" &
    else
        common="$common --innodb-log-file-size=8M --character-set-server=utf8mb4"
        [ -d "$home/data" ] || mariadb-install-db $common --auth-root-authentication-method=normal --skip-test-db || return
        mariadbd $common --socket="$home/socket" "$@" &
    fi
    server=$!
    until "$CLIENT" --no-defaults --user=root --socket="$home/socket" --execute='do 1' 2>/dev/null; do
        kill -0 "$server" || return
        sleep 0.1
    done
}

while read -r order; do
    if "$order" "$@" </dev/null >>"$home/log" 2>&1; then echo "done"; else tail -n 10 "$home/log" | tr '\n' ' '; echo; fi
done
