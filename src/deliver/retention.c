#include "deliver/retention.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "deliver/stamp.h"
#include "target/user.h"

struct period_file {
	char stamp[STAMP_BYTES];
	const struct output *output;
	uint64_t bytes;
};

typedef VEC(struct period_file) period_files;

static bool is_named_as_period(const char *name, struct period_file *file)
{
	const char *plain = file->output->destination.name;
	size_t stamp_at = (size_t)(format_ending_in(plain) - plain) + strlen("-");

	if (strlen(name) < stamp_at || !stamp_starts(name + stamp_at))
		return false;
	memcpy(file->stamp, name + stamp_at, STAMP_LENGTH);

	autofree char *expected = output_name(file->output, file->stamp);

	return !strcmp(name, expected);
}

/* Lists the periods whose stamps sort before `bound`. A link or a stranger's file is not one. */
static struct error *list_periods(const struct output *output, const char *bound,
				  period_files *files)
{
	int fd = openat(output->destination.directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *directory = fd < 0 ? NULL : fdopendir(fd);

	if (!directory) {
		struct error *error = error_errno(errno, "--keep cannot list the directory of %s",
						  output->destination.path);

		cleanup_close(&fd);
		return error;
	}
	for (const struct dirent *entry; (entry = readdir(directory));) {
		struct period_file file = { .output = output };
		struct stat status;

		if (!is_named_as_period(entry->d_name, &file) || strcmp(file.stamp, bound) >= 0 ||
		    fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(status.st_mode) || !user_is_trusted(status.st_uid))
			continue;
		file.bytes = (uint64_t)status.st_size;
		vec_push(files, file);
	}
	closedir(directory);
	return NULL;
}

static int compare_newest_first(const void *left, const void *right)
{
	return strcmp(((const struct period_file *)right)->stamp,
		      ((const struct period_file *)left)->stamp);
}

/* A period is kept or deleted as a whole, and the newest is kept whatever its size. */
static size_t count_fitting(const period_files *files, uint64_t most_bytes)
{
	size_t fitting = 0;
	uint64_t bytes = 0;

	for (size_t i = 0; i < files->count; i++) {
		bytes += files->items[i].bytes;
		if (i + 1 < files->count &&
		    !strcmp(files->items[i].stamp, files->items[i + 1].stamp))
			continue;
		if (fitting && bytes > most_bytes)
			break;
		fitting = i + 1;
	}
	return fitting;
}

static struct error *delete_file(const struct period_file *file, size_t *deleted)
{
	const struct destination *destination = &file->output->destination;
	autofree char *name = output_name(file->output, file->stamp);

	if (destination_is_growing(destination, name))
		return NULL;
	if (unlinkat(destination->directory, name, 0))
		return errno == ENOENT ? NULL : error_errno(errno, "--keep cannot delete %s", name);
	++*deleted;
	return NULL;
}

struct error *retention_apply(const struct retention *retention, const struct outputs *outputs,
			      uint64_t latest_unix_ns, size_t *deleted)
{
	cleanup(outputs_free) struct outputs present = { 0 };
	autovec period_files files = { 0 };
	struct error *error = NULL;
	char bound[STAMP_BYTES];

	if (!retention->age_ns && !retention->bytes)
		return NULL;
	stamp_make(bound, retention->age_ns ? minus_or_zero(latest_unix_ns, retention->age_ns)
					    : latest_unix_ns + NS_PER_MS);
	vec_each(output, &outputs->list) {
		struct output *now =
			vec_push(&present.list, (struct output){ .format = output->format });

		error = error_first(error,
				    destination_reopen(&now->destination, &output->destination));
	}
	vec_each(output, &present.list)
		if (output->destination.directory >= 0)
			error = error_first(error, list_periods(output, bound, &files));
	vec_sort(&files, compare_newest_first);
	for (size_t i = retention->age_ns ? 0 : count_fitting(&files, retention->bytes);
	     i < files.count; i++)
		error = error_first(error, delete_file(&files.items[i], deleted));
	return error;
}
