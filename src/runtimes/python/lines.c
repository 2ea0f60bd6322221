#include "runtimes/python/lines.h"

#define NO_LINE_STEP (-128)

/* The forms of an entry from 3.11. Those below FORM_ONE_LINE stay on the line. */
enum {
	FORM_ONE_LINE = 10, /* and the next two, which go one and two lines on */
	FORM_NO_COLUMNS = 13,
	FORM_LONG,
	FORM_NO_LINE,
};

/* 3.9: pairs of steps, in bytecode and in lines, to where the next line starts. */
static int64_t by_starts(struct cursor table, int64_t line, uint64_t offset)
{
	for (uint64_t start = 0; table.left >= 2;) {
		start += cursor_u8(&table);
		if (start > offset)
			break;
		line += (int8_t)cursor_u8(&table);
	}
	return line;
}

/* 3.10: pairs of a range's length and its step in lines. */
static int64_t by_ranges(struct cursor table, int64_t line, uint64_t offset)
{
	for (uint64_t end = 0; table.left >= 2;) {
		end += cursor_u8(&table);

		int8_t step = (int8_t)cursor_u8(&table);

		line += step == NO_LINE_STEP ? 0 : step;
		if (offset < end)
			return step == NO_LINE_STEP ? 0 : line;
	}
	return 0;
}

/* Six bits to a byte, lowest first, with the sign in the lowest of all. */
static int64_t signed_step(struct cursor *table)
{
	int64_t value = 0;

	for (int shift = 0; shift < 36; shift += 6) {
		uint8_t byte = cursor_u8(table);

		value |= (int64_t)(byte & 0x3f) << shift;
		if (!(byte & 0x40))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11: only an entry's first byte has the top bit, then its form and its length. */
static int64_t by_locations(struct cursor table, int64_t line, uint64_t offset)
{
	for (uint64_t end = 0; table.left;) {
		uint8_t head = cursor_u8(&table), form = head >> 3 & 0xf;

		if (!(head & 0x80))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += signed_step(&table);
		else if (form >= FORM_ONE_LINE && form != FORM_NO_LINE)
			line += form - FORM_ONE_LINE;
		end += 2 * ((head & 7) + 1ULL);
		if (offset < end)
			return form == FORM_NO_LINE ? 0 : line;
	}
	return 0;
}

uint32_t python_line(unsigned int minor, struct cursor table, uint32_t first_line, uint64_t offset)
{
	int64_t line = minor <= 9    ? by_starts(table, first_line, offset)
		       : minor == 10 ? by_ranges(table, first_line, offset)
				     : by_locations(table, first_line, offset);

	return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
