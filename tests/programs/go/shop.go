// An HTTP server with idle connections, and one request that is stuck on a mutex.
package main

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"sync"
)

var stock sync.Mutex

func reserveStock(http.ResponseWriter, *http.Request) {
	fmt.Println()
	stock.Lock()
}

func request(address, path string) net.Conn {
	connection, _ := net.Dial("tcp", address)
	fmt.Fprintf(connection, "GET %s HTTP/1.1\r\nHost: shop\r\n\r\n", path)
	return connection
}

var connections []net.Conn

func visit(address string) {
	for range [20]int{} {
		connection := request(address, "/")
		http.ReadResponse(bufio.NewReader(connection), nil)
		connections = append(connections, connection)
	}
	connections = append(connections, request(address, "/reserve"))
}

func main() {
	stock.Lock()
	http.HandleFunc("/reserve", reserveStock)
	listener, _ := net.Listen("tcp", "127.0.0.1:0")
	go visit(listener.Addr().String())
	http.Serve(listener, nil)
}
