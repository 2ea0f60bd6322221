// Walks the call paths that tests/e2e/support/paths.py lists. `churn` keeps moving the stacks.
package main

import (
	"fmt"
	"os"
	"runtime"
)

const walkers = 8

var (
	bytes = make(chan byte)
	churn = os.Args[1] == "churn"
)

// A deep call moves the stack to a larger one, and the collector moves it back.
func grind(depth int) int {
	var room [64]int
	if depth > 0 {
		room[depth%len(room)] = grind(depth - 1)
	}
	return room[depth*7%len(room)]
}

func receive() { <-bytes }

func made0(depth int) { grind(depth); receive() }
func made1(depth int) { grind(depth); receive() }
func made2(depth int) { grind(depth); receive() }

func door0(made func(int), depth int) { made(depth) }
func door1(made func(int), depth int) { made(depth) }
func door2(made func(int), depth int) { made(depth) }

func walk() {
	doors := []func(func(int), int){door0, door1, door2}
	made := []func(int){made0, made1, made2}
	for turn := 0; ; turn++ {
		depth := 0
		if churn && turn%4 == 0 {
			depth = 40
		}
		doors[turn%3](made[turn%3], depth)
	}
}

func main() {
	for i := 0; i < walkers; i++ {
		go walk()
	}
	fmt.Println("ready")
	buffer := make([]byte, 1)
	for turn := 0; ; turn++ {
		if _, err := os.Stdin.Read(buffer); err != nil {
			return
		}
		bytes <- buffer[0]
		if churn && turn%5 == 0 {
			runtime.GC()
		}
	}
}
