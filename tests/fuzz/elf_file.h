/* Makes ELF files for the readers' fuzz targets and unit tests. */
#pragma once

#include <fcntl.h>
#include <libgen.h>
#include <sys/mman.h>

#include "base/io.h"
#include "bpf/regs.h"
#include "elf/debug_file.h"
#include "elf/excerpt.h"
#include "fuzz.h"

/* Where the code of the samples that fuzz.mk links, and of add_go_table's function, is. */
#define SAMPLE_CODE 0x1000
#define SAMPLE_CODE_BYTES 0x100

static inline struct excerpt *elf_file_front(const struct buffer *file)
{
	return (struct excerpt *)file->items;
}

/* It has one segment, which holds SAMPLE_CODE. */
static inline void elf_file_start(struct buffer *file)
{
	struct excerpt front;

#ifdef OFFCPU_X86
	excerpt_start(&front, EM_X86_64);
#else
	excerpt_start(&front, EM_AARCH64);
#endif
	front.header.e_phoff = sizeof(front);
	front.header.e_phentsize = sizeof(Elf64_Phdr);
	front.header.e_phnum = 1;
	buffer_add(file, &front, sizeof(front));
	seed_put(file, Elf64_Phdr, .p_type = PT_LOAD, .p_vaddr = SAMPLE_CODE,
		 .p_filesz = SAMPLE_CODE_BYTES);
}

/* The header that it returns is valid until the file next grows. */
static inline Elf64_Shdr *elf_file_add(struct buffer *file, const char *name, const void *data,
				       size_t bytes)
{
	size_t offset = file->count;

	buffer_add(file, data, bytes);
	excerpt_add(elf_file_front(file), name, offset, bytes);
	return &elf_file_front(file)->sections[elf_file_front(file)->header.e_shnum - 1];
}

/* Go 1.20's table of one function, main.f, at line 7 of f.go. `text` may be 0, as in a PIE. */
static inline void add_go_table(struct buffer *file, uint64_t text)
{
	struct {
		uint32_t magic;
		uint8_t zero[2], instruction_bytes, pointer_bytes;
		uint64_t functions, files, text, offsets[5];
		char names[8];
		uint32_t units[2];
		char paths[8];
		uint8_t values[16];
		uint32_t index[3], function[11];
	} table = {
		0xfffffff1,
		{ 0 },
		1,
		8,
		1,
		1,
		text,
		{ 72, 80, 88, 96, 112 },
		"main.f",
		{ 0 },
		"f.go",
		/* From offsets 1, 6 and 9: the sizes of the stack, the files and the lines. */
		{ 0, 2, 4, 16, 60, 0, 2, 64, 0, 16, 64, 0 },
		{ 0, 12, 64 },
		{ [4] = 1, 6, 9 },
	};

	elf_file_add(file, ".gopclntab", &table, sizeof(table));
}

static inline bool grant(struct file *file, uint64_t bytes, enum file_need need)
{
	(void)file, (void)bytes, (void)need;
	return true;
}

/* Stands for the mapped file that a debug file belongs to. Its budget has no end. */
#define UNLIMITED_FILE (&(struct file){ .path = "input", .charge = grant })

static inline bool elf_file_open(struct debug_file *opened, const void *data, size_t bytes)
{
	int fd = memfd_create("elf", MFD_CLOEXEC);

	fuzz_require(fd >= 0 && io_write_at(fd, data, bytes, 0));
	return debug_file_adopt(opened, fd, "input");
}

/* The samples are beside the fuzz targets. */
static inline void seed_with_samples(seed_list *seeds)
{
	static const char *const names[] = { "plain", "old", "packed" };
	autofree char *self = realpath("/proc/self/exe", NULL);
	const char *folder = dirname(self);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		autofree char *path = xasprintf("%s/sample-%s.so", folder, names[i]);
		autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
		struct buffer *seed = seed_new(seeds);

		seed->items = (uint8_t *)io_read_rest(fd, MIB, &seed->count);
		seed->capacity = seed->count;
		fuzz_require(seed->items);
	}
}
