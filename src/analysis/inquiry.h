/* Finds the causes of whole sites, from a sample of their waits. */
#pragma once

#include "analysis/blame.h"

struct inquiry {
	struct walker *walker;
	VEC(struct site_inquiry) sites;
	double waiting_ns;  /* that another profiled thread ended */
	double *held_up_ns; /* by site: how much of the others' waiting it has been blamed for */
};

void inquiry_init(struct inquiry *inquiry, struct walker *walker);
void inquiry_free(struct inquiry *inquiry);

/* Sets the causes and the chain. `number` is the site's in the ledger. */
void inquiry_explain(struct inquiry *inquiry, uint32_t number, struct site *site);
