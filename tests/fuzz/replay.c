/*
 * Runs a fuzz target without libFuzzer.
 *
 *   TARGET [FILE...]          runs the seeds, and then the files
 *   TARGET --seeds DIRECTORY  writes the seeds
 */
#include <fcntl.h>

#include "base/io.h"
#include "fuzz.h"

static void run(const void *data, size_t bytes)
{
	autofree uint8_t *copy = fuzz_copy(data, bytes);

	LLVMFuzzerTestOneInput(copy, bytes);
}

static void run_file(const char *path)
{
	autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	size_t bytes;
	autofree char *data = io_read_rest(fd, 16 * MIB, &bytes);

	fprintf(stderr, "%s\n", path);
	fuzz_require(data);
	run(data, bytes);
}

static void write_seed(const char *directory, size_t number, const struct buffer *seed)
{
	autofree char *path = xasprintf("%s/seed-%zu", directory, number);
	autoclose int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	fuzz_require(io_write_at(fd, seed->items, seed->count, 0));
}

int main(int argc, char **argv)
{
	bool writing = argc == 3 && !strcmp(argv[1], "--seeds");
	autovec seed_list seeds = { 0 };

	fuzz_make_seeds(&seeds);
	vec_each(seed, &seeds) {
		if (writing)
			write_seed(argv[2], (size_t)(seed - seeds.items), seed);
		else
			run(seed->items, seed->count);
		vec_free(seed);
	}
	for (int i = 1; !writing && i < argc; i++)
		run_file(argv[i]);
	return 0;
}
