/*
 * Opens a recording and writes one format from it. The input is a byte of options, a byte that
 * picks the view, a byte that picks the format, and then the entries of a chunk or a whole file.
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "base/io.h"
#include "export/formats.h"
#include "fuzz.h"
#include "profile/spans.h"
#include "recording/chunk.h"

#define SEED_PATH "tests/data/version-1.data"

enum option {
	OPTION_WHOLE_FILE = 0x1,
	OPTION_MERGE = 0x2,
	OPTION_COMPARE = 0x4,
};

static const char *const format_names[] = { "html",	  "svg",   "folded", "pprof",
					    "speedscope", "trace", "json",   "txt" };

static struct view pick_view(uint8_t bits)
{
	struct view view = VIEW_OF_EVERYTHING;

	view.weight = (bits & 0x3) % (WEIGHT_EVENT + 1);
	view.event = "cpu-clock";
	view.lines = bits & 0x4;
	view.wakers = bits & 0x8;
	view.hide_idle = bits & 0x10;
	if (bits & 0x20) {
		view.from_ns = NS_PER_MS;
		view.to_ns = 100 * NS_PER_MS;
	}
	if (bits & 0x40)
		view.min_wait_ns = NS_PER_MS;
	if (bits & 0x80)
		view.states = 1U << STATE_SLEEPING;
	return view;
}

static struct error *add_part(struct recording *recording, const struct buffer *file)
{
	int fd = memfd_create("recording", MFD_CLOEXEC);

	fuzz_require(fd >= 0 && io_write_at(fd, file->items, file->count, 0));
	return recording_add(recording, (struct spool){ fd, -1 }, "input");
}

static struct error *write_comparison(FILE *out, const struct report *after,
				      const struct format *format)
{
	/* The view must outlive the report. */
	struct view view = *after->view;
	cleanup(report_free) struct report before = { 0 };

	/* Another window makes the two sides differ. */
	view.to_ns = 50 * NS_PER_MS;
	TRY(report_init(&before, after->recording, &view, true));

	struct comparison *comparison = comparison_new(&before, after, true);

	format->write_comparison(out, comparison);
	comparison_free(comparison);
	return NULL;
}

static struct error *convert(FILE *out, const struct buffer *file, uint8_t options,
			     const struct view *view, const char *format_name)
{
	cleanup(recording_free) struct recording recording;
	cleanup(report_free) struct report report = { 0 };
	const struct format *format;

	recording_init(&recording);
	TRY(format_by_name(format_name, &format));
	TRY(add_part(&recording, file));
	if (options & OPTION_MERGE)
		TRY(add_part(&recording, file));
	TRY(view_check(view, &recording));

	bool compare = (options & OPTION_COMPARE) && format->write_comparison;

	TRY(report_init(&report, &recording, view, compare || format_uses_flame(format)));
	return compare ? write_comparison(out, &report, format) : format->write(out, &report);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t bytes)
{
	struct cursor in = cursor_over(data, bytes);
	uint8_t options = cursor_u8(&in);
	struct view view = pick_view(cursor_u8(&in));
	const char *format_name = format_names[cursor_u8(&in) % ARRAY_SIZE(format_names)];
	autovec struct buffer body = { 0 }, packed = { 0 };
	FILE *out = fopen("/dev/null", "we");

	fuzz_require(out);
	buffer_add(&body, in.at, in.left);
	chunk_pack_header(&packed);
	chunk_pack(&packed, 0, &body);
	error_free(convert(out, options & OPTION_WHOLE_FILE ? &body : &packed, options, &view,
			   format_name));
	fclose(out);
	return 0;
}

static struct buffer *add_seed(seed_list *seeds, uint8_t options, uint8_t view, uint8_t format)
{
	struct buffer *seed = seed_new(seeds);

	buffer_add(seed, (uint8_t[]){ options, view, format }, 3);
	return seed;
}

/* Keeps one sample in `stride`: with fewer, mutations hit the other entries more often. */
static void add_entries(struct buffer *seed, int fd, unsigned int stride)
{
	autovec struct buffer entries = { 0 };
	uint64_t offset = FILE_HEADER_BYTES;
	unsigned int samples = 0;

	for (uint32_t i = 0; chunk_read(fd, &offset, i, &entries) == CHUNK_READ; i++) {
		for (struct cursor in = cursor_over(entries.items, entries.count); in.left;) {
			uint64_t tag = cursor_varint(&in);
			struct cursor body = cursor_part(&in, cursor_varint(&in));

			if (tag == ENTRY_SAMPLE && samples++ % stride)
				continue;
			buffer_varint(seed, tag);
			buffer_sized(seed, body.at, body.left);
		}
	}
}

void fuzz_make_seeds(seed_list *seeds)
{
	autoclose int fd = open(SEED_PATH, O_RDONLY | O_CLOEXEC);
	size_t bytes;
	autofree char *file = io_read_rest(fd, MIB, &bytes);

	fuzz_require(file);
	buffer_add(add_seed(seeds, OPTION_WHOLE_FILE, 0, 0), file, bytes);
	for (size_t format = 0; format < ARRAY_SIZE(format_names); format++) {
		add_entries(add_seed(seeds, 0, 0, format), fd, 16);
		add_entries(add_seed(seeds, OPTION_MERGE | OPTION_COMPARE, 0xc, format), fd, 64);
	}
}
