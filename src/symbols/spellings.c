#include "symbols/spellings.h"

#include "base/hash.h"
#include "symbols/demangle.h"

#define MAX_TEXT_BYTES (16 * KIB)

struct spelling {
	UT_hash_handle hh;
	const char *readable; /* NULL until it is asked for as a symbol */
	char text[];
};

static struct spelling *find_or_add(struct spellings *spellings, const char *text)
{
	size_t length = strnlen(text, MAX_TEXT_BYTES);
	struct spelling *spelling;

	HASH_FIND(hh, spellings->all, text, length, spelling);
	if (spelling)
		return spelling;
	spelling = xcalloc(1, sizeof(*spelling) + length + 1);
	memcpy(spelling->text, text, length);
	HASH_ADD_KEYPTR(hh, spellings->all, spelling->text, length, spelling);
	return spelling;
}

const char *spellings_keep(struct spellings *spellings, const char *text)
{
	return find_or_add(spellings, text)->text;
}

const char *spellings_of_symbol(struct spellings *spellings, const char *symbol)
{
	struct spelling *spelling = find_or_add(spellings, symbol);

	if (!spelling->readable) {
		autofree char *readable = demangle_symbol(spelling->text);

		spelling->readable = spellings_keep(spellings, readable);
	}
	return spelling->readable;
}

void spellings_free(struct spellings *spellings)
{
	struct spelling *next = spellings->all;

	HASH_CLEAR(hh, spellings->all);
	while (next) {
		struct spelling *spelling = next;

		next = spelling->hh.next;
		free(spelling);
	}
}
