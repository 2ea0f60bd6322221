/* The outer layer of a recording's file: a header, then compressed and checksummed chunks. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#define FORMAT_VERSION 2
#define FILE_HEADER_BYTES 16
#define CHUNK_MAX_BYTES (32 * MIB)

/* Both append to `out`. Chunks are numbered from 0. */
void chunk_pack_header(struct buffer *out);
void chunk_pack(struct buffer *out, uint32_t number, const struct buffer *entries);

/* `name` is for the message. */
must_check struct error *chunk_check_header(int fd, const char *name);

enum chunk_result {
	CHUNK_READ,
	CHUNK_END,     /* the file ends here, or inside this chunk */
	CHUNK_DAMAGED, /* it is all there, and wrong */
	CHUNK_FAILED,  /* errno says why */
};

/* Replaces `entries` with those of the chunk at *offset, and moves the offset past it. */
enum chunk_result chunk_read(int fd, uint64_t *offset, uint32_t number, struct buffer *entries);
