// Goroutines that allocate, share a lock, use a pipe and read the clock, for the given seconds.
package main

import (
	"encoding/json"
	"io"
	"os"
	"sort"
	"sync"
	"time"
)

var lock sync.Mutex

func work(jobs chan int, out *os.File) {
	for job := range jobs {
		rows := make([]int, 2000)
		for i := range rows {
			rows[i] = i * job % 1009
		}
		sort.Ints(rows)
		text, _ := json.Marshal(rows)
		lock.Lock()
		out.Write(text)
		lock.Unlock()
		time.Sleep(time.Millisecond)
	}
}

func main() {
	duration, _ := time.ParseDuration(os.Args[1] + "s")
	in, out, _ := os.Pipe()
	jobs := make(chan int)
	go io.Copy(io.Discard, in)
	for i := 0; i < 4; i++ {
		go work(jobs, out)
	}
	for job, start := 0, time.Now(); time.Since(start) < duration; job++ {
		jobs <- job
	}
}
