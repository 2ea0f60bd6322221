#include "runtimes/python/layout.h"

#include "base/io.h"
#include "elf/exports.h"

#define FIRST_SELF_DESCRIBING_MINOR 13
#define DEBUG_COOKIE "xdebugpy"
#define DEBUG_VERSION_WORD 1
#define DEBUG_FREE_THREADED_WORD 2
/* Until its first release candidate, a version may still rearrange its table. */
#define CANDIDATE_LEVEL 0xc
#define MAX_STATE_OFFSET MIB
#define MAX_OBJECT_OFFSET 504

/*
 * Until 3.12, the offsets themselves. From 3.13, which word of _Py_DebugOffsets holds each, or 0 if
 * none does.
 */
static const uint8_t members[PY_MEMBER_COUNT][PYTHON_NEWEST_MINOR - PYTHON_OLDEST_MINOR + 1] = {
	/* clang-format off */
	/*			       3.9 3.10 3.11 3.12  3.13 3.14 3.15 */
	[PY_RUNTIME_INTERPRETERS] = {  32,  32,  40,  40,    5,   5,   5 },
	[PY_INTERPRETER_NEXT] =     {   0,   0,   0,   0,    8,   8,   8 },
	[PY_INTERPRETER_THREADS] =  {   8,   8,  16,  72,    9,   9,   9 },
	[PY_THREAD_NEXT] =          {   8,   8,   8,   8,   21,  24,  24 },
	[PY_THREAD_ID] =            { 176, 176, 152, 136,   24,  27,  30 },
	[PY_THREAD_FRAME] =         {  24,  24,  56,  56,   23,  26,  26 },
	[PY_CFRAME_FRAME] =         {   0,   0,   8,   0,    0,   0,   0 },
	[PY_FRAME_PREVIOUS] =       {  24,  24,  48,   8,   29,  32,  40 },
	[PY_FRAME_CODE] =           {  32,  32,  32,   0,   30,  33,  41 },
	[PY_FRAME_INSTRUCTION] =    { 104,  96,  56,  56,   31,  34,  42 },
	[PY_FRAME_ENTRY] =          {   0,   0,  68,  70,   33,  36,  44 },
	[PY_CODE_FILE] =            { 104, 104, 112, 112,   35,  40,  48 },
	[PY_CODE_QUALIFIED_NAME] =  { 112, 112, 128, 128,   37,  42,  50 },
	[PY_CODE_LINES] =           { 120, 120, 136, 136,   38,  43,  51 },
	[PY_CODE_FIRST_LINE] =      {  40,  40,  72,  68,   39,  44,  52 },
	[PY_CODE_BYTECODE] =        {   0,   0, 184, 192,   43,  48,  56 },
	[PY_CODE_BYTECODE_COPIES] = {   0,   0,   0,   0,    0,  49,  57 },
	[PY_BYTES_SIZE] =           {  16,  16,  16,  16,   65,  75,  87 },
	[PY_BYTES_DATA] =           {  32,  32,  32,  32,   66,  76,  88 },
	[PY_STRING_STATE] =         {  32,  32,  32,  32,   68,  78,  90 },
	[PY_STRING_LENGTH] =        {  16,  16,  16,  16,   69,  79,  91 },
	[PY_STRING_ASCII_DATA] =    {  48,  48,  48,  40,   70,  80,  92 },
	/* clang-format on */
};

static unsigned int minor_of(uint64_t version)
{
	return version >> 24 == 3 ? version >> 16 & 0xff : 0;
}

static bool table_is_usable(const uint64_t *debug, unsigned int minor)
{
	uint64_t version = debug[DEBUG_VERSION_WORD];

	return !memcmp(debug, DEBUG_COOKIE, strlen(DEBUG_COOKIE)) && minor_of(version) == minor &&
	       (version >> 4 & 0xf) >= CANDIDATE_LEVEL;
}

bool python_layout_describe(struct python_layout *layout, const uint64_t debug[PYTHON_DEBUG_WORDS])
{
	bool has_table = layout->minor >= FIRST_SELF_DESCRIBING_MINOR;

	if (layout->minor < PYTHON_OLDEST_MINOR || layout->minor > PYTHON_NEWEST_MINOR ||
	    (has_table && !table_is_usable(debug, layout->minor)))
		return false;
	layout->free_threaded = has_table && debug[DEBUG_FREE_THREADED_WORD];
	for (int member = 0; member < PY_MEMBER_COUNT; member++) {
		uint64_t at = members[member][layout->minor - PYTHON_OLDEST_MINOR];

		if (has_table && at)
			at = debug[at];
		if (at > (member < PY_THREAD_NEXT ? MAX_STATE_OFFSET : MAX_OBJECT_OFFSET))
			return false;
		layout->at[member] = (uint32_t)at;
	}
	return true;
}

/* Reads a variable's initial value. */
static bool read_initial(const struct image *image, int fd, uint64_t address, void *to,
			 size_t bytes)
{
	const Elf64_Phdr *segment = image_segment_at(image, address);

	return segment && io_read_at(fd, to, bytes, address - segment->p_vaddr + segment->p_offset);
}

/* Py_Version came with 3.11. The two versions before it are told by the functions they added. */
static unsigned int find_minor(const struct exports *exports, const struct image *image, int fd)
{
	uint64_t address = exports_find(exports, "Py_Version"), version;

	if (address)
		return read_initial(image, fd, address, &version, sizeof(version))
			       ? minor_of(version)
			       : 0;
	if (exports_find(exports, "Py_NewRef"))
		return 10;
	return exports_find(exports, "PyCMethod_New") ? 9 : 0;
}

static void find_code(struct python_layout *layout, const struct exports *exports,
		      const struct loaded_file *loaded)
{
	const Elf64_Sym *evaluator = exports_symbol(exports, "_PyEval_EvalFrameDefault");
	uint64_t low = UINT64_MAX, high = 0;

	vec_each(segment, &loaded->image->segments) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
			continue;
		low = MIN(low, segment->p_vaddr);
		high = MAX(high, segment->p_vaddr + segment->p_memsz);
	}
	layout->code = (struct python_span){ loaded->bias + low, minus_or_zero(high, low) };
	if (evaluator)
		layout->evaluator = (struct python_span){ loaded->bias + evaluator->st_value,
							  evaluator->st_size };
}

enum python_finding python_layout_load(struct python_layout *layout,
				       const struct loaded_file *loaded)
{
	cleanup(exports_free) struct exports exports = { 0 };
	autoclose int fd = loaded->file->borrow(loaded->file);
	uint64_t debug[PYTHON_DEBUG_WORDS] = { 0 }, runtime;

	/* A program that uses libpython can hold a copy of its variables, but not of a function. */
	if (!exports_read(&exports, loaded->image, fd) ||
	    !exports_find(&exports, "PyEval_EvalCode"))
		return PYTHON_ABSENT;
	runtime = exports_find(&exports, "_PyRuntime");
	*layout = (struct python_layout){
		.minor = find_minor(&exports, loaded->image, fd),
		.runtime = loaded->bias + runtime,
	};
	find_code(layout, &exports, loaded);
	if (!runtime)
		return PYTHON_UNKNOWN;
	if (layout->minor >= FIRST_SELF_DESCRIBING_MINOR)
		read_initial(loaded->image, fd, runtime, debug, sizeof(debug));
	else if (exports_find(&exports, "_Py_ForgetReference"))
		return PYTHON_UNKNOWN; /* --with-trace-refs makes every object larger */
	return python_layout_describe(layout, debug) ? PYTHON_KNOWN : PYTHON_UNKNOWN;
}
