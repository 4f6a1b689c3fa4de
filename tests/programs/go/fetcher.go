// fetcher PORT COUNT: gets numbered paths on a pool of connections. Go writes to a connection and
// reads from it in different goroutines, on any of its threads.
package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"sync"
)

const workers = 32

func main() {
	count, _ := strconv.Atoi(os.Args[2])
	client := http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: workers}}
	var done sync.WaitGroup
	for worker := 0; worker < workers; worker++ {
		done.Add(1)
		go func(number int) {
			defer done.Done()
			for ; number < count; number += workers {
				response, err := client.Get(fmt.Sprintf("http://127.0.0.1:%s/n/%d", os.Args[1], number))
				if err != nil {
					panic(err)
				}
				io.Copy(io.Discard, response.Body)
				response.Body.Close()
			}
		}(worker)
	}
	done.Wait()
}
