#include "runtimes/hotspot/hotspot.h"

#include "runtimes/hotspot/layout.h"

#define MAX_HEAPS 8
#define MAX_HOPS 4096
#define MAX_FRAME_WORDS (1 << 20)
#define FREE_SEGMENT 0xff

struct hotspot {
	const struct runtime_host *host;
	struct hotspot_layout layout;
};

/* A method, a stub, or a buffer of stubs such as the interpreter. */
struct blob {
	char name[16];
	int32_t frame_bytes; /* with the return address; 0 if it has no fixed frame */
	uint64_t body;	     /* where the prologue ends, or 0 */
};

static void *detect(struct runtime_host *host)
{
	autofree struct hotspot *hotspot = xmalloc(sizeof(*hotspot));

	hotspot->host = host;
	return hotspot_layout_load(&hotspot->layout, host) ? take(hotspot) : NULL;
}

static bool peek(const struct hotspot *hotspot, uint64_t address, void *to, size_t bytes)
{
	return hotspot->host->read(hotspot->host, address, to, bytes);
}

static uint64_t offset_of(const struct hotspot *hotspot, enum hotspot_field_id id)
{
	return hotspot->layout.fields[id].offset;
}

/* The signed value of an object's field, or 0 if it cannot be read. */
static int64_t member(const struct hotspot *hotspot, uint64_t object, enum hotspot_field_id id)
{
	const struct hotspot_field *field = &hotspot->layout.fields[id];
	unsigned int spare_bits = 64 - 8 * field->bytes;
	uint64_t value = 0;

	if (!field->found ||
	    !peek(hotspot, object + field->offset, &value, field->bytes))
		return 0;
	return (int64_t)(value << spare_bits) >> spare_bits;
}

/* A heap's map has a byte for each segment: how many to go back towards the start of its block. */
static uint64_t find_in_heap(const struct hotspot *hotspot, uint64_t heap, uint64_t address)
{
	uint64_t memory = heap + offset_of(hotspot, HOTSPOT_HEAP_MEMORY);
	uint64_t low = member(hotspot, memory, HOTSPOT_SPACE_LOW), map, shift, segment, block;
	uint8_t back;

	if (address < low || address >= (uint64_t)member(hotspot, memory, HOTSPOT_SPACE_HIGH))
		return 0;
	map = member(hotspot, heap + offset_of(hotspot, HOTSPOT_HEAP_MAP), HOTSPOT_SPACE_LOW);
	shift = member(hotspot, heap, HOTSPOT_HEAP_SHIFT) & 63;
	segment = (address - low) >> shift;
	for (int hops = 0;; hops++, segment -= back) {
		if (hops == MAX_HOPS || !peek(hotspot, map + segment, &back, 1) ||
		    back == FREE_SEGMENT || back > segment)
			return 0;
		if (!back)
			break;
	}
	block = low + (segment << shift);
	if (!member(hotspot, block, HOTSPOT_BLOCK_USED))
		return 0;
	return block + hotspot->layout.block_header_bytes;
}

static bool read_blob(const struct hotspot *hotspot, uint64_t at, struct blob *blob)
{
	int64_t words = member(hotspot, at, HOTSPOT_BLOB_FRAME_WORDS);
	int64_t complete = member(hotspot, at, HOTSPOT_BLOB_FRAME_COMPLETE);
	uint64_t code = (uint64_t)member(hotspot, at, HOTSPOT_BLOB_CODE_ADDRESS)
				?: at + member(hotspot, at, HOTSPOT_BLOB_CODE_OFFSET);

	*blob = (struct blob){ .body = complete < 0 ? 0 : code + complete };
	if (words >= 2 && words <= MAX_FRAME_WORDS)
		blob->frame_bytes = (int32_t)(8 * words);
	return peek(hotspot, member(hotspot, at, HOTSPOT_BLOB_NAME), blob->name,
			    sizeof(blob->name) - 1);
}

static bool find_blob(const struct hotspot *hotspot, uint64_t address, struct blob *blob)
{
	uint64_t array = member(hotspot, 0, HOTSPOT_HEAPS), heaps[MAX_HEAPS];
	uint64_t count = member(hotspot, array, HOTSPOT_ARRAY_LENGTH);

	if (count > MAX_HEAPS ||
	    !peek(hotspot, member(hotspot, array, HOTSPOT_ARRAY_DATA), heaps,
			  count * sizeof(*heaps)))
		return false;
	for (size_t i = 0; i < count; i++) {
		uint64_t at = find_in_heap(hotspot, heaps[i], address);

		if (at)
			return read_blob(hotspot, at, blob);
	}
	return false;
}

