// Blocks goroutines in several ways, for tests/fuzz/runtime_fuzzer.cpp.
package main

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"
)

func inlined(depth int, last func()) { descend(depth-1, last) }

//go:noinline
func descend(depth int, last func()) {
	if depth > 0 {
		inlined(depth, last)
	} else {
		last()
	}
}

func receive[T any](from chan T) T { return <-from }

func main() {
	var held sync.Mutex
	held.Lock()
	never, other := make(chan int), make(chan int)
	waits := []func(){
		held.Lock,
		func() { receive(never) },
		func() { time.Sleep(1000 * time.Hour) },
		func() {
			select {
			case <-never:
			case other <- 1:
			}
		},
		func() {
			defer func() { receive(never) }()
			var missing *int
			*missing = 1
		},
		func() {},
	}
	for index, wait := range waits {
		go descend(index, wait)
	}
	runtime.GC()
	fmt.Println("main.descend main.inlined select")
	os.Stdin.Read(make([]byte, 1))
}
