#include "recording/part_reader.h"

struct part_reader part_reader_for(const struct part *part, int fd)
{
	return (struct part_reader){ .part = part, .fd = fd, .offset = FILE_HEADER_BYTES };
}

void part_reader_free(struct part_reader *reader)
{
	vec_free(&reader->entries);
}

enum chunk_result part_reader_next(struct part_reader *reader)
{
	int rest = reader->part->spool.rest;

	for (;;) {
		enum chunk_result result =
			chunk_read(reader->fd, &reader->offset, reader->number, &reader->entries);

		reader->number += result == CHUNK_READ;
		if (result != CHUNK_END || rest < 0 || reader->fd == rest)
			return result;
		reader->fd = rest;
		reader->offset = 0;
	}
}

struct error *part_impossible_entry(const struct part *part, uint32_t chunk)
{
	return error_new("%s is damaged: chunk %u holds an impossible entry", part->name, chunk);
}
