#include "export/pprof/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/alloc.h"

/* zlib writes a gzip header when 16 is added to the window's size. */
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define DEFAULT_MEMORY_LEVEL 8

void gzip_write(FILE *out, const void *data, size_t bytes)
{
	z_stream stream = { .next_in = data };
	uint8_t block[16 * KIB];
	int status;

	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		alloc_failed();
	do {
		if (!stream.avail_in) {
			stream.avail_in = (uInt)MIN(bytes, GIB);
			bytes -= stream.avail_in;
		}
		stream.next_out = block;
		stream.avail_out = sizeof(block);
		status = deflate(&stream, bytes ? Z_NO_FLUSH : Z_FINISH);
		fwrite(block, 1, sizeof(block) - stream.avail_out, out);
	} while (status == Z_OK);
	deflateEnd(&stream);
}
