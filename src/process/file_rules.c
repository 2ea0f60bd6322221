#include "process/file_rules.h"

#include "base/io.h"
#include "elf/debug_file.h"
#include "unwind/cfi_rule.h"
#include "unwind/infer.h"

/* Enough for the dynamic linker's _start and _dl_start_user together. */
#define MAX_ENTRY_BYTES 160
/* Samples wait while a debug file is checksummed. */
#define MAX_SUMMED_BYTES (64 * MIB)
#define FIRST_SLOT_COUNT 64
/* Instructions to decode: so many for each place, and a reserve that a file's places share. */
#define DECODING_ALLOWANCE 1024
#define DECODING_RESERVE (8 * (size_t)INFER_MAX_INSTRUCTIONS)

/* Stripping moves .debug_frame into the debug file. */
static void load_table(struct file_rules *rules, enum cfi_kind kind, int fd)
{
	cleanup(debug_file_close) struct debug_file debug = DEBUG_FILE_CLOSED;
	struct cfi *cfi = &rules->tables[kind];

	cfi_load(cfi, kind, rules->image, fd);
	if (!cfi->table && kind == CFI_DEBUG_FRAME &&
	    debug_file_find_local(&debug, rules->file, MAX_SUMMED_BYTES)) {
		cfi_free(cfi);
		cfi_load(cfi, kind, &debug.image, debug.fd);
	}
	if (cfi->table &&
	    !rules->file->charge(rules->file, cfi->section.bytes, NEED_STACKS_OR_NAMES)) {
		cfi_free(cfi);
		*cfi = (struct cfi){ 0 };
	}
}

static Dwarf_Frame *find_row(struct file_rules *rules, uint64_t address, int fd)
{
	Dwarf_Frame *row = NULL;

	for (enum cfi_kind kind = 0; kind < CFI_KIND_COUNT && !row; kind++) {
		if (!rules->loaded[kind] && fd >= 0) {
			load_table(rules, kind, fd);
			rules->loaded[kind] = true;
		}
		row = cfi_row(&rules->tables[kind], address);
	}
	return row;
}

/* The entry function is the row that starts at the entry point, or the code there without one. */
static bool is_in_entry(struct file_rules *rules, uint64_t address, int fd)
{
	uint64_t entry = rules->image->entry;

	if (!entry || address - entry >= MAX_ENTRY_BYTES)
		return false;
	for (uint64_t at = entry; at <= address; at++) {
		autofree Dwarf_Frame *row = find_row(rules, at, fd);
		Dwarf_Addr end;

		if (row)
			return at == entry && dwarf_frame_info(row, NULL, &end, NULL) >= 0 &&
			       address < end;
	}
	return true;
}

struct open_image {
	const struct image *image;
	int fd;
};

static bool read_code(const void *context, uint64_t address, uint8_t *to, size_t bytes)
{
	const struct open_image *file = context;
	bool has_read = false;

	vec_each(segment, &file->image->segments) {
		uint64_t start = MAX(address, segment->p_vaddr);
		uint64_t end = MIN(address + bytes, segment->p_vaddr + segment->p_filesz);

		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) && start < end)
			has_read |= io_read_at(file->fd, to + (start - address), end - start,
					       segment->p_offset + start - segment->p_vaddr);
	}
	return has_read;
}

/* V8 links code from its own compiler into the program, where no table covers it. */
static bool holds_jit_code(struct file_rules *rules)
{
	if (!rules->knows_jit_code) {
		const struct runtime *runtime =
			runtimes_claim_file(rules->file->path, rules->file, rules->image);

		rules->holds_jit_code = runtime && runtime->links_generated_code;
		rules->knows_jit_code = true;
	}
	return rules->holds_jit_code;
}

/* A JIT may return to any place that it likes. */
static void mark_uncalled(struct file_rules *rules, struct rule *rule)
{
	if (rule->kind != RULE_FRAME_POINTER || !holds_jit_code(rules))
		*rule = (struct rule){ .kind = RULE_PLANTED, .flags = RULE_NOT_CALLED };
}

/* A file that has used up its reserve starts each inference with most of the limit spent. */
static struct code_source open_code(struct file_rules *rules, const struct open_image *file,
				    struct decoder *decoder)
{
	size_t left = minus_or_zero(DECODING_RESERVE, rules->decoding_debt) + DECODING_ALLOWANCE;
	size_t spent = minus_or_zero(INFER_MAX_INSTRUCTIONS, left);

	return (struct code_source){
		.read = read_code, .context = file, .decoder = decoder, .decoded_count = spent
	};
}

static void charge_decoding(struct file_rules *rules, size_t count)
{
	rules->decoding_debt = minus_or_zero(rules->decoding_debt + count, DECODING_ALLOWANCE);
}

static void consult_code(struct file_rules *rules, const struct open_image *file, uint64_t address,
			 bool is_caller, struct rule *rule)
{
	cleanup(decoder_free) struct decoder *decoder = decoder_new();
	struct code_source code = open_code(rules, file, decoder);
	size_t count_before = code.decoded_count;

	if (!decoder)
		return;
	if (holds_jit_code(rules))
		infer_unframed(&code, address, is_caller, rule);
	else
		infer_rule(&code, address, is_caller, &rules->expressions, rule);
	charge_decoding(rules, code.decoded_count - count_before);
}

static void consult_tables(struct file_rules *rules, uint64_t address, int fd, struct rule *rule)
{
	autofree Dwarf_Frame *row = find_row(rules, address, fd);

	if (row)
		cfi_rule_reduce(&rules->expressions, row, rule);
	if (fd >= 0 && is_in_entry(rules, address, fd))
		*rule = (struct rule){ .kind = RULE_ROOT };
}

