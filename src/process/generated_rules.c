#include "process/generated_rules.h"

#include "base/hash.h"
#include "unwind/infer.h"

/* Runtimes put new code where old code was, and announce nothing. Young code goes soonest. */
#define TRUST_DIVISOR 8
#define MAX_TRUST_NS NS_PER_S
#define MAX_KNOWN 16384

struct generated_rule {
	uint64_t key;
	uint64_t since_ns, expires_ns;
	struct rule rule;
	UT_hash_handle hh;
};

void generated_rules_free(struct generated_rules *rules)
{
	struct generated_rule *next = rules->known;

	decoder_free(&rules->decoder);
	HASH_CLEAR(hh, rules->known);
	while (next) {
		autofree struct generated_rule *known = next;

		next = known->hh.next;
	}
}

/* The page after the code need not be mapped. */
static bool read_code(const void *context, uint64_t address, uint8_t *to, size_t bytes)
{
	const struct runtime_host *host = context;

	return host->read(host, address, to, bytes) ||
	       host->read(host, address, to, CODE_BLOCK_BYTES);
}

static void consult_code(struct generated_rules *rules, const struct runtime_host *host,
			 uint64_t address, bool is_caller, struct rule *rule)
{
	if (!rules->decoder)
		rules->decoder = decoder_new();

	struct code_source code = { .read = read_code, .context = host, .decoder = rules->decoder };

	if (code.decoder)
		infer_unframed(&code, address, is_caller, rule);
}

/* If the process has exited, what was known before stays, unless a runtime remembers the place. */
static void work_out(struct generated_rules *rules, struct runtimes *runtimes,
		     const struct runtime_host *host, uint64_t address, bool is_caller,
		     struct rule *rule)
{
	struct code_window code = { 0 };

	if (!host->read(host, address, code.bytes + CODE_BEFORE_BYTES, CODE_AFTER_BYTES)) {
		runtimes_rule(runtimes, address, is_caller, &code, rule);
		return;
	}
	host->read(host, address - CODE_BEFORE_BYTES, code.bytes, CODE_BEFORE_BYTES);
	if (!runtimes_rule(runtimes, address, is_caller, &code, rule)) {
		*rule = (struct rule){ .kind = RULE_FRAME_POINTER };
		idioms_apply(&code, is_caller, rule);
	} else if (is_caller) {
		return;
	}
	if (rule->kind == RULE_FRAME_POINTER)
		consult_code(rules, host, address, is_caller, rule);
}

const struct rule *generated_rules_find(struct generated_rules *rules, struct runtimes *runtimes,
					const struct runtime_host *host, uint64_t address,
					bool is_caller, uint64_t time_ns)
{
	bool has_frame_pointers = !runtimes_omit_frame_pointers(runtimes);
	uint64_t key = address << 1 | is_caller;
	struct generated_rule *known;

	HASH_FIND(hh, rules->known, &key, sizeof(key), known);
	if (!known) {
		if (HASH_COUNT(rules->known) >= MAX_KNOWN)
			generated_rules_free(rules);
		known = xcalloc(1, sizeof(*known));
		known->key = key;
		known->rule.kind = has_frame_pointers ? RULE_FRAME_POINTER : RULE_NONE;
		known->rule.flags = has_frame_pointers && is_caller ? RULE_UNREAD : 0;
		HASH_ADD(hh, rules->known, key, sizeof(key), known);
	}
	if (time_ns >= known->expires_ns) {
		int32_t frame_bytes = known->rule.cfa_operand;

		work_out(rules, runtimes, host, address, is_caller, &known->rule);
		if (!known->since_ns || known->rule.cfa_operand != frame_bytes)
			known->since_ns = time_ns;
		known->expires_ns =
			time_ns + MIN((time_ns - known->since_ns) / TRUST_DIVISOR, MAX_TRUST_NS);
	}
	return &known->rule;
}
