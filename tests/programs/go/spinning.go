// One goroutine spins with a mutex, which the main one waits for. With an argument, the main one
// instead repeats the function of that name.
package main

import (
	"fmt"
	"os"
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

var sum int
var kept []*[40]int

//go:noinline
func leaf(n int) int { return n*31 + 7 }

//go:noinline
func middle(n int) int { return leaf(n) + leaf(n+1) }

func calls() {
	for n := 0; n < 1000; n++ {
		sum += middle(n)
	}
}

func clock() { sum += time.Now().Nanosecond() }

func allocate() {
	kept = nil
	for n := 0; n < 20000; n++ {
		kept = append(kept, new([40]int))
	}
}

func main() {
	if len(os.Args) > 1 {
		work := map[string]func(){"calls": calls, "clock": clock, "allocate": allocate}[os.Args[1]]
		for fmt.Println("ready"); ; {
			work()
		}
	}
	go hold()
	for atomic.LoadInt64(&count) == 0 {
		time.Sleep(time.Millisecond)
	}
	fmt.Println("ready")
	ledger.Lock()
}
