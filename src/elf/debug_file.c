#include "elf/debug_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/cursor.h"
#include "base/io.h"
#include "elf/debuginfod.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define MAX_LINK_BYTES (8 * KIB)
#define SUM_STEP_BYTES (64 * KIB)

struct wanted {
	struct file *file;
	const char *build_id; /* or "" */
	bool has_crc;
	uint32_t crc;
	uint64_t summable_bytes; /* how much more may be checksummed */
};

bool debug_file_adopt(struct debug_file *debug, int fd, const char *path)
{
	*debug = (struct debug_file){ .fd = fd };
	if (fd < 0 || !image_read(&debug->image, fd)) {
		debug_file_close(debug);
		return false;
	}
	debug->path = xstrdup(path);
	sections_read(&debug->sections, &debug->image, fd);
	image_find_build_id(&debug->image, &debug->sections, fd);
	return true;
}

void debug_file_close(struct debug_file *debug)
{
	cleanup_close(&debug->fd);
	free(debug->path);
	image_free(&debug->image);
	sections_free(&debug->sections);
	*debug = DEBUG_FILE_CLOSED;
}

static bool has_crc(int fd, struct wanted *wanted)
{
	autofree uint8_t *step = xmalloc(SUM_STEP_BYTES);
	struct stat status;
	uLong crc = 0;

	if (fstat(fd, &status) || (uint64_t)status.st_size > wanted->summable_bytes)
		return false;
	wanted->summable_bytes -= status.st_size;
	for (uint64_t at = 0; at < (uint64_t)status.st_size; at += SUM_STEP_BYTES) {
		size_t bytes = MIN(SUM_STEP_BYTES, status.st_size - at);

		if (!io_read_at(fd, step, bytes, at))
			return false;
		crc = crc32(crc, step, bytes);
	}
	return crc == wanted->crc;
}

static bool matches(const struct debug_file *debug, struct wanted *wanted)
{
	const struct sections *sections = &debug->sections;

	/* A link can lead back to the stripped file, which has the right build ID too. */
	if (!sections_find(sections, ".symtab") && !sections_find_debug(sections, "info") &&
	    !sections_find_debug(sections, "str") && !sections_find_debug(sections, "frame"))
		return false;
	if (wanted->build_id[0] && debug->image.build_id[0])
		return !strcmp(wanted->build_id, debug->image.build_id);
	return wanted->has_crc && has_crc(debug->fd, wanted);
}

static bool try_descriptor(struct debug_file *debug, struct wanted *wanted, int fd,
			   const char *path)
{
	if (debug_file_adopt(debug, fd, path) && matches(debug, wanted))
		return true;
	debug_file_close(debug);
	return false;
}

/* Takes over the path. On the host, only the administrator's own folder may hold symlinks. */
static bool try_path(struct debug_file *debug, struct wanted *wanted, enum file_side side,
		     char *owned_path)
{
	autofree char *path = owned_path;

	if (side == FILE_ON_HOST && !strncmp(path, DEBUG_FOLDER "/", sizeof(DEBUG_FOLDER)) &&
	    !strstr(path, "/../"))
		side = FILE_ON_HOST_WITH_LINKS;
	return try_descriptor(debug, wanted, wanted->file->open_related(wanted->file, side, path),
			      path);
}

static bool try_build_id(struct debug_file *debug, struct wanted *wanted, enum file_side side)
{
	const char *id = wanted->build_id;

	return id[0] && try_path(debug, wanted, side,
				 xasprintf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2));
}

static char *folder_of(const char *path)
{
	const char *slash = strrchr(path, '/');

	return xstrndup(path, slash ? slash - path : 0);
}

static bool try_link(struct debug_file *debug, struct wanted *wanted, enum file_side side,
		     const char *name)
{
	autofree char *folder = folder_of(wanted->file->path);

	return try_path(debug, wanted, side, xasprintf("%s/%s", folder, name)) ||
	       try_path(debug, wanted, side, xasprintf("%s/.debug/%s", folder, name)) ||
	       try_path(debug, wanted, side, xasprintf(DEBUG_FOLDER "%s/%s", folder, name));
}

/* Returns the bytes that the cursor is over, for the caller to free. */
static void *read_link(const struct debug_file *from, const char *name, struct cursor *cursor)
{
	const Elf64_Shdr *section = sections_find(&from->sections, name);
	void *bytes = NULL;

	if (section && section->sh_size <= MAX_LINK_BYTES)
		bytes = section_read(section, from->fd);
	*cursor = cursor_over(bytes, bytes ? section->sh_size : 0);
	return bytes;
}

bool debug_file_find_local(struct debug_file *debug, struct file *file, uint64_t max_summed_bytes)
{
	cleanup(debug_file_close) struct debug_file own = DEBUG_FILE_CLOSED;
	struct wanted wanted = { .file = file,
				 .build_id = own.image.build_id,
				 .summable_bytes = max_summed_bytes };
	autofree void *link = NULL;
	struct cursor cursor;
	const char *name;

	*debug = DEBUG_FILE_CLOSED;
	if (!debug_file_adopt(&own, file->borrow(file), file->path))
		return false;
	link = read_link(&own, ".gnu_debuglink", &cursor);
	name = cursor_string(&cursor);
	cursor_bytes(&cursor, 3 - strlen(name) % 4);
	wanted.crc = cursor_u32(&cursor);
	wanted.has_crc = !cursor.failed && !strchr(name, '/');

	for (enum file_side side = FILE_IN_TARGET; side <= FILE_ON_HOST; side++) {
		if (try_build_id(debug, &wanted, side) ||
		    (wanted.has_crc && try_link(debug, &wanted, side, name)))
			return true;
	}
	return false;
}

bool debug_file_fetch(struct debug_file *debug, struct file *file, const char *build_id)
{
	autofree char *path = debuginfod_fetch(file->debuginfod, build_id);
	struct wanted wanted = { .file = file, .build_id = build_id };

	*debug = DEBUG_FILE_CLOSED;
	return path &&
	       try_descriptor(debug, &wanted,
			      file->open_related(file, FILE_ON_HOST_WITH_LINKS, path), path);
}

bool debug_file_find_alternate(struct debug_file *alternate, struct file *file,
			       const struct debug_file *debug)
{
	char build_id[2 * IMAGE_MAX_BUILD_ID_BYTES + 1];
	struct wanted wanted = { .file = file, .build_id = build_id };
	struct cursor cursor;
	autofree void *link = read_link(debug, ".gnu_debugaltlink", &cursor);
	autofree char *folder = folder_of(debug->path);
	const char *name = cursor_string(&cursor);

	*alternate = DEBUG_FILE_CLOSED;
	if (!link || !cursor.left || cursor.left > IMAGE_MAX_BUILD_ID_BYTES)
		return false;
	for (char *digits = build_id; cursor.left; digits += 2)
		snprintf(digits, 3, "%02x", cursor_u8(&cursor));

	for (enum file_side side = FILE_IN_TARGET; side <= FILE_ON_HOST; side++) {
		if (try_build_id(alternate, &wanted, side) ||
		    try_path(alternate, &wanted, side,
			     name[0] == '/' ? xstrdup(name) : xasprintf("%s/%s", folder, name)))
			return true;
	}
	return debug_file_fetch(alternate, file, build_id);
}
