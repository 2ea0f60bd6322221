#include "profile/flame.h"

void flame_init(struct flame *flame)
{
	*flame = (struct flame){ 0 };
	vec_push(&flame->nodes,
		 (struct flame_node){ .label = flame_label_id(flame, "all", FLAME_ROOT) });
}

void flame_free(struct flame *flame)
{
	intern_free(&flame->names);
	intern_free(&flame->labels);
	intern_free(&flame->edges);
	vec_free(&flame->nodes);
}

uint32_t flame_label_id(struct flame *flame, const char *name, enum flame_kind kind)
{
	struct flame_label label = { intern_string(&flame->names, name), kind };

	return intern_add(&flame->labels, &label, sizeof(label));
}

uint32_t flame_child(struct flame *flame, uint32_t parent, uint32_t label)
{
	uint32_t edge[] = { parent, label };
	uint32_t node = intern_add(&flame->edges, edge, sizeof(edge)) + 1;

	if (node == flame->nodes.count)
		vec_push(&flame->nodes, (struct flame_node){ .parent = parent, .label = label });
	return node;
}

void flame_add(struct flame *flame, uint32_t node, enum thread_state state, uint64_t weight)
{
	flame->nodes.items[node].self += weight;
	flame->nodes.items[node].by_state[state] += weight;
}

static int compare_labels(const void *left, const void *right, void *flame)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return strcmp(flame_label_name(flame, a), flame_label_name(flame, b))
		       ?: COMPARE(flame_label(flame, a)->kind, flame_label(flame, b)->kind);
}

/* Sorts the labels, which are few, and then visits the nodes label by label from the last. */
static void link_children(struct flame *flame)
{
	uint32_t label_count = intern_count(&flame->labels);
	autofree uint32_t *order = xcalloc(label_count, sizeof(*order));
	autofree uint32_t *first_with_label = xcalloc(label_count, sizeof(*first_with_label));
	struct flame_node *nodes = flame->nodes.items;

	for (uint32_t label = 0; label < label_count; label++)
		order[label] = label;
	qsort_r(order, label_count, sizeof(*order), compare_labels, flame);

	for (uint32_t node = 1; node < flame->nodes.count; node++) {
		nodes[node].next_sibling = first_with_label[nodes[node].label];
		first_with_label[nodes[node].label] = node;
	}
	for (uint32_t i = label_count; i--;) {
		for (uint32_t node = first_with_label[order[i]], next; node; node = next) {
			next = nodes[node].next_sibling;
			nodes[node].next_sibling = nodes[nodes[node].parent].first_child;
			nodes[nodes[node].parent].first_child = node;
		}
	}
}

void flame_finish(struct flame *flame)
{
	struct flame_node *nodes = flame->nodes.items;

	for (size_t node = flame->nodes.count - 1; node; node--)
		for (int state = 0; state < STATE_COUNT; state++)
			nodes[nodes[node].parent].by_state[state] += nodes[node].by_state[state];
	intern_free(&flame->edges);
	link_children(flame);
}
