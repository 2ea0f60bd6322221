/* Cuts the kernel's BTF down to the types that the BPF programs read. */
#pragma once

struct btf;

/*
 * libbpf searches all of the kernel's types once for each type that it relocates, which takes as
 * long as the verifier does. Returns a file in memory for it to search instead, or -1 if only the
 * whole will do.
 */
int kernel_types_open(const struct btf *kernel, const struct btf *programs);
