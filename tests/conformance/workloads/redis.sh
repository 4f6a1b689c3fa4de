port=$(python3 -I -S -c 'from socket import *; print(create_server(("127.0.0.1", 0)).getsockname()[1])')
client() { redis-cli -h 127.0.0.1 -p "$port" "$@"; }
redis-server --bind 127.0.0.1 --port "$port" --appendonly yes &
until client ping; do sleep 0.05; done
redis-benchmark -h 127.0.0.1 -p "$port" -t set,get -n 100 -c 4 -q
client bgsave
client shutdown nosave
wait
