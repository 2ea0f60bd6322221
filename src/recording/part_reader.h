/* Steps through one part's chunks. */
#pragma once

#include "recording/chunk.h"
#include "recording/recording.h"

struct part_reader {
	const struct part *part;
	int fd;
	uint64_t offset;
	uint32_t number;
	struct buffer entries;
};

struct part_reader part_reader_for(const struct part *part, int fd);
void part_reader_free(struct part_reader *reader);
/* Fills in `entries`. At the end of the spool's file it goes on to the spool's rest. */
enum chunk_result part_reader_next(struct part_reader *reader);
/* The error for a chunk whose checksum is right and whose contents are not. */
struct error *part_impossible_entry(const struct part *part, uint32_t chunk);
