#include <inttypes.h>

#include "export/text/comparison.h"
#include "export/text/folded.h"
#include "profile/rounding.h"

struct columns {
	FILE *out;
	const struct diff *diff;
	double carried_before;
	double carried_after;
};

static uint64_t folded_number(const struct flame *flame, uint64_t weight, double *carried)
{
	if (!weight || flame->unit != FLAME_NANOSECONDS)
		return weight;
	return round_carrying((double)weight / NS_PER_US, carried);
}

static void write_columns(void *context, uint32_t node, const char *stack, size_t bytes)
{
	struct columns *columns = context;
	const struct flame *flame = &columns->diff->flame;
	struct change self = columns->diff->nodes.items[node].self;
	uint64_t before = folded_number(flame, self.before, &columns->carried_before);
	uint64_t after = folded_number(flame, self.after, &columns->carried_after);

	if (!before && !after)
		return;
	fwrite(stack, 1, bytes, columns->out);
	fprintf(columns->out, " %" PRIu64 " %" PRIu64 "\n", before, after);
}

void comparison_write_folded(FILE *out, const struct comparison *comparison)
{
	struct columns columns = { .out = out, .diff = &comparison->diff };

	folded_walk(&comparison->diff.flame, write_columns, &columns);
}
