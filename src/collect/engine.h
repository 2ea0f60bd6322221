/* A live run, from attaching to each period's finished recording. Its caller does all waiting. */
#pragma once

#include "collect/collector.h"
#include "collect/governor.h"

struct engine_label {
	const char *key;
	const char *value;
};

/* What these point to must outlive the engine. */
struct engine_options {
	const struct target *target;
	struct capture_options capture;
	struct engine_label labels[LABELS_MAX];
	size_t label_count;
	void (*warn)(const char *warning);
};

struct engine {
	struct engine_options options;
	char *target;		 /* described */
	struct capture *capture; /* NULL once the last period has its stacks */
	struct collector *collector;
	struct governor governor;
	bool noted_rates; /* in the open period */
	bool recording;	  /* a period is open */
	bool stopped;
	uint64_t began_ns;
	uint64_t clock_offset_ns; /* of CLOCK_MONOTONIC from capture's clock */
	uint64_t unix_offset_ns;  /* fixed, so that periods meet exactly even if the clock is set */
	uint64_t flushed_ns;
	VEC(uint64_t) period_starts_unix_ns; /* of those that have not been taken */
};

struct finished_period {
	struct spool spool;
	uint64_t began_unix_ns;
	struct error *error; /* if the file could not be written; the spool is whole even so */
};

/* On success, capture is live. Close it even after an error. */
must_check struct error *engine_open(struct engine *engine, const struct engine_options *options);
void engine_close(struct engine *engine);
/* Starts the clock. Step until collector_is_ready first, or early stacks may lack names. */
must_check struct error *engine_start(struct engine *engine);

uint64_t engine_now_ns(const struct engine *engine);
/* When the current period began, or the next one will. */
uint64_t engine_period_unix_ns(const struct engine *engine);
/* Starts a period, and takes over `fd` for its recording. */
void engine_begin(struct engine *engine, int fd);
/* Does what is due. Call it every engine_tick_ns. */
must_check struct error *engine_step(struct engine *engine);
uint64_t engine_tick_ns(const struct engine *engine);
/* Ends the period at `when_ns`, or now. There will be a recording even after an error. */
must_check struct error *engine_end(struct engine *engine, uint64_t when_ns, enum ending ending);
/* No period will follow. Further steps finish those that have ended. */
void engine_stop(struct engine *engine);
/* Gives the oldest period that has ended, if its recording is finished. */
bool engine_take(struct engine *engine, struct finished_period *period);
