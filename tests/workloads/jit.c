/* Generates code with a frame pointer and no unwind table, and names it as runtimes do. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workload.h"

#define PAGE_BYTES 4096

/* Calls its argument. */
#ifdef __x86_64__
static const uint8_t trampoline[] = { 0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3 };
#else
static const uint32_t trampoline[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0 };
#endif

typedef void generated(void (*callee)(void));

static generated *generate(void)
{
	char *page = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	MUST(page != MAP_FAILED);
	memcpy(page, trampoline, sizeof(trampoline));
	__builtin___clear_cache(page, page + sizeof(trampoline));
	return (generated *)page;
}

FRAME void first(void)
{
	TIMED(doze_ms(200));
}

FRAME void second(void)
{
	TIMED(doze_ms(200));
}

static const char *map_path(void)
{
	static char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	return path;
}

static void list_in_map(const char *before, generated *code, const char *name)
{
	FILE *map = fopen(map_path(), "a");

	MUST(map);
	fprintf(map, "%s%lx %zx %s\n", before, (unsigned long)code, sizeof(trampoline), name);
	fclose(map);
}

/* A map has no times, so the pause lets a profiler finish with the first name. */
FRAME void reused(long unused)
{
	generated *code = generate();

	(void)unused;
	await_start();
	list_in_map("nonsense\n1 ffffffffffff all\n\xff\n", code, "old; tenant 1");
	code(first);
	doze_ms(1500);
	list_in_map("0x", code, "new_tenant");
	code(second);
}

FRAME void named_at_exit(long without_newline)
{
	generated *code = generate();
	struct stat status;

	await_start();
	code(first);
	/* A profiler must find this process's /tmp while it lives. */
	doze_ms(1000);
	list_in_map("", code, "latecomer");
	if (without_newline)
		MUST(!stat(map_path(), &status) && !truncate(map_path(), status.st_size - 1));
}

enum {
	BY_STRANGER,
	BY_PREDECESSOR,
	AS_FIFO
};

FRAME void planted(long how)
{
	generated *code = generate();

	if (how == AS_FIFO)
		MUST(!mkfifo(map_path(), 0600));
	else
		list_in_map("", code, "impostor");
	if (how == BY_STRANGER)
		MUST(!chown(map_path(), 65534, 65534));
	if (how == BY_PREDECESSOR)
		MUST(!utimensat(AT_FDCWD, map_path(), (struct timespec[]){ { 1, 0 }, { 1, 0 } },
				0));
	await_start();
	code(first);
}

static void list_in_dump(int fd, generated *code, const char *name)
{
	struct {
		uint32_t kind, bytes;
		uint64_t time_ns;
		uint32_t pid, tid;
		uint64_t mapping, address, code_bytes, number;
		char name[16];
	} load = { .bytes = sizeof(load) + sizeof(trampoline),
		   .time_ns = now_us() * 1000,
		   .address = (uintptr_t)code,
		   .code_bytes = sizeof(trampoline) };

	snprintf(load.name, sizeof(load.name), "%s", name);
	MUST(write(fd, &load, sizeof(load)) > 0 && write(fd, trampoline, sizeof(trampoline)) > 0);
}

FRAME void dumped(long unused)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header) };
	generated *code = generate();
	char path[64];

	(void)unused;
	snprintf(path, sizeof(path), "jit-%d.dump", getpid());

	int fd = open(path, O_RDWR | O_CREAT, 0600);

	MUST(fd >= 0 && write(fd, header, sizeof(header)) > 0);
	MUST(mmap(NULL, PAGE_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) != MAP_FAILED);
	await_start();
	list_in_dump(fd, code, "old_tenant");
	code(first);
	doze_ms(1);
	list_in_dump(fd, code, "new_tenant");
	code(second);
}

static void named_child(void)
{
	generated *code = generate();

	list_in_map("", code, "tenant");
	doze_ms(1500);
	code(first);
}

/* Many processes with generated code, alive at once. */
static void many(long count)
{
	for (long i = 0; i < count; i++)
		start_child(named_child);
	while (wait(NULL) > 0)
		;
}

/* Lists far more code than any process has. */
FRAME void boastful(long unused)
{
	generated *code = generate();
	char entry[64];

	(void)unused;
	for (uint64_t i = 1; i <= 200; i++) {
		snprintf(entry, sizeof(entry), "%lx 1000000 giant\n", i << 24);
		list_in_map(entry, code, "tenant");
	}
	code(first);
}

const struct scenario scenarios[] = {
	{ "reused", reused },
	{ "named_at_exit", named_at_exit },
	{ "planted", planted },
	{ "dumped", dumped },
	{ "many", many },
	{ "boastful", boastful },
	{ 0 },
};
