// Takes turns in the way that tests/bench/runtimes.py describes.
package main

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"sync/atomic"
	"time"
)

func descend(depth, work int, pause time.Duration) (text []byte) {
	if depth > 0 {
		return descend(depth-1, work, pause)
	}
	for i := 0; i < work; i++ {
		text = append(strconv.AppendInt(text, int64(i), 10), ',')
	}
	time.Sleep(pause)
	return text
}

func argument(index int) int {
	number, _ := strconv.Atoi(os.Args[index])
	return number
}

func main() {
	var turns int64
	workers, work, pause := argument(1), argument(2), time.Duration(argument(3))*time.Millisecond
	for i := 0; i < workers; i++ {
		go func() {
			for {
				descend(20, work, pause)
				atomic.AddInt64(&turns, 1)
			}
		}()
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Println(atomic.LoadInt64(&turns))
	}
}
