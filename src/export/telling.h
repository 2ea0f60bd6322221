/* What the topics share in choosing their findings and in heading them. */
#pragma once

#include "export/phrases.h"

/* So many findings of one topic are told, unless --top says otherwise. */
#define USUAL_TOP 5
/* Less than this share of its threads' time, or of the recording's length, is not worth telling. */
#define LEAST_SHARE 0.01

/* The most findings of one topic. */
size_t telling_top(const struct teller *teller);
/* Whoever asks for so many findings, or for certain waits, wants the small ones too. */
bool telling_wants_small(const struct teller *teller);
/* `who`, and then phrase_doing. The caller frees it. */
char *telling_headline(const struct teller *teller, const char *who, enum reason reason, bool lock,
		       uint32_t object, const struct route *stack);
void telling_add_blocked_loop(struct told *told, bool blocks_loop);
/* "worker (tid 4711)", under a name that the thread once had. The caller frees it. */
char *telling_one_thread(const struct teller *teller, uint32_t index, uint32_t name);
/* As far as both go, up to the first function of the program's own. */
bool telling_same_place(const struct route *a, const struct route *b);
bool telling_same_object(const struct teller *teller, uint32_t a, uint32_t b);
uint32_t telling_main_object(const struct site *site);
bool telling_is_queueing(enum reason reason);
