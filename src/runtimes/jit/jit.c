#include "runtimes/jit/jit.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/log.h"
#include "runtimes/jit/table.h"
#include "target/proc.h"

#define BLOCK_BYTES (64 * KIB)
#define MAX_MAP_BYTES (512 * MIB)
#define MAX_DUMP_BYTES (8 * GIB)
/* The most that one look may read, so that a huge file cannot hold up the samples for long. */
#define MAX_BLOCKS_AT_ONCE 2048
#define REFRESH_NS (10 * NS_PER_MS)
#define TAIL_BYTES 64
/* By then a stack has been read, and its functions have been named. */
#define SETTLED_NS (3 * NS_PER_S)
#define MIN_FUNCTIONS_TO_THIN 1024

struct jit {
	struct runtime_host *host;
	uint64_t charged_bytes;
	struct jit_table table;
	uint64_t refreshed_ns;
	/* Functions are numbered on from one table to the next. */
	struct jit_table former;
	uint64_t numbers_before; /* those of `table` */
	size_t survivors;
	uint64_t renewed_ns;
	bool awaits_budget; /* `table` counts as full, but has missed nothing */
	bool has_warned;
	/* The files' offsets when `table` began, from which their limits count. */
	uint64_t map_start, dump_start;

	struct proc_origin origin;
	int tmp; /* the process's /tmp, or -1; the host owns this descriptor and `dump` */
	uint64_t map_offset;
	struct timespec map_changed;
	char map_tail[TAIL_BYTES]; /* what came before the offset, to notice a file written anew */

	bool has_left; /* so a last line without a newline will get no more */

	int dump;
	uint64_t dump_offset;
	bool dump_timed;
};

/* Any process may write a perf map at any time. Where it would be must be found while it lives. */
static void *detect(struct runtime_host *host)
{
	struct jit *jit = xcalloc(1, sizeof(*jit));

	jit->host = host;
	jit->tmp = proc_read_origin(host->tid, &jit->origin) ? host->open_tmp(host) : -1;
	jit->dump = -1;
	return jit;
}

static void free_jit(void *state)
{
	struct jit *jit = state;

	jit_table_free(&jit->table);
	jit_table_free(&jit->former);
	free(jit);
}

/* A runtime maps its jitdump file as code, just so that profilers learn of it. */
static bool is_dump_path(const char *path)
{
	return !fnmatch("*/jit-[0-9]*.dump", path, 0) ||
	       !fnmatch("*/jit-[0-9]*.dump (deleted)", path, 0);
}

static void use_dump(void *state, int fd)
{
	struct jit *jit = state;

	jit->dump = fd;
}

