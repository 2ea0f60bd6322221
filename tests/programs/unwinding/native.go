// Waits in C code that Go has called, and in Go code that this C code calls in turn.
package main

// void in_c(void);
import "C"
import "syscall"

//export calledBack
func calledBack() {
	left := syscall.NsecToTimespec(200e6)
	for syscall.Nanosleep(&left, &left) != nil {
	}
}

func main() {
	C.in_c()
}
