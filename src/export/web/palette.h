/*
 * The look that the SVG and the page share. Hue says what state a frame's time is in; tone, texture
 * and type say what kind of frame it is, so that neither depends on telling red from green.
 */
#pragma once

#include "profile/flame.h"

enum tone {
	TONE_FAINT,
	TONE_SOFT,
	TONE_DEEP,
	TONE_SOLID,
	TONE_COUNT,
};

enum theme_id {
	THEME_LIGHT,
	THEME_DARK,
	THEME_COUNT,
};

/* Colours are 0xRRGGBB. */
struct theme {
	uint32_t paper;
	uint32_t panel;
	uint32_t line;
	uint32_t ink;
	uint32_t muted;
	uint32_t accent;
	uint32_t alert;
	uint32_t solid_ink; /* for text on TONE_SOLID; `ink` is readable on the other tones */
	double strength[TONE_COUNT];
};

struct kind_look {
	const char *name;
	enum tone tone;
	const char *texture; /* "plain", "dots" or "stripes" */
	const char *type;    /* "normal", "bold" or "italic" */
	bool in_legend;
};

/* The hues that follow those of the states. */
enum {
	PALETTE_NEUTRAL = STATE_COUNT,
	PALETTE_SHRANK,
	PALETTE_GREW,
	PALETTE_HUES,
};

/* A step of the scale on which a diff is coloured. There, tone says how large a change is. */
struct growth_step {
	const char *name;
	double from; /* the least ratio of after to before */
	int hue;
	enum tone tone;
};

#define GROWTH_STEPS 7

const struct theme *palette_theme(enum theme_id id);
const struct kind_look *palette_kind(enum flame_kind kind);
/* From what shrank most to what grew most. */
const struct growth_step *palette_growth_step(int index);
const struct growth_step *palette_growth(uint64_t before, uint64_t after);
const char *palette_hue_name(int hue);
uint32_t palette_fill(const struct theme *theme, int hue, enum tone tone);
