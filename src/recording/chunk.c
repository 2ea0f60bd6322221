#include "recording/chunk.h"

#include <errno.h>
#include <zlib.h>
#include <zstd.h>

#include "base/io.h"

#define MAGIC "\x89OFFCPU\n"
#define ZSTD_LEVEL 1

struct file_header {
	char magic[8];
	uint32_t version;
	uint32_t header_crc;
};

struct chunk_header {
	uint32_t number;
	uint32_t stored_bytes;
	uint32_t entries_bytes;
	uint32_t stored_crc;
	uint32_t header_crc;
};

_Static_assert(sizeof(struct file_header) == FILE_HEADER_BYTES, "no padding");
_Static_assert(sizeof(struct chunk_header) == 20, "no padding");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the file is little-endian");

static uint32_t checksum(const void *data, size_t bytes)
{
	return (uint32_t)crc32_z(0, data, bytes);
}

#define HEADER_CRC(header) checksum(&(header), sizeof(header) - sizeof((header).header_crc))

void chunk_pack_header(struct buffer *out)
{
	struct file_header header = { .version = FORMAT_VERSION };

	memcpy(header.magic, MAGIC, sizeof(header.magic));
	header.header_crc = HEADER_CRC(header);
	buffer_add(out, &header, sizeof(header));
}

void chunk_pack(struct buffer *out, uint32_t number, const struct buffer *entries)
{
	struct chunk_header header = { .number = number,
				       .entries_bytes = (uint32_t)entries->count };
	size_t room = ZSTD_compressBound(entries->count);

	vec_reserve(out, out->count + sizeof(header) + room);

	uint8_t *stored = out->items + out->count + sizeof(header);
	size_t bytes = ZSTD_compress(stored, room, entries->items, entries->count, ZSTD_LEVEL);

	/* With room for the worst case, only an allocation can fail. */
	if (ZSTD_isError(bytes))
		alloc_failed();
	header.stored_bytes = (uint32_t)bytes;
	header.stored_crc = checksum(stored, bytes);
	header.header_crc = HEADER_CRC(header);
	memcpy(out->items + out->count, &header, sizeof(header));
	out->count += sizeof(header) + bytes;
}

struct error *chunk_check_header(int fd, const char *name)
{
	struct file_header header = { 0 };
	bool whole = io_read_at(fd, &header, sizeof(header), 0);

	if (!whole && errno != ENODATA)
		return error_errno(errno, "cannot read %s", name);
	if (!memcmp(header.magic, "PERFILE2", sizeof(header.magic)))
		return error_hint(
			error_new("%s is not an offcpu recording, but one of perf's", name),
			"Open it with perf report.");
	if (memcmp(header.magic, MAGIC, sizeof(header.magic)) != 0)
		return error_hint(error_new("%s is not an offcpu recording", name),
				  "Give the .data file that offcpu wrote, copied as binary.");
	if (whole && header.version > FORMAT_VERSION)
		return error_hint(
			error_new("%s has format version %u, which is newer than this "
				  "offcpu reads (%d)%s",
				  name, header.version, FORMAT_VERSION,
				  header.header_crc == HEADER_CRC(header) ? "" : ", or is damaged"),
			"Open it with a newer offcpu.");
	if (!whole || !header.version || header.header_crc != HEADER_CRC(header))
		return error_hint(
			error_new("%s is damaged: its header is cut short or wrong", name),
			"Copy it again from where it was recorded.");
	return NULL;
}

static enum chunk_result read_failure(void)
{
	return errno == ENODATA ? CHUNK_END : CHUNK_FAILED;
}

enum chunk_result chunk_read(int fd, uint64_t *offset, uint32_t number, struct buffer *entries)
{
	struct chunk_header header;

	if (!io_read_at(fd, &header, sizeof(header), *offset))
		return read_failure();
	if (header.header_crc != HEADER_CRC(header) || header.number != number ||
	    header.entries_bytes > CHUNK_MAX_BYTES ||
	    header.stored_bytes > ZSTD_compressBound(header.entries_bytes))
		return CHUNK_DAMAGED;

	autofree uint8_t *stored = xmalloc(header.stored_bytes);

	if (!io_read_at(fd, stored, header.stored_bytes, *offset + sizeof(header)))
		return read_failure();
	if (header.stored_crc != checksum(stored, header.stored_bytes))
		return CHUNK_DAMAGED;
	vec_reserve(entries, header.entries_bytes);
	if (ZSTD_decompress(entries->items, header.entries_bytes, stored, header.stored_bytes) !=
	    header.entries_bytes)
		return CHUNK_DAMAGED;
	entries->count = header.entries_bytes;
	*offset += sizeof(header) + header.stored_bytes;
	return CHUNK_READ;
}
