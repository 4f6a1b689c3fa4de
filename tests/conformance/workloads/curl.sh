mkfifo port
cp /usr/include/stdio.h .
python3 -I -S -c '
from http.server import HTTPServer, SimpleHTTPRequestHandler
server = HTTPServer(("127.0.0.1", 0), SimpleHTTPRequestHandler)
with open("port", "w") as port:
    print(server.server_port, file=port)
server.handle_request()
server.handle_request()' &
read -r port < port
curl -sS -o copy "http://127.0.0.1:$port/stdio.h"
curl -sS -4 "http://localhost:$port/missing"
wait
