#include "runtimes/go/callers.h"

#include "base/io.h"
#include "bpf/goroutine.h"
#include "elf/go_table.h"
#include "runtimes/go/goroutines.h"

/* Both offsets are operands within this much of the start of a function. */
#define CODE_BYTES 96

struct go_callers {
	const struct runtime_host *host;
	struct go_description description;
	bool is_known;
};

struct program {
	const struct go_table *table;
	const struct image *image;
	int fd;
};

static bool read_code(const struct program *program, const char *function, void *code)
{
	uint64_t address = go_table_find_assembly(program->table, function);
	const Elf64_Phdr *segment = address ? image_segment_at(program->image, address) : NULL;

	return segment && io_read_at(program->fd, code, CODE_BYTES,
				     segment->p_offset + address - segment->p_vaddr);
}

#ifdef OFFCPU_X86

static bool find_operand(const uint8_t *code, const char *opcode, int32_t *operand)
{
	const uint8_t *at = memmem(code, CODE_BYTES - sizeof(*operand), opcode, strlen(opcode));

	if (at)
		memcpy(operand, at + strlen(opcode), sizeof(*operand));
	return at;
}

/* mov %fs:TLS,%rax, or in a PIE mov $TLS,%rcx; and later cmp CURG(%rbx),%rax. */
static bool find_offsets(const struct program *program, struct go_description *go)
{
	uint8_t code[CODE_BYTES];

	return read_code(program, "runtime.systemstack", code) &&
	       (find_operand(code, "\x64\x48\x8b\x04\x25", &go->tls_g) ||
		find_operand(code, "\x48\xc7\xc1", &go->tls_g)) &&
	       find_operand(code, "\x48\x3b\x83", &go->m_curg);
}

#else

static bool find_operand(const uint32_t *code, uint32_t opcode, uint32_t field, int32_t *operand)
{
	for (size_t i = 0; i < CODE_BYTES / sizeof(*code); i++) {
		if ((code[i] & ~field) == opcode) {
			*operand = (int32_t)((code[i] & field) >> __builtin_ctz(field));
			return true;
		}
	}
	return false;
}

/* ldr x6,[x4,#CURG]; and mov x27,#TLS, which in a PIE is a movk. */
static bool find_offsets(const struct program *program, struct go_description *go)
{
	uint32_t code[CODE_BYTES / sizeof(uint32_t)];

	if (!read_code(program, "runtime.systemstack", code) ||
	    !find_operand(code, 0xf9400086, 0xfff << 10, &go->m_curg))
		return false;
	go->m_curg *= 8;
	return read_code(program, "runtime.load_g", code) &&
	       (find_operand(code, 0xd280001b, 0xffff << 5, &go->tls_g) ||
		find_operand(code, 0xf280001b, 0xffff << 5, &go->tls_g));
}

#endif

static void *detect(struct runtime_host *host)
{
	struct loaded_file loaded;

	/* In a library, only the loader knows where in TLS the goroutine is kept. */
	if (!host->find_claimed(host, &goroutine_runtime, &loaded) || !loaded.image->entry)
		return NULL;

	autoclose int fd = loaded.file->borrow(loaded.file);
	struct go_table *table = fd >= 0 ? go_table_load(loaded.image, fd) : NULL;
	struct go_callers *callers = xcalloc(1, sizeof(*callers));

	callers->host = host;
	callers->is_known = table && find_offsets(&(struct program){ table, loaded.image, fd },
						  &callers->description);
	go_table_free(table);
	return callers;
}

static bool describe(void *state, struct managed_description *description)
{
	const struct go_callers *callers = state;

	description->kind = MANAGED_GO;
	description->go = callers->description;
	return callers->is_known;
}

static bool read_memory(const void *context, __u64 address, void *to, __u64 bytes)
{
	const struct runtime_host *host = context;

	return host->read(host, address, to, bytes);
}

static struct managed_stack *read_waiting(void *state, const struct user_snapshot *snapshot)
{
	const struct go_callers *callers = state;

	if (!callers->is_known)
		return NULL;

	autofree struct managed_stack *stack =
		xcalloc(1, sizeof(*stack) + MANAGED_MAX_FRAMES * sizeof(*stack->frames));

	stack->kind = MANAGED_GO;
	stack->count = goroutine_read(&callers->description, snapshot->thread_pointer,
				      goroutine_register(snapshot->regs), read_memory,
				      callers->host, (struct goroutine_copy *)stack->frames);
	return stack->count ? take(stack) : NULL;
}

const struct runtime go_callers_runtime = {
	.detect_in_process = detect,
	.describe = describe,
	.read_waiting = read_waiting,
	.free = free,
};
