#include "export/web/palette.h"

const struct theme *palette_theme(enum theme_id id)
{
	static const struct theme themes[THEME_COUNT] = {
		[THEME_LIGHT] = {
			.paper = 0xffffff,
			.panel = 0xf4f5f7,
			.line = 0xd8dce2,
			.ink = 0x14181f,
			.muted = 0x586170,
			.accent = 0x0b62c4,
			.alert = 0xb3380c,
			.solid_ink = 0x0a0c10,
			.strength = { 0.18, 0.42, 0.76, 1 },
		},
		[THEME_DARK] = {
			.paper = 0x12151a,
			.panel = 0x1c2027,
			.line = 0x333a45,
			.ink = 0xf4f6f9,
			.muted = 0x9ca6b5,
			.accent = 0x7ab8ff,
			.alert = 0xffa07a,
			.solid_ink = 0x0a0c10,
			.strength = { 0.16, 0.33, 0.54, 1 },
		},
	};

	return &themes[id];
}

const struct kind_look *palette_kind(enum flame_kind kind)
{
	static const struct kind_look looks[FLAME_KIND_COUNT] = {
		[FLAME_ROOT] = { "total", TONE_SOFT, "plain", "bold", false },
		[FLAME_THREAD] = { "thread", TONE_SOFT, "plain", "bold", true },
		[FLAME_USER] = { "user", TONE_SOFT, "plain", "normal", true },
		[FLAME_INLINED] = { "inlined", TONE_FAINT, "plain", "italic", true },
		[FLAME_JIT] = { "JIT", TONE_SOFT, "dots", "normal", true },
		[FLAME_KERNEL] = { "kernel", TONE_DEEP, "plain", "normal", true },
		[FLAME_MARKER] = { "marker", TONE_FAINT, "stripes", "italic", true },
		[FLAME_STATE] = { "state", TONE_SOLID, "plain", "bold", false },
		[FLAME_OBJECT] = { "object", TONE_DEEP, "plain", "bold", false },
	};

	return &looks[kind];
}

const struct growth_step *palette_growth_step(int index)
{
	/* The scale is symmetric in ratios: halving is as many steps from "same" as doubling. */
	static const struct growth_step steps[GROWTH_STEPS] = {
		{ "gone or -75%", 0, PALETTE_SHRANK, TONE_SOLID },
		{ "-33%", 1 / 4.0, PALETTE_SHRANK, TONE_DEEP },
		{ "-9%", 1 / 1.5, PALETTE_SHRANK, TONE_SOFT },
		{ "alike", 1 / 1.1, PALETTE_NEUTRAL, TONE_FAINT },
		{ "+10%", 1.1, PALETTE_GREW, TONE_SOFT },
		{ "+50%", 1.5, PALETTE_GREW, TONE_DEEP },
		{ "+300% or new", 4, PALETTE_GREW, TONE_SOLID },
	};

	return &steps[index];
}

const struct growth_step *palette_growth(uint64_t before, uint64_t after)
{
	int index = GROWTH_STEPS - 1;

	while (before && (double)after / (double)before < palette_growth_step(index)->from)
		index--;
	return palette_growth_step(index);
}

const char *palette_hue_name(int hue)
{
	static const char *const others[] = { "neutral", "shrank", "grew" };

	return hue < STATE_COUNT ? state_name(hue) : others[hue - STATE_COUNT];
}

uint32_t palette_fill(const struct theme *theme, int hue, enum tone tone)
{
	/*
	 * In the order of the states. Without red-green vision they read as dark yellow, light
	 * yellow, light blue, grey and dark blue. A diff runs from blue to orange, which stay apart
	 * too.
	 */
	static const uint32_t hues[PALETTE_HUES] = {
		0xee7a14, 0xe6d23c, 0x55b8f5, 0xd4558a, 0x7a6cf5, 0x8b95a5, 0x3d9bf0, 0xf5762a,
	};
	double strength = theme->strength[tone];
	uint32_t mixed = 0;

	for (int shift = 0; shift < 24; shift += 8) {
		double over = hues[hue] >> shift & 0xff, under = theme->paper >> shift & 0xff;

		mixed |= (uint32_t)(under + (over - under) * strength + 0.5) << shift;
	}
	return mixed;
}
