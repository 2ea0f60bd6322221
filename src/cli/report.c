/* The commands that read recordings: report and diff. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/io.h"
#include "base/limit.h"
#include "base/log.h"
#include "cli/commands.h"
#include "deliver/outputs.h"
#include "profile/window.h"
#include "recording/chunk.h"

/* A recording is read several times, which a pipe does not allow. */
static struct error *copy_to_scratch(int *fd, const char *path)
{
	autoclose int pipe = take_fd(fd);
	char block[64 * KIB];
	uint64_t offset = 0;
	ssize_t got;

	TRY(destination_create_scratch(fd));
	while ((got = read(pipe, block, sizeof(block))) > 0) {
		if (!io_write_at(*fd, block, (size_t)got, offset))
			return error_errno(errno, "cannot make a temporary copy of %s", path);
		if (offset < FILE_HEADER_BYTES && offset + (uint64_t)got >= FILE_HEADER_BYTES)
			TRY(chunk_check_header(*fd, path));
		offset += (uint64_t)got;
	}
	return got ? error_errno(errno, "cannot read %s", path) : NULL;
}

static struct error *add_file(struct recording *recording, const char *path)
{
	bool is_path = strcmp(path, "-") != 0;
	autoclose int fd = is_path ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);

	if (fd < 0) {
		int code = errno;

		return error_hint(error_errno(code, "cannot open %s", path),
				  code == EACCES ? "A recording is private to its owner: chown it."
				  : code == EMFILE ? "Raise the limit on open files (ulimit -Hn)."
						   : "Give a .data file that offcpu wrote.");
	}
	if (lseek(fd, 0, SEEK_CUR) < 0) {
		is_path = false;
		TRY(copy_to_scratch(&fd, path));
	}
	return recording_load(recording, (struct spool){ take_fd(&fd), -1 }, path, is_path);
}

/* The same file under two names, or a copy of it, would double every number. */
static struct error *check_last_is_new(const struct recording *recording, struct intern *runs)
{
	const struct part *last = &recording->parts.items[recording->parts.count - 1];
	uint64_t run[] = { last->info.began_unix_ns, last->info.boot_id, last->info.target };
	const struct part *first = &recording->parts.items[intern_add(runs, run, sizeof(run))];

	if (first != last)
		return error_new("%s and %s are the same recording; give only one of them",
				 first->name, last->name);
	return NULL;
}

static void warn_if_newer(const struct recording *recording)
{
	vec_each(part, &recording->parts) {
		if (!part->ids.met_unknown_kind)
			continue;
		log_warning("%s holds kinds of data that this offcpu does not know\n"
			    "Its totals are right. Open it with offcpu %s to see the rest.",
			    part->name, recording_text(recording, part->info.recorder));
		return;
	}
}

static struct error *load(struct recording *recording, const char *const *paths, size_t count,
			  struct view *view)
{
	cleanup(intern_free) struct intern runs = { 0 }; /* numbered as the parts are */

	for (size_t i = 0; i < count; i++) {
		TRY(add_file(recording, paths[i]));
		TRY(check_last_is_new(recording, &runs));
	}
	recording_lay_out(recording);
	if (!view->native)
		recording_hide_interpreters(recording);
	warn_if_newer(recording);
	TRY(window_place(view, recording));
	return view_check(view, recording);
}

struct error *command_report(const struct options *options)
{
	cleanup(outputs_free) struct outputs outputs;
	cleanup(recording_free) struct recording recording;
	struct view view = options->view;

	recording_init(&recording);
	outputs_ignore_signals();
	limit_raise(RLIMIT_NOFILE);
	TRY(outputs_open(&outputs, &options->outputs));
	TRY(push_open(&outputs.push, &options->push, PUSH_WAIT, 0));

	struct error *error = load(&recording, options->files.items, options->files.count, &view)
				      ?: outputs_write(&outputs, &recording, &view, NULL);

	return error_first(error, push_close(outputs.push));
}

static struct error *compare(const struct outputs *outputs, const struct recording *before,
			     const struct recording *after, const struct view views[2],
			     bool normalise)
{
	cleanup(report_free) struct report earlier = { 0 }, later = { 0 };

	TRY(report_init(&earlier, before, &views[0], true));
	TRY(report_init(&later, after, &views[1], true));

	struct comparison *comparison = comparison_new(&earlier, &later, normalise);
	struct error *error = outputs_write_comparison(outputs, comparison);

	comparison_free(comparison);
	return error;
}

struct error *command_diff(const struct options *options)
{
	cleanup(outputs_free) struct outputs outputs;
	cleanup(recording_free) struct recording before, after;
	/* Each side has its own clock. */
	struct view views[] = { options->view, options->view };

	recording_init(&before);
	recording_init(&after);
	outputs_ignore_signals();
	TRY(outputs_open(&outputs, &options->outputs));
	TRY(load(&before, &options->files.items[0], 1, &views[0]));
	TRY(load(&after, &options->files.items[1], 1, &views[1]));
	return compare(&outputs, &before, &after, views, options->normalise);
}
