/* Files and whole reads and writes. These return false, NULL or -1 with errno set. */
#pragma once

#include "base/common.h"

/* Opens for reading the file behind an O_PATH descriptor, once that has been checked. */
int io_reopen(int handle);
/* An empty private file without a name, on disk if possible so that its pages can be evicted. */
int io_open_scratch(void);

bool io_write_at(int fd, const void *data, size_t bytes, uint64_t offset);
/* A file that ends too soon gives ENODATA. */
bool io_read_at(int fd, void *data, size_t bytes, uint64_t offset);
/* Everything up to the end, with a NUL after it; EFBIG past `max_bytes`. `bytes` may be NULL. */
char *io_read_rest(int fd, size_t max_bytes, size_t *bytes);
/* The text of a file of the kernel's, under /proc or /sys. The caller frees it. */
char *io_read_kernel_text(const char *format, ...) printf_like(1, 2);
/* The number in such a file, or `otherwise`. */
long long io_read_kernel_number(const char *path, long long otherwise);
