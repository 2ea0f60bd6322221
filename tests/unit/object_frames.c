/* What was waited on, in each output, under a name that tries to be more than text. */
#include <unistd.h>
#include <zlib.h>

#include "export/formats.h"
#include "export/pprof/pprof.h"
#include "story.h"

#define HOSTILE "/a;b \"q\" </script>\n\xff"
#define REPLACED "\xef\xbf\xbd\xef\xbf\xbd"

static void tell(struct story *story, bool objects)
{
	story_begin(story);
	story->view.objects = objects;

	uint32_t thread = story_thread(story, "one");
	struct object file = { OBJECT_FILE, .name = recorder_string(story->recorder, HOSTILE) };

	story_wait(story, thread, "main;save", 0, 30,
		   (struct sample){ .object = recorder_object(story->recorder, file),
				    .holder = { 77, recorder_string(story->recorder, "keeper") } });
	story_wait(story, thread, "main;save", 30, 40, (struct sample){ 0 });
	story_end(story, 40);
	report_free(&story->report);
	assert_ok(report_init(&story->report, &story->recording, &story->view, true));
}

/* The caller frees it. */
static char *output(const char *name, bool objects, bool as_diff)
{
	const struct format *format;
	struct story story;
	char *text;
	size_t bytes;
	FILE *out = open_memstream(&text, &bytes);

	tell(&story, objects);
	assert_ok(format_by_name(name, &format));
	if (as_diff) {
		struct comparison *comparison = comparison_new(&story.report, &story.report, false);

		format->write_comparison(out, comparison);
		comparison_free(comparison);
	} else {
		assert_ok(format->write(out, &story.report));
	}
	fclose(out);
	story_free(&story);
	return text;
}

static void folded_stacks_get_the_frame_on_request(void **state __attribute__((unused)))
{
	autofree char *with = output("folded", true, false),
		      *without = output("folded", false, false);
	autofree char *diff = output("folded", true, true);

	assert_string_equal(with,
			    "one;main;save;[on /a:b \"q\" </script>" REPLACED "];[sleeping] 30000\n"
			    "one;main;save;[sleeping] 10000\n");
	assert_string_equal(without, "one;main;save;[sleeping] 40000\n");
	assert_non_null(strstr(diff, REPLACED "];[sleeping] 30000 30000\n"));
}

static void the_name_stays_text(void **state __attribute__((unused)))
{
	static const char *const wanted[][2] = {
		{ "svg", "[on /a;b &#34;q&#34; &#60;/script&#62;" REPLACED "]" },
		{ "html", "[on /a;b \\u0022q\\u0022 \\u003c" },
		{ "speedscope", "[on /a;b \\u0022q\\u0022 \\u003c" },
		{ "trace", "\"object\":\"/a;b \\u0022q\\u0022 \\u003c" },
		{ "trace", "\"object_kind\":\"file\",\"holder\":\"keeper\",\"holder_tid\":77" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		autofree char *text = output(wanted[i][0], true, false);

		if (!strstr(text, wanted[i][1]))
			fail_msg("%s lacks %s", wanted[i][0], wanted[i][1]);
		assert_null(strstr(text, "</script>" REPLACED));
		assert_null(strchr(text, '\xff'));
	}
}

static void pprof_has_labels_without_the_option(void **state __attribute__((unused)))
{
	FILE *file = tmpfile();
	struct story story;
	char plain[4096];

	tell(&story, false);
	assert_ok(pprof_write(file, &story.report));
	rewind(file);

	gzFile packed = gzdopen(dup(fileno(file)), "r");
	size_t bytes = gzfread(plain, 1, sizeof(plain), packed);

	assert_non_null(memmem(plain, bytes, "object_kind", strlen("object_kind")));
	assert_non_null(memmem(plain, bytes, "</script>" REPLACED, strlen("</script>" REPLACED)));
	gzclose(packed);
	fclose(file);
	story_free(&story);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(folded_stacks_get_the_frame_on_request),
		cmocka_unit_test(the_name_stays_text),
		cmocka_unit_test(pprof_has_labels_without_the_option),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
