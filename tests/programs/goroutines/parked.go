// Goroutines that wait in many ways. Usage: parked still | moving | crowd COUNT | brief
// It prints "ready", and a goroutine dump after a line of input.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"
)

var (
	held    sync.Mutex
	never   = make(chan int)
	nobody  = make(chan int)
	started sync.WaitGroup
)

//go:noinline
func onMutex() { held.Lock() }

//go:noinline
func onReceive() { <-never }

//go:noinline
func onSend() { nobody <- 1 }

//go:noinline
func onSelect() {
	select {
	case <-never:
	case nobody <- 1:
	}
}

//go:noinline
func onSleep() { time.Sleep(time.Hour) }

//go:noinline
func onPoller() {
	reader, writer, _ := os.Pipe()
	reader.Read(make([]byte, 1))
	writer.Close()
}

//go:noinline
func onSyscall() {
	var ends [2]int
	syscall.Pipe(ends[:])
	syscall.Read(ends[0], make([]byte, 1))
}

//go:noinline
func descend(depth int) {
	if depth == 0 {
		onReceive()
	} else {
		descend(depth - 1)
	}
}

// These two have frames of one size, so only the stack tells their goroutines apart.

//go:noinline
func left(depth int, then func()) {
	if depth == 0 {
		then()
	} else {
		left(depth-1, then)
	}
}

//go:noinline
func right(depth int, then func()) {
	if depth == 0 {
		then()
	} else {
		right(depth-1, then)
	}
}

//go:noinline
func nap() { time.Sleep(300 * time.Microsecond) }

// Its stack grows, is overwritten, and is shrunk by the collector.
//
//go:noinline
func move() {
	for {
		left(200, nap)
		right(200, nap)
		nap()
	}
}

func start(count int, work func()) {
	started.Add(count)
	for i := 0; i < count; i++ {
		go func() {
			started.Done()
			work()
		}()
	}
}

func main() {
	held.Lock()
	start(7, onMutex)
	switch os.Args[1] {
	case "brief":
		time.Sleep(600 * time.Millisecond)
		return
	case "still":
		for i, work := range []func(){onReceive, onSend, onSelect, onSleep, onPoller, onSyscall} {
			start(i+1, work)
		}
		start(1, func() { descend(20) })
	case "moving":
		start(8, move)
		start(1, func() {
			for range time.Tick(20 * time.Millisecond) {
				runtime.GC()
			}
		})
	case "crowd":
		count, _ := strconv.Atoi(os.Args[2])
		for i := 0; i < count/4; i++ {
			start(1, func() { left(1, onReceive) })
			start(3, func() { right(1, onReceive) })
		}
		start(3, onSend)
	}
	started.Wait()
	time.Sleep(100 * time.Millisecond)
	fmt.Println("ready")
	bufio.NewReader(os.Stdin).ReadString('\n')
	dump := make([]byte, 1<<20)
	os.Stdout.Write(dump[:runtime.Stack(dump, true)])
}
