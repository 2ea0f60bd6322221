#include "elf/unpack.h"

#include <endian.h>
#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "base/io.h"
#include "base/text.h"

#define STEP_BYTES (128 * KIB)
#define MAX_MINI_DEBUG_BYTES (64 * MIB)
/* Debug sections shrink about 3 to 10 times. Without a limit, a small file could fill the disk. */
#define MAX_RATIO 100
#define ANY_RATIO_BYTES (8 * MIB)
/* Enough for `xz -9`. Only as much of the dictionary is touched as the output is long. */
#define MAX_XZ_MEMORY_BYTES (80 * MIB)
/* ELFCOMPRESS_ZSTD, which glibc's headers have only since 2.37. */
#define COMPRESS_ZSTD 2

/* Moves a section through a decompressor, from one file to another. */
struct pump {
	int from;
	int to;
	uint64_t read_at;
	uint64_t unread;
	uint64_t write_at;
	uint64_t written;
	uint64_t max_bytes;
	uint8_t in[STEP_BYTES];
	uint8_t out[STEP_BYTES];
};

static struct pump *pump_new(int from, const Elf64_Shdr *section, int to, uint64_t max_bytes)
{
	struct pump *pump = xcalloc(1, sizeof(*pump));

	pump->from = from;
	pump->to = to;
	pump->read_at = section->sh_offset;
	pump->unread = section->sh_size;
	pump->max_bytes = MIN(max_bytes, ANY_RATIO_BYTES + MAX_RATIO * section->sh_size);
	return pump;
}

static bool pump_take(struct pump *pump, void *to, size_t bytes)
{
	if (bytes > pump->unread || !io_read_at(pump->from, to, bytes, pump->read_at))
		return false;
	pump->read_at += bytes;
	pump->unread -= bytes;
	return true;
}

/* Returns how many bytes `in` now holds: 0 at the end or on failure. */
static size_t pump_fill(struct pump *pump)
{
	size_t bytes = MIN(pump->unread, STEP_BYTES);

	return pump_take(pump, pump->in, bytes) ? bytes : 0;
}

static bool pump_write(struct pump *pump, const void *data, size_t bytes)
{
	uint64_t at = pump->write_at + pump->written;

	pump->written += bytes;
	return pump->written <= pump->max_bytes && io_write_at(pump->to, data, bytes, at);
}

static bool run_copy(struct pump *pump)
{
	while (pump->unread) {
		size_t bytes = pump_fill(pump);

		if (!bytes || !pump_write(pump, pump->in, bytes))
			return false;
	}
	return true;
}

static bool run_zlib(struct pump *pump)
{
	z_stream stream = { 0 };
	int status = inflateInit(&stream);

	while (status == Z_OK) {
		if (!stream.avail_in) {
			stream.next_in = pump->in;
			stream.avail_in = pump_fill(pump);
		}
		stream.next_out = pump->out;
		stream.avail_out = STEP_BYTES;
		status = inflate(&stream, Z_NO_FLUSH);
		if (!pump_write(pump, pump->out, STEP_BYTES - stream.avail_out))
			status = Z_ERRNO;
	}
	inflateEnd(&stream);
	return status == Z_STREAM_END;
}

/* Linkers that compress in parallel write several frames in a row. */
static bool run_zstd(struct pump *pump)
{
	ZSTD_DStream *stream = ZSTD_createDStream();
	ZSTD_inBuffer in = { .src = pump->in };
	bool finished = false;

	while (stream && !finished) {
		ZSTD_outBuffer out = { .dst = pump->out, .size = STEP_BYTES };
		size_t pending;

		if (in.pos == in.size)
			in = (ZSTD_inBuffer){ .src = pump->in, .size = pump_fill(pump) };
		pending = ZSTD_decompressStream(stream, &out, &in);
		if (ZSTD_isError(pending) || (!in.size && !out.pos) ||
		    !pump_write(pump, pump->out, out.pos))
			break;
		finished = !pending && in.pos == in.size && !pump->unread;
	}
	ZSTD_freeDStream(stream);
	return finished;
}

static bool run_xz(struct pump *pump)
{
	lzma_stream stream = LZMA_STREAM_INIT;
	lzma_ret status = lzma_stream_decoder(&stream, MAX_XZ_MEMORY_BYTES, 0);

	while (status == LZMA_OK) {
		if (!stream.avail_in) {
			stream.next_in = pump->in;
			stream.avail_in = pump_fill(pump);
		}
		stream.next_out = pump->out;
		stream.avail_out = STEP_BYTES;
		status = lzma_code(&stream, LZMA_RUN);
		if (!pump_write(pump, pump->out, STEP_BYTES - stream.avail_out))
			status = LZMA_BUF_ERROR;
	}
	lzma_end(&stream);
	return status == LZMA_STREAM_END;
}

static bool run_compressed(struct pump *pump)
{
	Elf64_Chdr header;

	if (!pump_take(pump, &header, sizeof(header)) || header.ch_size > pump->max_bytes)
		return false;
	pump->max_bytes = header.ch_size;
	if (header.ch_type == COMPRESS_ZSTD)
		return run_zstd(pump);
	return header.ch_type == ELFCOMPRESS_ZLIB && run_zlib(pump);
}

/* A .zdebug section starts with "ZLIB" and its size, big-endian. */
static bool run_zdebug(struct pump *pump)
{
	uint64_t bytes;
	char magic[4];

	if (!pump_take(pump, magic, sizeof(magic)) || !pump_take(pump, &bytes, sizeof(bytes)) ||
	    be64toh(bytes) > pump->max_bytes)
		return false;
	pump->max_bytes = be64toh(bytes);
	return run_zlib(pump);
}

uint64_t unpack_section(const struct sections *sections, const Elf64_Shdr *section, int from,
			int to, uint64_t offset, uint64_t max_bytes)
{
	autofree struct pump *pump = pump_new(from, section, to, max_bytes);
	bool complete;

	if (!section_is_readable(section, from))
		return 0;
	pump->write_at = offset;
	if (section->sh_flags & SHF_COMPRESSED)
		complete = run_compressed(pump);
	else if (text_starts(sections->names + section->sh_name, ".zdebug"))
		complete = run_zdebug(pump);
	else
		complete = run_copy(pump);
	return complete ? pump->written : 0;
}

bool unpack_mini_debug(struct debug_file *mini, const struct debug_file *from)
{
	const Elf64_Shdr *section = sections_find(&from->sections, ".gnu_debugdata");
	autofree struct pump *pump = NULL;
	autoclose int fd = -1;

	*mini = DEBUG_FILE_CLOSED;
	if (!section || !section_is_readable(section, from->fd))
		return false;
	fd = io_open_scratch();
	pump = pump_new(from->fd, section, fd, MAX_MINI_DEBUG_BYTES);
	return fd >= 0 && run_xz(pump) && debug_file_adopt(mini, take_fd(&fd), from->path);
}
