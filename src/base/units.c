#include "base/units.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define MAX_DURATION_NS (NS_PER_S * 3600 * 24 * 365)
#define MAX_SIZE_BYTES (1024 * GIB)

struct unit {
	const char *suffix;
	uint64_t factor;
};

struct error *units_parse_count(const char *what, const char *text, uint64_t least, uint64_t most,
				uint64_t *count)
{
	errno = 0;
	*count = strtoull(text, NULL, 10);
	if (!*text || text[strspn(text, DIGITS)] || errno || *count < least || *count > most)
		return error_new("%s: '%s' is not a whole number from %" PRIu64 " to %" PRIu64,
				 what, text, least, most);
	return NULL;
}

/* Digits with an optional fraction, then one of the units. Returns a negative number otherwise. */
static double parse_scaled(const char *text, const struct unit *units,
			   int (*compare)(const char *, const char *))
{
	size_t whole = strspn(text, DIGITS);
	size_t fraction = text[whole] == '.' ? strspn(text + whole + 1, DIGITS) : 0;
	const char *suffix = text + whole + (fraction ? fraction + 1 : 0);

	if (!whole && !fraction)
		return -1;
	while (*suffix == ' ')
		suffix++;
	for (; units->suffix; units++)
		if (!compare(suffix, units->suffix))
			return strtod(text, NULL) * (double)units->factor;
	return -1;
}

struct error *units_parse_duration(const char *what, const char *text, uint64_t *ns)
{
	static const struct unit units[] = {
		{ "ns", 1 },
		{ "us", NS_PER_US },
		{ "\xc2\xb5s", NS_PER_US },
		{ "ms", NS_PER_MS },
		{ "s", NS_PER_S },
		{ "", NS_PER_S },
		{ "m", 60 * NS_PER_S },
		{ "min", 60 * NS_PER_S },
		{ "h", 3600 * NS_PER_S },
		{ "d", NS_PER_S * 3600 * 24 },
		{ NULL, 0 },
	};
	double value = parse_scaled(text, units, strcmp);

	if (value < 0)
		return error_hint(error_new("%s: '%s' is not a duration", what, text),
				  "Write it like 250us, 10ms, 1.5s, 2m or 1h.");
	if (value > (double)MAX_DURATION_NS)
		return error_new("%s: '%s' is longer than the limit of one year", what, text);
	*ns = (uint64_t)(value + 0.5);
	return NULL;
}

struct error *units_parse_size(const char *what, const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },	{ "B", 1 },    { "K", KIB },   { "KB", KIB },
		{ "KiB", KIB }, { "M", MIB },  { "MB", MIB },  { "MiB", MIB },
		{ "G", GIB },	{ "GB", GIB }, { "GiB", GIB }, { NULL, 0 },
	};
	double value = parse_scaled(text, units, strcasecmp);

	if (value < 0 || value > (double)MAX_SIZE_BYTES)
		return error_hint(error_new("%s: '%s' is not a usable size", what, text),
				  "Write it like 4096, 128K or 8M.");
	*bytes = (uint64_t)value;
	return NULL;
}

struct units_text units_duration(double ns)
{
	static const char *const names[] = { "ns", "us", "ms", "s" };
	struct units_text result;
	size_t unit = 0;

	for (; ns >= 999.5 && unit < ARRAY_SIZE(names) - 1; unit++)
		ns /= 1000;

	int decimals = !unit || ns >= 99.95 ? 0 : ns >= 9.995 ? 1 : 2;

	snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, ns, names[unit]);
	return result;
}

struct units_text units_count(uint64_t count)
{
	struct units_text result;
	char digits[24], *to = result.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, count);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*to++ = ',';
		*to++ = digits[i];
	}
	*to = 0;
	return result;
}

struct units_text units_counted(uint64_t count, const char *noun)
{
	struct units_text result = units_count(count);
	size_t used = strlen(result.text);

	snprintf(result.text + used, sizeof(result.text) - used, " %s%s", noun,
		 count == 1 ? "" : "s");
	return result;
}

struct units_text units_size(uint64_t bytes)
{
	static const char *const names[] = { "", "K", "M", "G" };
	struct units_text result;
	size_t unit = 0;

	for (; bytes && bytes % KIB == 0 && unit < ARRAY_SIZE(names) - 1; unit++)
		bytes /= KIB;
	snprintf(result.text, sizeof(result.text), "%" PRIu64 "%s", bytes, names[unit]);
	return result;
}

struct units_text units_share(double part, double whole)
{
	struct units_text result = { "<0.1%" };
	double percent = whole > 0 ? 100 * part / whole : 0;
	bool fine = (percent > 0 && percent < 9.95) || (percent > 99 && percent < 99.95);

	if (percent <= 0 || percent >= 0.05)
		snprintf(result.text, sizeof(result.text), "%.*f%%", fine ? 1 : 0, percent);
	return result;
}
