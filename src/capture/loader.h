/* Loads the BPF programs in two shares at once, since verifying them is most of offcpu's start. */
#pragma once

#include <bpf/libbpf.h>

#define LOADER_SHARES 2

struct loader {
	struct bpf_object *shares[LOADER_SHARES];
};

/*
 * Stands in for loading the skeleton. Its own object gets the maps, and its programs are replaced
 * by those of the shares. `second` ends with NULL, and names the programs of the second share.
 * Returns 0 or an errno value. Free the loader even then, and only after the skeleton.
 */
int loader_load(struct loader *loader, struct bpf_object_skeleton *skeleton,
		struct bpf_object_open_opts opening, const char *const *second);
void loader_free(struct loader *loader);
