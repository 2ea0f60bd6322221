#include "cli/option.h"

#include "base/buffer.h"
#include "base/units.h"

struct error *option_choose(const struct option_use *use, const char *word,
			    const char *const *choices, int *choice)
{
	autovec struct buffer list = { 0 };

	for (*choice = 0; choices[*choice]; (*choice)++) {
		if (!strcmp(word, choices[*choice]))
			return NULL;
		buffer_add(&list, ", ", *choice ? 2 : 0);
		buffer_add(&list, choices[*choice], strlen(choices[*choice]));
	}
	buffer_add(&list, "", 1);
	return error_new("%s: '%s' is not one of %s", use->spelling, word, (char *)list.items);
}

struct error *option_period(const struct option_use *use, uint64_t least_ns, uint64_t *ns)
{
	TRY(units_parse_duration(use->spelling, use->text, ns));
	if (*ns < least_ns)
		return error_new("%s: '%s' is shorter than the least, %s", use->spelling, use->text,
				 units_duration((double)least_ns).text);
	return NULL;
}

struct error *option_size(const struct option_use *use, uint64_t least, uint64_t most,
			  uint64_t *bytes)
{
	TRY(units_parse_size(use->spelling, use->text, bytes));
	if (*bytes < least || *bytes > most)
		return error_new("%s: '%s' is not from %s to %s", use->spelling, use->text,
				 units_size(least).text, units_size(most).text);
	return NULL;
}