/* The return address and the caller's frame pointer are the frame's top two words. */
static struct rule framed(int reg, int32_t bytes)
{
	return (struct rule){ .kind = RULE_TABLE,
			      .cfa_reg = reg,
			      .cfa_operand = bytes,
			      .count = 2,
			      .recoveries = { { REG_RETURN, RECOVER_AT_OFFSET, -8 },
					      { USER_REG_FP, RECOVER_AT_OFFSET, -16 } } };
}

/* Arguments extend the caller's frame, so the interpreter saves the stack pointer that it had. */
static struct rule interpreted(void)
{
	struct rule rule = framed(USER_REG_FP, 16);

	rule.recoveries[rule.count++] = (struct recovery){ USER_REG_SP, RECOVER_AT_OFFSET, -24 };
	return rule;
}

#ifdef OFFCPU_X86

#define PUSH_RBP "\x55"
#define POP_RBP "\x5d"
#define RET "\xc3"
#define SAVE_RBP "\x48\x89\x6c\x24"
#define SUB_RSP_SHORT "\x48\x83\xec"
#define SUB_RSP_LONG "\x48\x81\xec"
#define POLL_SHORT "\x49\x3b\x67" /* cmp offset(%r15),%rsp */
#define POLL_LONG "\x49\x3b\xa7"
#define JUMP_IF_ABOVE "\x0f\x87"

static struct rule frameless(int32_t bytes)
{
	struct rule rule = framed(USER_REG_SP, bytes);

	rule.count = 1;
	return rule;
}

/* How much of its frame a prologue has built so far. */
static int32_t built_bytes(const struct blob *blob, const struct code_window *code)
{
	bool subtracts = CODE_HAS(code, 0, SUB_RSP_SHORT) || CODE_HAS(code, 0, SUB_RSP_LONG);

	if (CODE_HAS(code, 0, SAVE_RBP))
		return blob->frame_bytes;
	return subtracts && CODE_HAS(code, -1, PUSH_RBP) ? 16 : 8;
}

/* A thread that was interrupted can be building its frame or taking it down. */
static void correct_leaf(const struct blob *blob, uint64_t address, const struct code_window *code,
			 struct rule *rule)
{
	if (CODE_HAS(code, 0, RET) || CODE_HAS(code, 0, POLL_SHORT) ||
	    CODE_HAS(code, 0, POLL_LONG) ||
	    (CODE_HAS(code, 0, JUMP_IF_ABOVE) && CODE_HAS(code, 6, RET)))
		*rule = frameless(8);
	else if (!blob->frame_bytes)
		idioms_apply(code, false, rule);
	else if (CODE_HAS(code, 0, POP_RBP))
		*rule = framed(USER_REG_SP, 16);
	else if (address < blob->body)
		*rule = frameless(built_bytes(blob, code));
}

#else

#define RET "\xc0\x03\x5f\xd6"

static struct rule frameless(int32_t bytes)
{
	(void)bytes;
	return (struct rule){ .kind = RULE_TABLE, .cfa_reg = USER_REG_SP };
}

/* The poll for a safepoint, three instructions, lies between the epilogue and the return. */
static void correct_leaf(const struct blob *blob, uint64_t address, const struct code_window *code,
			 struct rule *rule)
{
	if (CODE_HAS(code, 0, RET))
		*rule = frameless(0);
	else if (address < blob->body || CODE_HAS(code, 4, RET) || CODE_HAS(code, 8, RET) ||
		 CODE_HAS(code, 12, RET))
		*rule = (struct rule){ .kind = RULE_NONE };
}

#endif

static bool find_rule(void *hotspot, uint64_t address, bool is_caller,
		  const struct code_window *code, struct rule *rule)
{
	struct blob blob;

	if (!find_blob(hotspot, address - is_caller, &blob))
		return false;
	if (blob.frame_bytes)
		*rule = framed(USER_REG_SP, blob.frame_bytes);
	else if (!strcmp(blob.name, "Interpreter"))
		*rule = interpreted();
	else if (!is_caller && !strcmp(blob.name, "vtable chunks"))
		*rule = frameless(8);
	else
		*rule = (struct rule){ .kind = RULE_FRAME_POINTER };
	if (!is_caller) {
		correct_leaf(&blob, address, code, rule);
		rule->flags |= RULE_GUESSED;
	}
	return true;
}

const struct runtime hotspot_runtime = {
	.detect_in_process = detect,
	.free = free,
	.rule = find_rule,
	.omits_frame_pointers = true,
};
