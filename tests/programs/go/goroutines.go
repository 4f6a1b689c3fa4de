// Goroutines to list. It runs in a guest too.
//
//	waits             one in each kind of wait, and an HTTP server whose handlers are stuck
//	churn             they come and go, spin, and grow and shrink their stacks
//	crowd COUNT DEPTH that many, each below that many calls
//
// It prints "ready", and then answers each line of stdin with runtime.Stack and "end".
package main

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"os"
	"reflect"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

var never = make(chan int)

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func inlinedInner() { <-never }
func inlinedOuter() { inlinedInner() }

//go:noinline
func generic[T any](channel chan T) T { return <-channel }

type account struct{ balance [4]int }

//go:noinline
func (a account) audit() { make(chan int) <- a.balance[0] }

//go:noinline
func descend(depth int, arrived *sync.WaitGroup) {
	if depth > 1 {
		descend(depth-1, arrived)
		return
	}
	arrived.Done()
	<-never
}

//go:noinline
func largeFrame(index int) byte {
	var buffer [200000]byte
	buffer[<-never] = 1
	return buffer[index]
}

//go:noinline
func dereference(pointer *int) int { return *pointer }

func serveStuckHandlers(lock *sync.Mutex, arrived *sync.WaitGroup) {
	http.HandleFunc("/lock", func(http.ResponseWriter, *http.Request) { arrived.Done(); lock.Lock() })
	http.HandleFunc("/wait", func(_ http.ResponseWriter, request *http.Request) {
		arrived.Done()
		<-request.Context().Done()
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	go http.Serve(listener, nil)
	client := http.Client{Transport: &http.Transport{}}
	for _, path := range []string{"/lock", "/lock", "/lock", "/wait"} {
		arrived.Add(1)
		go client.Get("http://" + listener.Addr().String() + path)
	}
}

var pipeWriter *os.File // keeps it from being closed

func waits() {
	var arrived, unfinished sync.WaitGroup
	var lock sync.Mutex
	var shared sync.RWMutex
	var none chan int
	lock.Lock()
	shared.Lock()
	unfinished.Add(1)
	reader, writer, err := os.Pipe()
	must(err)
	pipeWriter = writer
	var blocking [2]int
	must(syscall.Pipe(blocking[:]))
	var read sync.RWMutex
	read.RLock()
	var auditor interface{ audit() } = &account{}

	arrived.Add(2)
	for _, wait := range []func(){
		func() { inlinedOuter() },
		func() { generic(make(chan string)) },
		auditor.audit,
		func() { <-none },
		func() { none <- 1 },
		func() { select {} },
		func() {
			select {
			case <-never:
			case <-time.After(time.Hour):
			}
		},
		func() { time.Sleep(time.Hour) },
		func() { lock.Lock() },
		func() { shared.RLock() },
		func() { read.Lock() },
		func() { unfinished.Wait() },
		func() { condition := sync.NewCond(&sync.Mutex{}); condition.L.Lock(); condition.Wait() },
		func() { reader.Read(make([]byte, 1)) },
		func() { syscall.Read(blocking[0], make([]byte, 1)) },
		func() { runtime.LockOSThread(); <-never },
		func() { descend(40, &arrived) },
		func() { largeFrame(0) },
		func() { reflect.ValueOf(inlinedOuter).Call(nil) },
		func() { defer inlinedOuter(); panic("never ends") },
		func() { defer inlinedOuter(); dereference(nil) },
		func() { defer inlinedOuter(); runtime.Goexit() },
	} {
		go wait()
	}
	serveStuckHandlers(&lock, &arrived)
	runtime.SetFinalizer(new([64]int), func(*[64]int) { arrived.Done(); <-never })
	runtime.GC()
	arrived.Wait()
}

// The frames of these two have the same size, so a stack that was read while it changed from one
// to the other would unwind well, and hold both.
//
//go:noinline
func left(depth int, pause func()) {
	if depth == 0 {
		pause()
	} else {
		left(depth-1, pause)
	}
}

//go:noinline
func right(depth int, pause func()) {
	if depth == 0 {
		pause()
	} else {
		right(depth-1, pause)
	}
}

func alternate(rounds int, depth int, pause func()) {
	for ; rounds != 0; rounds-- {
		left(depth, pause)
		right(depth, pause)
	}
}

//go:noinline
func spin() {
	for {
	}
}

func churn() {
	nap := func() { time.Sleep(time.Millisecond) }
	for index := 0; index < 8; index++ {
		go alternate(-1, 300, runtime.Gosched)
		go alternate(-1, 300, nap)
		go alternate(-1, 300, func() { syscall.Nanosleep(&syscall.Timespec{Nsec: 1000}, nil) })
	}
	go left(300, spin)
	go right(300, spin)
	go right(300, spin)
	go func() {
		for depth := 0; ; depth = (depth + 37) % 800 {
			go alternate(2, depth, nap)
			nap()
		}
	}()
	go func() {
		for {
			runtime.GC()
			nap()
		}
	}()
}

func crowd() {
	count, _ := strconv.Atoi(os.Args[2])
	depth, _ := strconv.Atoi(os.Args[3])
	var arrived sync.WaitGroup
	arrived.Add(count)
	for ; count > 0; count-- {
		go descend(depth, &arrived)
	}
	arrived.Wait()
}

func main() {
	map[string]func(){"waits": waits, "churn": churn, "crowd": crowd}[os.Args[1]]()
	fmt.Println("ready")
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		dump := make([]byte, 8<<20)
		fmt.Printf("%s\nend\n", dump[:runtime.Stack(dump, true)])
	}
}