/* Anyone can write to /tmp, and an earlier process with this pid may have left its map there. */
static int open_changed_map(struct jit *jit)
{
	struct stat status;
	char path[64];

	snprintf(path, sizeof(path), "perf-%d.map", jit->origin.inner_pid);

	autoclose int handle = openat(jit->tmp, path, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	if (handle < 0 || fstat(handle, &status) || !S_ISREG(status.st_mode) ||
	    (status.st_uid && status.st_uid != jit->origin.uid) ||
	    (uint64_t)status.st_mtim.tv_sec < jit->origin.started_unix_ns / NS_PER_S)
		return -1;
	if ((uint64_t)status.st_size == jit->map_offset &&
	    !memcmp(&status.st_mtim, &jit->map_changed, sizeof(jit->map_changed)))
		return -1;
	jit->map_changed = status.st_mtim;
	return io_reopen(handle);
}

static bool read_tail(const struct jit *jit, int fd, char tail[TAIL_BYTES])
{
	size_t bytes = MIN(jit->map_offset, TAIL_BYTES);

	memset(tail, 0, TAIL_BYTES);
	return io_read_at(fd, tail, bytes, jit->map_offset - bytes);
}

static void read_map(struct jit *jit, char *block)
{
	autoclose int fd = jit->tmp >= 0 ? open_changed_map(jit) : -1;
	char tail[TAIL_BYTES];

	if (fd < 0)
		return;
	if (!read_tail(jit, fd, tail) || memcmp(tail, jit->map_tail, TAIL_BYTES) != 0)
		jit->map_offset = 0;
	for (int blocks = 0;
	     blocks < MAX_BLOCKS_AT_ONCE && jit->map_offset < jit->map_start + MAX_MAP_BYTES;
	     blocks++) {
		ssize_t got = pread(fd, block, BLOCK_BYTES, (off_t)jit->map_offset);
		size_t bytes = (size_t)MAX(got, 0), used;

		if (jit->has_left && bytes < BLOCK_BYTES)
			block[bytes++] = '\n';
		used = jit_table_parse_map(&jit->table, block, bytes);

		/* No real line fills a block. */
		jit->map_offset += used ?: got == BLOCK_BYTES ? BLOCK_BYTES : 0;
		if (got < (ssize_t)BLOCK_BYTES)
			break;
	}
	read_tail(jit, fd, jit->map_tail);
}

static void read_dump(struct jit *jit, char *block)
{
	for (int blocks = 0; jit->dump >= 0 && blocks < MAX_BLOCKS_AT_ONCE; blocks++) {
		ssize_t got = pread(jit->dump, block, BLOCK_BYTES, (off_t)jit->dump_offset);

		if (got <= 0)
			return;

		size_t used = jit->dump_offset ? jit_table_parse_dump(&jit->table, block,
								      (size_t)got, jit->dump_timed)
					       : jit_table_parse_dump_header(block, (size_t)got,
									     &jit->dump_timed);

		if (!used)
			return;
		if (used > jit->dump_start + MAX_DUMP_BYTES - jit->dump_offset)
			jit->dump = -1;
		else
			jit->dump_offset += used;
	}
}

static bool charge_growth(struct jit *jit)
{
	uint64_t bytes = jit_table_bytes(&jit->table);

	if (bytes <= jit->charged_bytes)
		return true;
	if (!jit->host->charge(jit->host, bytes - jit->charged_bytes))
		return false;
	jit->charged_bytes = bytes;
	return true;
}

static void refresh(void *state)
{
	struct jit *jit = state;
	char block[BLOCK_BYTES];

	if (jit->table.full)
		return;
	read_map(jit, block);
	read_dump(jit, block);
	if (!charge_growth(jit)) {
		jit->awaits_budget = !jit->table.full;
		jit_table_give_up(&jit->table);
	}
	if (jit->table.full && !jit->has_warned)
		log_warning("a perf map or jitdump file lists too much, so some of its process's "
			    "generated code has no names");
	jit->has_warned |= jit->table.full;
}

static void leave(void *state)
{
	struct jit *jit = state;

	jit->has_left = true;
	refresh(jit);
	jit->tmp = jit->dump = -1;
}

/* A runtime that compiles for months lists far more functions than it has at any one time. */
static bool needs_thinning(const struct jit *jit)
{
	return jit->table.functions.count >= 2 * jit->survivors + MIN_FUNCTIONS_TO_THIN;
}

/*
 * A table that has missed entries passes nothing on, since they may have replaced any of its own.
 */
static void renew_table(struct jit *jit, uint64_t time_ns)
{
	bool has_missed = jit->table.full && !jit->awaits_budget;

	if (time_ns < jit->renewed_ns + SETTLED_NS || !(jit->table.full || needs_thinning(jit)) ||
	    (jit->awaits_budget && !charge_growth(jit)))
		return;
	jit_table_free(&jit->former);
	jit->former = jit->table;
	jit->numbers_before += jit->former.functions.count;
	jit->table = has_missed ? (struct jit_table){ 0 }
				: jit_table_survivors(&jit->former, time_ns - SETTLED_NS);
	jit->survivors = jit->table.functions.count;
	jit->renewed_ns = time_ns;
	jit->awaits_budget = false;
	jit->map_start = jit->map_offset;
	jit->dump_start = jit->dump_offset;
}

static void expand(void *state, const struct user_snapshot *snapshot, struct merged_stack *stack)
{
	struct jit *jit = state;
	uint64_t time_ns = snapshot->time_ns;

	vec_each(frame, &stack->frames) {
		if (!(frame->is_generated || frame->is_opaque) || frame->function ||
		    frame->is_interpreter)
			continue;
		if (!jit->refreshed_ns || time_ns > jit->refreshed_ns + REFRESH_NS) {
			jit->refreshed_ns = time_ns;
			renew_table(jit, time_ns);
			refresh(jit);
		}
		frame->function = jit_table_find(
			&jit->table, frame->native.pc - frame->native.follows_call, time_ns);
		if (frame->function)
			frame->function += jit->numbers_before;
	}
}

static void name(void *state, uint64_t address, uint64_t function, struct source_names *names)
{
	const struct jit *jit = state;
	bool is_former = function && function <= jit->numbers_before;
	const struct jit_table *table = is_former ? &jit->former : &jit->table;
	uint64_t before = jit->numbers_before - (is_former ? table->functions.count : 0);
	uint32_t found = function ? (uint32_t)minus_or_zero(function, before)
				  : jit_table_find(table, address, UINT64_MAX);

	if (found)
		vec_push(&names->all,
			 (struct source_name){ .function = jit_table_name(table, found) });
}

const struct runtime jit_runtime = {
	.detect_in_process = detect,
	.leave = leave,
	.free = free_jit,
	.wants_file = is_dump_path,
	.use_file = use_dump,
	.expand = expand,
	.refresh = refresh,
	.name = name,
};
