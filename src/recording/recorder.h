/* Writes a recording. It remembers what it has interned, but no samples. */
#pragma once

#include "base/error.h"
#include "recording/entry.h"
#include "recording/spool.h"

struct recorder;

/* Takes over `fd`, an empty file open for reading and writing. */
struct recorder *recorder_new(int fd);
/* Frees it, and hands back what it wrote. */
struct spool recorder_close(struct recorder *recorder);

/* Equal arguments give the same id. The text is cleaned, and cut to STRING_MAX_BYTES. */
uint32_t recorder_string(struct recorder *recorder, const char *text);
uint32_t recorder_file(struct recorder *recorder, const char *path, const char *build_id);
uint32_t recorder_stack(struct recorder *recorder, uint32_t caller, uint32_t frame);
uint32_t recorder_marker(struct recorder *recorder, const char *name);

/* These give a new id each time. */
uint32_t recorder_frame(struct recorder *recorder, enum frame_kind kind, uint32_t file,
			uint64_t address);
uint32_t recorder_whole_frame(struct recorder *recorder, struct frame frame);
uint32_t recorder_thread(struct recorder *recorder, struct thread thread);
uint32_t recorder_object(struct recorder *recorder, struct object object);

void recorder_info(struct recorder *recorder, struct run_info info);
/* May come at any time after the frame, and again. */
void recorder_names(struct recorder *recorder, struct frame_names *names);
/* Likewise, for an object or a thread. */
void recorder_replace_object(struct recorder *recorder, uint32_t id, struct object object);
void recorder_command(struct recorder *recorder, uint32_t thread, uint32_t command);
/* A name of a thread that was renamed. The first is that of its samples that have none. */
void recorder_alias(struct recorder *recorder, uint32_t thread, uint32_t name);
void recorder_status(struct recorder *recorder, uint32_t thread, struct thread_status status);
void recorder_sample(struct recorder *recorder, struct sample sample);
void recorder_tasks(struct recorder *recorder, struct task_sample tasks);
/* A sentence on what the recording lacks, which the outputs repeat. */
void recorder_note(struct recorder *recorder, const char *text);
/* Ends a chunk, and writes it. */
void recorder_mark(struct recorder *recorder, struct mark mark);

/* The errno of the first write that failed, or 0. After one, the rest is in memory. */
int recorder_failure(const struct recorder *recorder);
