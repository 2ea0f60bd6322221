/* The JSON writer and the word wrapper. */
#include <math.h>
#include <string.h>

#include "base/alloc.h"
#include "base/json.h"
#include "base/text.h"
#include "support.h"

static char *sample(unsigned int line_depth, bool spaced)
{
	char *text;
	size_t bytes;
	struct json json = { open_memstream(&text, &bytes), .line_depth = line_depth,
			     .spaced = spaced };

	json_object(&json, NULL);
	json_strings(&json, "a", (const char *[]){ "</\"\\\t&é", NULL }, 2);
	json_array(&json, "b");
	json_object(&json, NULL);
	json_end(&json);
	json_uint(&json, NULL, UINT64_MAX);
	json_int(&json, NULL, INT64_MIN);
	json_thousandths(&json, NULL, 7);
	json_double(&json, NULL, NAN, 3);
	json_double(&json, NULL, 2.0 / 3, 3);
	json_end(&json);
	json_bool(&json, "c", false);
	json_end(&json);
	fclose(json.out);
	return text;
}

TEST(json_escapes_nests_and_keeps_extreme_numbers)
{
	autofree char *compact = sample(0, false), *spaced = sample(1, true);

	assert_string_equal(compact,
			    "{\"a\":[\"\\u003c/\\u0022\\u005c\\u0009\\u0026é\",null],"
			    "\"b\":[{},18446744073709551615,-9223372036854775808,0.007,null,0.667],"
			    "\"c\":false}\n");
	assert_non_null(strstr(spaced, "null, 0.667],\n \"c\": false\n}\n"));
}

static void assert_wraps(const char *text, size_t columns, enum long_words long_words,
			 const char *expected)
{
	char lines[64] = "";

	for (size_t used = 0; *text && used < sizeof(lines);) {
		const char *line = text;
		int bytes = (int)text_wrap(&text, columns, long_words);

		used += (size_t)snprintf(lines + used, sizeof(lines) - used, "%.*s|", bytes, line);
	}
	assert_string_equal(lines, expected);
}

TEST(lines_break_at_the_last_space_that_fits)
{
	assert_wraps("ab cd ef", 5, LONG_WORDS_SPLIT, "ab cd|ef|");
	assert_wraps("ab cd ef", 4, LONG_WORDS_SPLIT, "ab|cd|ef|");
	assert_wraps("日本 語", 5, LONG_WORDS_SPLIT, "日本|語|");
}

TEST(a_long_word_is_split_or_overflows)
{
	assert_wraps("a bcdefg h", 4, LONG_WORDS_SPLIT, "a|bcde|fg h|");
	assert_wraps("a bcdefg h", 4, LONG_WORDS_OVERFLOW, "a|bcdefg|h|");
	assert_wraps("  bcdefg h", 4, LONG_WORDS_OVERFLOW, "  bcdefg|h|");
}

TEST(wrapping_advances_even_without_room)
{
	assert_wraps("日a", 0, LONG_WORDS_SPLIT, "日|a|");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(json_escapes_nests_and_keeps_extreme_numbers),
		cmocka_unit_test(lines_break_at_the_last_space_that_fits),
		cmocka_unit_test(a_long_word_is_split_or_overflows),
		cmocka_unit_test(wrapping_advances_even_without_room),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
