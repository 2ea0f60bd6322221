// Each Go function calls the C function of the same tree, so a wrong caller shows.
package main

// void prepare(void), c_alder(void), c_birch(void), c_cedar(void), c_hazel(void), c_larch(void);
// void c_maple(void), c_rowan(void), c_aspen(void), c_holly(void);
import "C"
import (
	"fmt"
	"time"
)

//go:noinline
func alder() { C.c_alder() }

//go:noinline
func birch() { C.c_birch() }

//go:noinline
func cedar() { C.c_cedar() }

//go:noinline
func hazel() { C.c_hazel() }

//go:noinline
func larch() { C.c_larch() }

//go:noinline
func maple() { C.c_maple() }

//go:noinline
func rowan() { C.c_rowan() }

//go:noinline
func aspen() { C.c_aspen() }

//go:noinline
func holly() { C.c_holly() }

//go:noinline
func descend(depth int, leaf func()) {
	if depth == 0 {
		leaf()
	} else {
		descend(depth-1, leaf)
	}
}

// The goroutine's stack grows, and so moves, while C code is in the middle of it.
//
//export calledBack
func calledBack() {
	descend(2000, func() {})
	rowan()
}

//go:noinline
func repeat(calls ...func()) {
	for {
		for _, call := range calls {
			call()
		}
	}
}

func main() {
	C.prepare()
	go repeat(alder, birch, cedar, larch)
	go repeat(hazel)
	go repeat(func() {
		done := make(chan bool)
		go func() { maple(); close(done) }()
		<-done
	})
	go descend(2000, func() { repeat(holly) })
	go aspen()
	time.Sleep(50 * time.Millisecond)
	fmt.Println("ready")
	fmt.Scanln()
}
