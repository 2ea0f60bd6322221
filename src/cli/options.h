/* What the command line asks for. */
#pragma once

#include "capture/capture.h"
#include "deliver/outputs.h"
#include "deliver/retention.h"
#include "profile/view.h"

enum command {
	COMMAND_RECORD,
	COMMAND_REPORT,
	COMMAND_DIFF,
	COMMAND_CHECK,
	COMMAND_HELP,
	COMMAND_VERSION,
};

typedef VEC(const char *) word_list;

/* The strings belong to argv. */
struct options {
	enum command command;
	struct target target;
	struct capture_options capture;
	uint64_t duration_ns; /* 0: until stopped */
	uint64_t every_ns;    /* 0: one period */
	uint64_t stall_ns;    /* 0: every period is written */
	struct retention retention;
	struct view view;
	bool normalise;
	bool live;
	struct output_request outputs;
	struct push_request push;
	word_list files;
};

/* Sets the defaults. */
void options_init(struct options *options);
void options_free(struct options *options);
