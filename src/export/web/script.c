#include "export/web/script.h"

#include <string.h>

#include "base/text.h"

EMBED(web_format_js, "web/assets/format.js");
EMBED(web_matched_js, "web/assets/matched.js");
EMBED(web_names_js, "web/assets/names.js");
EMBED(web_pattern_js, "web/assets/pattern.js");

/*
 * The sources are ES modules, so that the checkers see what depends on what. One file cannot import
 * from itself, so they are joined without `import` and `export`, and share their top-level names.
 */
static void write_module(FILE *out, const char *source)
{
	while (*source) {
		if (text_starts(source, "import ")) {
			source = strchrnul(source, ';');
			source += strspn(source, ";\n");
			continue;
		}
		if (text_starts(source, "export "))
			source += strlen("export ");

		const char *end = strchrnul(source, '\n');

		fwrite(source, 1, (size_t)(end - source), out);
		fputc('\n', out);
		source = *end ? end + 1 : end;
	}
}

void script_write(FILE *out, const char *const *modules, size_t count)
{
	fputs("\"use strict\";\n{\n", out);
	write_module(out, web_format_js);
	write_module(out, web_matched_js);
	write_module(out, web_names_js);
	write_module(out, web_pattern_js);
	for (size_t i = 0; i < count; i++)
		write_module(out, modules[i]);
	fputs("}\n", out);
}
