#include "analysis/history.h"
#include "support.h"

#define SPANS 20000
#define SPAN_NS 1000

/* Spans of one length, end to end. Of each hundred, the first thirty are at site 0. */
static void live(history *spans, uint32_t trails)
{
	uint64_t seed = trails;

	for (int64_t i = 0; i < SPANS; i++)
		history_add(spans, (struct past){ { i * SPAN_NS, (i + 1) * SPAN_NS, SPAN_NS },
						  i % 100 >= 30,
						  (uint32_t)random_below(&seed, trails) });
}

static double share_of_site_0(const history *spans, int64_t last_ns)
{
	double ns = 0;

	vec_each(span, spans)
		if (!span->site)
			ns += profile_clip(span->part, SPANS * SPAN_NS - last_ns, INT64_MAX).ns;
	return ns / (double)last_ns;
}

TEST(time_is_kept_by_site_in_bounded_room)
{
	for (uint32_t trails = 1; trails <= 10000; trails *= 10) {
		autovec history spans = { 0 };

		live(&spans, trails);
		assert_true(spans.count <= 128);
		for (size_t i = 1; i < spans.count; i++)
			assert_true(spans.items[i - 1].part.end_ns <= spans.items[i].part.end_ns);
		assert_float_equal(share_of_site_0(&spans, SPANS * SPAN_NS), 0.3, 1e-6);
		assert_float_equal(share_of_site_0(&spans, SPANS * SPAN_NS / 2), 0.3, 0.1);
		assert_float_equal(share_of_site_0(&spans, 16 * SPAN_NS), 0, 0.01);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(time_is_kept_by_site_in_bounded_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
