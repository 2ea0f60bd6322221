/* Where a Go program keeps its goroutines, learnt from its own code and type descriptors. */
#pragma once

#include "runtimes/runtime.h"
#include "runtimes/tasks.h"

#define GO_MAX_G_BYTES 1024
#define GO_MAX_GOROUTINES (1U << 26)
#define GO_MAX_REASONS 128

/* The runtime's functions whose code refers to what is needed. */
enum go_clue {
	CLUE_LIST,	  /* to the slice of all goroutines */
	CLUE_TYPE,	  /* to the descriptor of runtime.g */
	CLUE_REASONS,	  /* to the table of wait reasons */
	CLUE_REASONS_TOO, /* likewise, where the linker has dropped the first */
	CLUE_COUNT,
};

struct go_code {
	uint64_t start; /* at run time */
	uint64_t bytes; /* 0 if the function is missing */
};

/* Fields of runtime.g. */
enum go_field {
	G_STACK_LOW,
	G_STACK_HIGH,
	G_SP,
	G_PC,
	G_LINK,
	G_FRAME_POINTER,
	G_SYSCALL_SP,
	G_SYSCALL_PC,
	G_THREAD,
	G_STATUS,
	G_ID,
	G_REASON,
	G_RUNS, /* counts the times that it has stopped running, in one byte */
	G_CREATOR,
	G_START,
	G_FIELD_COUNT,
};

struct go_layout {
	uint64_t list; /* the address of the slice runtime.allgs */
	uint32_t g_bytes;
	uint32_t at[G_FIELD_COUNT]; /* each leaves 8 bytes inside GO_MAX_G_BYTES */
	char reasons[GO_MAX_REASONS][TASK_REASON_BYTES];
};

struct go_slice {
	uint64_t items, count, capacity;
};

void go_clues_find(struct go_code clues[CLUE_COUNT], const struct loaded_file *loaded);
/* Fails until the runtime has started, and for a version that is laid out otherwise. */
bool go_layout_read(struct go_layout *layout, const struct go_code clues[CLUE_COUNT],
		    const struct runtime_host *host);
/* False unless what is at the address could be the slice of goroutines. */
bool go_list_read(struct go_slice *list, uint64_t address, const struct runtime_host *host);
