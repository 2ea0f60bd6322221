#include "analysis/deadlocks.h"

/* Holders are read one after another, so brief waits can look like a cycle that never was. */
#define LEAST_DEADLOCK_NS (50 * (int64_t)NS_PER_MS)
#define NONE UINT32_MAX

/* One for each of the ledger's last waits. */
struct node {
	uint32_t next;	   /* its holder's wait, or NONE */
	uint32_t visit;	   /* the number, plus 1, of the wait from which it was first reached */
	uint32_t deadlock; /* that it is in or behind, or NONE */
};

static struct node *link_nodes(const struct ledger *ledger)
{
	const struct last_wait *waits = ledger->last_waits.items;
	const uint32_t *lineage_of = ledger->cast.lineage_of;
	struct node *nodes = xcalloc(ledger->last_waits.count, sizeof(*nodes));
	autofree uint32_t *wait_of = xcalloc(ledger->cast.lineages.count, sizeof(*wait_of));

	memset(wait_of, 0xff, ledger->cast.lineages.count * sizeof(*wait_of));
	for (uint32_t i = 0; i < ledger->last_waits.count; i++)
		if (waits[i].ns >= LEAST_DEADLOCK_NS)
			wait_of[lineage_of[waits[i].thread]] = i;
	for (uint32_t i = 0; i < ledger->last_waits.count; i++) {
		uint32_t holder = waits[i].holding_thread;

		nodes[i] = (struct node){ holder == NO_THREAD ? NONE : wait_of[lineage_of[holder]],
					  .deadlock = NONE };
	}
	return nodes;
}

static void add_cycle(const struct ledger *ledger, struct node *nodes, uint32_t at,
		      struct findings *findings)
{
	struct deadlock deadlock = { 0 };

	for (; nodes[at].deadlock == NONE; at = nodes[at].next) {
		const struct last_wait *wait = &ledger->last_waits.items[at];
		const struct place *place = ledger_place(ledger, wait->place);

		nodes[at].deadlock = (uint32_t)findings->deadlocks.count;
		vec_push(&deadlock.cycle,
			 (struct blocked){ wait->thread,
					   trails_route_of_one(&ledger->trails, place->trail),
					   place->object, wait->holder, wait->ns });
	}
	vec_push(&findings->deadlocks, deadlock);
}

/* Each thread waits for one other, so following the holders either ends or comes round. */
static void find_cycles(const struct ledger *ledger, struct node *nodes, struct findings *findings)
{
	for (uint32_t first = 0; first < ledger->last_waits.count; first++) {
		uint32_t end = first;

		for (; end != NONE && !nodes[end].visit; end = nodes[end].next)
			nodes[end].visit = first + 1;
		if (end != NONE && nodes[end].visit == first + 1)
			add_cycle(ledger, nodes, end, findings);
		if (end == NONE || nodes[end].deadlock == NONE)
			continue;
		for (uint32_t at = first; nodes[at].deadlock == NONE; at = nodes[at].next) {
			nodes[at].deadlock = nodes[end].deadlock;
			vec_at(&findings->deadlocks, nodes[end].deadlock)->bystanders++;
		}
	}
}

static struct stuck first_stuck(const struct ledger *ledger, const struct last_wait *wait)
{
	const struct recording *recording = ledger->recording;
	const struct place *place = ledger_place(ledger, wait->place);
	uint32_t holder = wait->holding_thread;

	return (struct stuck){
		.group = ledger_site_at(ledger, wait->place)->group,
		.throughout = true,
		.deadlocked = true,
		/* When a process is killed its holders end too, but not before the waits began. */
		.holder_ended =
			holder != NO_THREAD && recording->threads.items[holder].last.ended &&
			ledger->cast.lineages.items[ledger->cast.lineage_of[holder]].end_ns <
				recording->duration_ns - wait->ns / 2,
		.ns = wait->ns,
		.stack = trails_route_of_one(&ledger->trails, place->trail),
		.object = place->object,
		.holder = wait->holder,
	};
}

static int compare_stuck(const void *left, const void *right)
{
	const struct stuck *a = left, *b = right;

	return COMPARE((double)b->ns * (double)b->threads, (double)a->ns * (double)a->threads)
		       ?: COMPARE(a->group, b->group);
}

static void find_stuck(const struct ledger *ledger, const struct node *nodes,
		       struct findings *findings)
{
	int64_t least_ns = MAX((int64_t)NS_PER_S, ledger->recording->duration_ns / 2);
	cleanup(intern_free) struct intern sites = { 0 };

	for (size_t i = 0; i < ledger->last_waits.count; i++) {
		const struct last_wait *wait = &ledger->last_waits.items[i];
		uint32_t site = ledger_place(ledger, wait->place)->site;

		if ((!wait->throughout && wait->ns < least_ns) || ledger->sites.items[site].idle ||
		    ledger->sites.items[site].hidden)
			continue;

		uint32_t id = intern_add(&sites, &site, sizeof(site));

		if (id == findings->stuck.count)
			vec_push(&findings->stuck, first_stuck(ledger, wait));

		struct stuck *stuck = vec_at(&findings->stuck, id);

		stuck->threads++;
		stuck->throughout &= wait->throughout;
		stuck->deadlocked &= nodes[i].deadlock != NONE;
		stuck->ns = MIN(stuck->ns, wait->ns);
	}
	vec_sort(&findings->stuck, compare_stuck);
}

void deadlocks_find(const struct ledger *ledger, struct findings *findings)
{
	autofree struct node *nodes = link_nodes(ledger);

	find_cycles(ledger, nodes, findings);
	find_stuck(ledger, nodes, findings);
}
