// A file that exports a function to C may not define one.
package main

// #include <unistd.h>
// void calledBack(void);
// void in_c(void) { usleep(200000); calledBack(); }
import "C"
