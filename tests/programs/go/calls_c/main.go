// Goroutines in C, in Go that C has called, and in another module. It talks as ../goroutines.go does.
package main

// #include <unistd.h>
// void call_back(void);
// void start_thread(void);
import "C"

import (
	"os"
	"runtime"

	"example.com/library.v2"
	"shop/orders"
)

var arrived = make(chan bool, 2)

//export waitInGo
func waitInGo() {
	arrived <- true
	select {}
}

func main() {
	go func() {
		for {
			C.pause()
		}
	}()
	go func() { C.call_back() }()
	library.Start()
	orders.Start()
	C.start_thread()
	<-arrived
	<-arrived
	os.Stdout.WriteString("ready\n")
	for dump := make([]byte, 1<<20); ; {
		if _, err := os.Stdin.Read(dump); err != nil {
			return
		}
		os.Stdout.Write(append(dump[:runtime.Stack(dump, true)], "\nend\n"...))
	}
}
