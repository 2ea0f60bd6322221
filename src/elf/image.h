/*
 * Reads ELF files of this machine's kind. They are untrusted and may shrink at any time, so every
 * read is a pread of a capped size, and nothing is mapped.
 */
#pragma once

#include <elf.h>

#include "base/vec.h"

#define IMAGE_MAX_SECTION_BYTES (512 * MIB)
#define IMAGE_MAX_BUILD_ID_BYTES 64

/* What the file header and the program headers tell. */
struct image {
	Elf64_Ehdr header;
	VEC(Elf64_Phdr) segments;
	char build_id[2 * IMAGE_MAX_BUILD_ID_BYTES + 1];
	uint64_t entry; /* 0 for a library, where the field can hold the start of any code */
};

/* Leaves the image zeroed if it fails. */
bool image_read(struct image *image, int fd);
void image_free(struct image *image);

const Elf64_Phdr *image_segment_of_type(const struct image *image, uint32_t type);
/* The loaded segment whose bytes in the file include this address, or NULL. */
const Elf64_Phdr *image_segment_at(const struct image *image, uint64_t address);
/* The address of the first byte of a mapping of the file. Without a segment, its offset. */
uint64_t image_mapping_address(const struct image *image, uint64_t offset, uint64_t bytes);

struct sections {
	VEC(Elf64_Shdr) headers;
	char *names;
	size_t names_bytes;
};

/* Damaged section headers count as none. */
void sections_read(struct sections *sections, const struct image *image, int fd);
void sections_free(struct sections *sections);
/* NULL unless it has contents. */
const Elf64_Shdr *sections_find(const struct sections *sections, const char *name);
/* ".debug_NAME", or ".zdebug_NAME" as older linkers call it when it is compressed. */
const Elf64_Shdr *sections_find_debug(const struct sections *sections, const char *name);
/* A debug file's segments may be missing or stale, so its sections have the last word. */
void image_find_build_id(struct image *image, const struct sections *sections, int fd);
/* The contents and a NUL, for the caller to free, or NULL. */
void *section_read(const Elf64_Shdr *section, int fd);
/* Whether the contents lie inside the file and are small enough to read. */
bool section_is_readable(const Elf64_Shdr *section, int fd);
