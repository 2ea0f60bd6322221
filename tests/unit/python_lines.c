/* Tables of lines that CPython made, against the lines that it gives for them itself. */
#include "runtimes/python/lines.h"
#include "support.h"

#define TABLE(literal) cursor_over(literal, sizeof(literal) - 1)

/* A line holds up to the next one's offset. */
struct start {
	uint32_t offset;
	uint32_t line;
};

/*
 * Each table is of this function, with 300 empty lines before `a)`:
 *
 *	def f(a):
 *	 while a:
 *	  a = g(
 *	   a)
 *	 try:
 *	  return a
 *	 finally:
 *	  del a
 */
static void assert_lines(unsigned int minor, struct cursor table, const struct start *starts,
			 size_t count)
{
	for (size_t i = 0; i + 1 < count; i++)
		for (uint32_t offset = starts[i].offset; offset < starts[i + 1].offset; offset += 2)
			assert_int_equal(python_line(minor, table, 1, offset), starts[i].line);
}

TEST(the_table_of_3_9)
{
	static const struct start starts[] = { { 0, 2 },    { 4, 3 },	 { 6, 304 },  { 8, 3 },
					       { 14, 305 }, { 16, 306 }, { 20, 308 }, { 22, 306 },
					       { 24, 308 }, { 32, 0 } };

	assert_lines(
		9,
		TABLE("\x00\x01\x04\x01\x02\x7f\x00\x7f\x00\x2f\x02\x80\x00\x80\x00\xd3\x06\x7f"
		      "\x00\x7f\x00\x30\x02\x01\x04\x02\x02\xfe\x02\x02"),
		starts, ARRAY_SIZE(starts));
}

TEST(the_table_of_3_10)
{
	static const struct start starts[] = { { 0, 2 },    { 4, 3 },	 { 6, 304 },
					       { 8, 3 },    { 12, 2 },	 { 16, 305 },
					       { 18, 306 }, { 22, 308 }, { 30, 0 } };

	assert_lines(
		10,
		TABLE("\x04\x01\x02\x01\x00\x7f\x00\x7f\x02\x2f\x00\x81\x00\x81\x04\xd1\x04\xff"
		      "\x00\x7f\x00\x7f\x02\x31\x04\x01\x08\x02"),
		starts, ARRAY_SIZE(starts));
}

TEST(the_table_of_3_12)
{
	static const struct start starts[] = { { 0, 1 },    { 2, 2 },  { 6, 3 },    { 16, 304 },
					       { 18, 3 },   { 28, 2 }, { 34, 305 }, { 36, 306 },
					       { 38, 308 }, { 42, 0 }, { 44, 308 }, { 48, 0 },
					       { 60, 0 } };

	assert_lines(
		12,
		TABLE("\x80\x00\xd9\x07\x08\xdc\x06\x07\xf0\x5a\x09\x00\x04\x05\xf3\x5b\x09\x6d"
		      "\x04\x07\x06\x80\x21\xf2\x03\x00\x08\x09\xf0\x5e\x09\x03\x02\x08\xd8\x09"
		      "\x0a\xe1\x06\x07\xf8\x81\x61\xfa"),
		starts, ARRAY_SIZE(starts));
}

TEST(only_in_3_9_does_an_empty_table_mean_the_first_line)
{
	assert_int_equal(python_line(9, TABLE(""), 7, 4), 7);
	assert_int_equal(python_line(10, TABLE(""), 7, 4), 0);
	assert_int_equal(python_line(11, TABLE(""), 7, 4), 0);
}

TEST(code_without_a_line_in_3_10_does_not_move_the_next)
{
	assert_int_equal(python_line(10, TABLE("\x02\x80\x02\x01"), 7, 0), 0);
	assert_int_equal(python_line(10, TABLE("\x02\x80\x02\x01"), 7, 2), 8);
}

TEST(a_line_that_cannot_be_is_unknown)
{
	assert_int_equal(python_line(9, TABLE("\x00\xf0"), 1, 0), 0);
	assert_int_equal(python_line(11, TABLE("\xe8\x7e\x7f\x7f\x7f\x7f\x7f\x7f"), 1, 0), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_table_of_3_9),
		cmocka_unit_test(the_table_of_3_10),
		cmocka_unit_test(the_table_of_3_12),
		cmocka_unit_test(only_in_3_9_does_an_empty_table_mean_the_first_line),
		cmocka_unit_test(code_without_a_line_in_3_10_does_not_move_the_next),
		cmocka_unit_test(a_line_that_cannot_be_is_unknown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
