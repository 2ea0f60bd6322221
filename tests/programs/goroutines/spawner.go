// Three goroutines take turns at running a child, and the one whose turn it is holds up the others.
package main

import (
	"os/exec"
	"time"
)

var turn = make(chan int, 1)

func alder() {
	if err := exec.Command("sleep", "0.1").Run(); err != nil {
		panic(err)
	}
}

func birch() {
	for {
		turn <- 1
		alder()
		<-turn
	}
}

func main() {
	for i := 0; i < 3; i++ {
		go birch()
	}
	time.Sleep(time.Second)
}
