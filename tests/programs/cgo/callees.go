// A file that exports a function to C may not define one. -rdynamic keeps the names when stripped.
package main

/*
#cgo CFLAGS: -O1
#cgo LDFLAGS: -rdynamic
#include <unistd.h>

void calledBack(void);
static int ends[2];
// This moves the runtime's own variable from its usual place in TLS.
__thread volatile long turns[5];

void prepare(void) { if (pipe(ends)) _exit(1); }
void c_alder(void) { usleep(3000); }
void c_birch(void) { usleep(3000); }
void c_cedar(void) { for (int i = 0; i < 2000000; i++) turns[0]++; }
void c_hazel(void) { char byte; if (read(ends[0], &byte, 1) < 0) _exit(1); }
void c_larch(void) { if (write(ends[1], "", 1) < 0) _exit(1); }
void c_maple(void) { calledBack(); }
void c_rowan(void) { usleep(5000); }
void c_aspen(void) { for (;;) pause(); }
void c_holly(void) { usleep(5000); }
*/
import "C"
