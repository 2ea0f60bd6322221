#include "analysis/lengths.h"

#include "base/search.h"
#include "profile/rounding.h"

/* Sixteen bins for each doubling, so a quantile is within about 3% of the true one. */
#define BIN_BITS 4

static int doublings(uint64_t number)
{
	return 63 - __builtin_clzll(number | 1);
}

static void add_bin(struct lengths *lengths, struct bin bin)
{
	size_t at =
		SEARCH_FIRST(i, lengths->bins.count, lengths->bins.items[i].number >= bin.number);

	if (at < lengths->bins.count && lengths->bins.items[at].number == bin.number) {
		lengths->bins.items[at].waits += bin.waits;
		lengths->bins.items[at].ns += bin.ns;
		return;
	}
	vec_push(&lengths->bins, bin);
	memmove(&lengths->bins.items[at + 1], &lengths->bins.items[at],
		(lengths->bins.count - 1 - at) * sizeof(bin));
	lengths->bins.items[at] = bin;
}

void lengths_add(struct lengths *lengths, uint64_t length_ns, double waits)
{
	uint32_t shift = (uint32_t)MAX(doublings(length_ns) - BIN_BITS, 0);

	add_bin(lengths, (struct bin){ (shift << BIN_BITS) + (uint32_t)(length_ns >> shift), waits,
				       waits * (double)length_ns });
	lengths->max_ns = MAX(lengths->max_ns, length_ns);
}

void lengths_absorb(struct lengths *lengths, struct lengths *other)
{
	vec_each(bin, &other->bins)
		add_bin(lengths, *bin);
	lengths->max_ns = MAX(lengths->max_ns, other->max_ns);
	vec_free(&other->bins);
}

static uint64_t mean_ns(const struct bin *bin)
{
	return bin->waits > 0 ? round_weight(bin->ns / bin->waits) : 0;
}

uint64_t lengths_quantile(const struct lengths *lengths, double share)
{
	double left = 0;

	vec_each(bin, &lengths->bins)
		left += share * bin->waits;
	vec_each(bin, &lengths->bins) {
		left -= bin->waits;
		if (left <= 0)
			return mean_ns(bin);
	}
	return 0;
}

void lengths_describe(const struct lengths *lengths, struct site *site)
{
	site->max_ns = MIN(lengths->max_ns, round_weight(site->ns));
	site->median_ns = MIN(lengths_quantile(lengths, 0.5), site->max_ns);
	site->p99_ns = MIN(lengths_quantile(lengths, 0.99), site->max_ns);
	vec_each(bin, &lengths->bins)
		site->histogram[MIN(doublings(mean_ns(bin)), HISTOGRAM_BUCKETS - 1)] += bin->waits;
}
