// Sleeps as a goroutine and as a thread under two inlined functions, and prints their lines.
package main

import (
	"fmt"
	"runtime"
	"syscall"
	"time"
)

//go:noinline
func nap() {
	for depth := 3; depth > 0; depth-- {
		pc, _, line, _ := runtime.Caller(depth)
		fmt.Println(runtime.FuncForPC(pc).Name(), line)
	}
	time.Sleep(time.Second)
	for i := 0; i < 5; i++ {
		syscall.Nanosleep(&syscall.Timespec{Nsec: 10e6}, nil)
	}
}

func inner() {
	nap()
}

func outer() {
	inner()
}

func main() {
	outer()
}
