#include "runtimes/generated_rules.h"

/* Runtimes put new code where old code was, and announce nothing. */
#define TRUST_NS NS_PER_S
#define MAX_KNOWN 16384

struct generated_rule {
	uint64_t key;
	uint64_t expires_ns;
	struct rule rule;
	UT_hash_handle hh;
};

static void forget(struct generated_rules *rules)
{
	struct generated_rule *next = rules->known;

	HASH_CLEAR(hh, rules->known);
	while (next) {
		autofree struct generated_rule *known = next;

		next = known->hh.next;
	}
}

/* If the process has exited, what was known before stays. */
static void work_out(const struct generated_rules *rules, uint64_t address, bool is_caller,
		     struct rule *rule)
{
	struct code_window code = { 0 };

	if (!hotspot_read(rules->pid, address, code.bytes + CODE_BEFORE_BYTES, CODE_AFTER_BYTES))
		return;
	hotspot_read(rules->pid, address - CODE_BEFORE_BYTES, code.bytes, CODE_BEFORE_BYTES);
	if (hotspot_rule(rules->hotspot, address, is_caller, &code, rule))
		return;
	*rule = (struct rule){ .kind = RULE_FRAME_POINTER };
	idioms_apply(&code, is_caller, rule);
}

const struct rule *generated_rules_find(struct generated_rules *rules,
					const struct mappings *mappings, uint64_t address,
					bool is_caller, uint64_t time_ns)
{
	static const struct rule unknown = { .kind = RULE_FRAME_POINTER };
	uint64_t key = address << 1 | is_caller;
	struct generated_rule *known;

	if (!rules->pid)
		return &unknown;
	if (!rules->hotspot && time_ns >= rules->next_probe_ns) {
		rules->hotspot = hotspot_new(mappings, rules->pid);
		rules->next_probe_ns = time_ns + TRUST_NS;
	}
	if (!rules->hotspot && is_caller)
		return &unknown;
	HASH_FIND(hh, rules->known, &key, sizeof(key), known);
	if (!known) {
		if (HASH_COUNT(rules->known) >= MAX_KNOWN)
			forget(rules);
		known = xcalloc(1, sizeof(*known));
		known->key = key;
		/* Under a compiled Java frame, the frame pointer would skip callers. */
		known->rule.kind = rules->hotspot ? RULE_NONE : RULE_FRAME_POINTER;
		HASH_ADD(hh, rules->known, key, sizeof(key), known);
	}
	if (time_ns >= known->expires_ns) {
		work_out(rules, address, is_caller, &known->rule);
		known->expires_ns = time_ns + TRUST_NS;
	}
	return &known->rule;
}

void generated_rules_free(struct generated_rules *rules)
{
	forget(rules);
	hotspot_free(rules->hotspot);
}