/* Returns where the rule is in the bytes of `distinct`. */
static uint64_t work_out(struct file_rules *rules, uint64_t address, bool is_caller)
{
	autoclose int fd = rules->file->borrow(rules->file);
	struct rule rule = { .kind = RULE_FRAME_POINTER };
	struct code_window code = { 0 };
	struct open_image file = { rules->image, fd };
	bool has_code, is_runtime;
	uint32_t id;

	if (!rules->detected && fd >= 0) {
		runtimes_detect_in_file(&rules->runtimes, rules->file, rules->image, fd);
		rules->detected = true;
	}
	has_code = read_code(&file, address - CODE_BEFORE_BYTES, code.bytes, sizeof(code.bytes));
	is_runtime = runtimes_rule(&rules->runtimes, address, is_caller, &code, &rule);
	if (!is_runtime)
		consult_tables(rules, address - is_caller, fd, &rule);
	idioms_apply(&code, is_caller, &rule);
	if (has_code && !is_runtime && !(rule.flags & RULE_NOT_CALLED)) {
		if (is_caller && !idioms_follows_call(&code))
			mark_uncalled(rules, &rule);
		else if (rule.kind == RULE_FRAME_POINTER)
			consult_code(rules, &file, address, is_caller, &rule);
	}
	id = intern_add(&rules->distinct, &rule,
			offsetof(struct rule, recoveries) + rule.count * sizeof(struct recovery));
	return rules->distinct.keys.items[id].offset;
}

static struct rule_slot *find_slot(const struct file_rules *rules, uint64_t key)
{
	for (size_t at = (key * 0x9e3779b97f4a7c15ULL) >> 32;; at++) {
		struct rule_slot *slot = &rules->slots[at & (rules->slot_count - 1)];

		if (slot->key == key || !slot->key)
			return slot;
	}
}

static void grow(struct file_rules *rules)
{
	autofree struct rule_slot *old = rules->slots;
	size_t old_count = rules->slot_count;

	rules->slot_count = MAX(2 * old_count, FIRST_SLOT_COUNT);
	rules->slots = xcalloc(rules->slot_count, sizeof(*old));
	for (size_t i = 0; i < old_count; i++) {
		if (old[i].key)
			*find_slot(rules, old[i].key) = old[i];
	}
}

const struct rule *file_rules_find(struct file_rules *rules, uint64_t address, bool is_caller)
{
	static const struct rule unknown = { .kind = RULE_FRAME_POINTER };
	uint64_t key = address << 2 | (uint64_t)is_caller << 1 | 1;
	struct rule_slot *slot;

	if (!rules->file)
		return &unknown;
	if (2 * rules->used >= rules->slot_count)
		grow(rules);
	slot = find_slot(rules, key);
	if (!slot->key) {
		*slot = (struct rule_slot){ key, work_out(rules, address, is_caller) };
		rules->used++;
	}
	return (const struct rule *)(rules->distinct.bytes.items + slot->offset);
}

/* Either address may be 0, for a place in another file. */
struct question {
	uint64_t return_address, address, is_caller;
};

static enum caller_proof find_answer(struct file_rules *rules, struct question question)
{
	autoclose int fd = rules->file->borrow(rules->file);
	cleanup(decoder_free) struct decoder *decoder = decoder_new();
	struct open_image file = { rules->image, fd };
	struct code_source code = open_code(rules, &file, decoder);
	size_t count_before = code.decoded_count;
	const struct rule *rule = NULL;
	enum caller_proof evidence = CALLER_POSSIBLE;

	if (!decoder || fd < 0 || holds_jit_code(rules))
		return CALLER_POSSIBLE;
	if (question.address)
		rule = file_rules_find(rules, question.address, question.is_caller);
	if (question.return_address)
		evidence = infer_check_call(&code, question.return_address, question.address,
					    question.is_caller, rule);
	else if (infer_returns_plainly(&code, question.address, question.is_caller))
		evidence = CALLER_PROVED;
	charge_decoding(rules, code.decoded_count - count_before);
	return evidence;
}

static enum caller_proof ask(struct file_rules *rules, struct question question)
{
	uint32_t id = intern_add(&rules->questions, &question, sizeof(question));

	if (id == rules->answers.count) {
		uint8_t answer = rules->file ? find_answer(rules, question) : CALLER_POSSIBLE;

		vec_push(&rules->answers, answer);
	}
	return rules->answers.items[id];
}

enum caller_proof file_rules_check_caller(struct file_rules *rules, uint64_t address,
					  bool is_caller, struct file_rules *callers,
					  uint64_t return_address)
{
	struct question call = { return_address, rules == callers ? address : 0, is_caller };
	enum caller_proof evidence;

	/* A signal handler returns to a place that made no call. */
	if (file_rules_find(callers, return_address, true)->flags & RULE_NOT_CALLED)
		return CALLER_POSSIBLE;
	evidence = ask(callers, call);
	if (evidence != CALLER_POSSIBLE)
		return evidence;
	return ask(rules, (struct question){ 0, address, is_caller });
}

void file_rules_free(struct file_rules *rules)
{
	for (enum cfi_kind kind = 0; kind < CFI_KIND_COUNT; kind++)
		cfi_free(&rules->tables[kind]);
	runtimes_free(&rules->runtimes);
	intern_free(&rules->distinct);
	intern_free(&rules->expressions);
	intern_free(&rules->questions);
	vec_free(&rules->answers);
	free(rules->slots);
}
