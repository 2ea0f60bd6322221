/* The names and paths that one module has handed out. They never move. A zeroed set is empty. */
#pragma once

struct spellings {
	struct spelling *all;
};

/* A lasting copy of the text. */
const char *spellings_keep(struct spellings *spellings, const char *text);
/* A symbol as demangle_symbol writes it, worked out once. */
const char *spellings_of_symbol(struct spellings *spellings, const char *symbol);
void spellings_free(struct spellings *spellings);
