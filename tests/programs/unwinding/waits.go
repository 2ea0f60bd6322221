// A goroutine that waits in a system call, and then parks so that its thread goes idle.
package main

import (
	"syscall"
	"time"
)

//go:noinline
func inKernel() {
	left := syscall.NsecToTimespec(200e6)
	for syscall.Nanosleep(&left, &left) != nil {
	}
}

//go:noinline
func parked() {
	time.Sleep(300 * time.Millisecond)
}

// It needs no frame, so the frame pointer leads straight to its caller's caller.
//
//go:noinline
func frameless(sum int) int {
	for i := 0; i < 1000000; i++ {
		sum = sum*31 + i
	}
	return sum
}

//go:noinline
func compute() {
	for i := 0; i < 200; i++ {
		frameless(i)
	}
}

func main() {
	inKernel()
	parked()
	compute()
}
