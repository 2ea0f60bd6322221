/* The tree of a diff, which assets/profile.js reads back. */
#include "export/page/parts.h"

/* The next node, depth first, or 0. `climbed` is how far above `node` its parent is. */
static uint32_t next_node(const struct flame *flame, uint32_t node, uint32_t *climbed)
{
	const struct flame_node *nodes = flame->nodes.items;

	*climbed = 0;
	if (nodes[node].first_child)
		return nodes[node].first_child;
	for (; node; node = nodes[node].parent) {
		++*climbed;
		if (nodes[node].next_sibling)
			return nodes[node].next_sibling;
	}
	return 0;
}

/*
 * Writes the count, and then the nodes depth first. Each is twice its label. An odd number means
 * that another follows: how many levels up from the previous node its parent is.
 */
void page_diff_write_frames(FILE *out, const struct diff *diff)
{
	uint32_t node = 0, climbed = 0;

	page_write_number(out, diff->flame.nodes.count);
	do {
		page_write_number(out, 2ULL * diff->flame.nodes.items[node].label + !!climbed);
		if (climbed)
			page_write_number(out, climbed);
	} while ((node = next_node(&diff->flame, node, &climbed)));
}

/*
 * Per stack: how many frames its leaf comes after the previous stack's, its state, and both
 * weights.
 */
void page_diff_write_stacks(FILE *out, const struct diff *diff)
{
	const struct flame_node *nodes = diff->flame.nodes.items;
	uint32_t node = 0, skipped = 0, climbed;

	do {
		for (int state = 0; nodes[node].self && state < STATE_COUNT; state++) {
			if (!flame_self_in_state(nodes, node, state))
				continue;

			struct change change = diff_self_in_state(diff, node, state);

			page_write_number(out, skipped);
			page_write_number(out, (uint64_t)state);
			page_write_number(out, change.before);
			page_write_number(out, change.after);
			skipped = 0;
		}
		skipped++;
	} while ((node = next_node(&diff->flame, node, &climbed)));
}
