// One goroutine spins with a mutex, which the main one waits for.
package main

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

var ledger sync.Mutex
var count int64

//go:noinline
func countForever() {
	for atomic.AddInt64(&count, 1) > 0 {
	}
}

func hold() {
	ledger.Lock()
	countForever()
	ledger.Unlock()
}

func main() {
	go hold()
	for atomic.LoadInt64(&count) == 0 {
		time.Sleep(time.Millisecond)
	}
	fmt.Println("ready")
	ledger.Lock()
}
