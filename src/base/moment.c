#include "base/moment.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#define SECOND_NS ((int64_t)NS_PER_S)
/* Unix times in nanoseconds fit in 63 bits until 2262. Years count from 1900, as in struct tm. */
#define FIRST_YEAR 70
#define LAST_YEAR 360

bool moment_is_meant(const char *text)
{
	return isdigit((unsigned char)text[strspn(text, " ")]) && strpbrk(text, ":-T");
}

/* Returns what follows, or NULL. */
static const char *read_fields(const char *text, struct moment *moment)
{
	/* The last one is the stamp in the names of the files of --every. */
	static const char *const forms[] = { "%F %T", "%F %R", "%FT%T",	       "%FT%R",
					     "%T",    "%R",    "%Y%m%dT%H%M%S" };

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		moment->fields = (struct tm){ .tm_year = FIRST_YEAR, .tm_mday = 1, .tm_isdst = -1 };

		const char *rest = strptime(text, forms[i], &moment->fields);

		moment->has_date = strpbrk(forms[i], "FY");
		moment->precision_ns = strchr(forms[i], 'R') ? 60 * SECOND_NS : SECOND_NS;
		if (rest)
			return rest;
	}
	return NULL;
}

static const char *read_fraction(const char *text, struct moment *moment)
{
	if (moment->precision_ns != SECOND_NS || (*text != '.' && *text != ','))
		return text;
	for (text++; isdigit((unsigned char)*text) && moment->precision_ns > 1; text++) {
		moment->precision_ns /= 10;
		moment->fraction_ns += (*text - '0') * moment->precision_ns;
	}
	return text;
}

static bool is_blank(const char *text)
{
	return !text[strspn(text, " ")];
}

static bool is_word(const char *text, const char *word)
{
	return !strncasecmp(text, word, strlen(word)) && is_blank(text + strlen(word));
}

/* Of the zones' names only the local ones are known, since many stand for several zones. */
static bool read_zone(const char *text, struct moment *moment)
{
	text += strspn(text, " ");
	if (!*text)
		return true;

	const char *rest = strptime(text, "%z", &moment->fields);

	moment->has_zone = (rest && is_blank(rest)) || is_word(text, "UTC") ||
			   is_word(text, "GMT") || is_word(text, "Z");
	tzset();
	for (int summer = 1; summer >= 0; summer--)
		if (is_word(text, tzname[summer]))
			moment->fields.tm_isdst = summer;
	return moment->has_zone || moment->fields.tm_isdst >= 0;
}

static bool has_real_date(const struct moment *moment)
{
	struct tm normal = moment->fields;

	timegm(&normal);
	return normal.tm_mday == moment->fields.tm_mday && normal.tm_year >= FIRST_YEAR &&
	       normal.tm_year <= LAST_YEAR;
}

struct error *moment_parse(const char *what, const char *text, struct moment *moment)
{
	*moment = (struct moment){ .text = text };

	const char *rest = read_fields(text, moment);

	if (rest && read_zone(read_fraction(rest, moment), moment) && has_real_date(moment))
		return NULL;
	return error_hint(error_new("%s: '%s' is not a time", what, text),
			  "Write it like 1.5s, 14:03, 14:03:07.250, '2026-12-25 14:03:07' or "
			  "2026-12-25T14:03:07+01:00.");
}

size_t moment_instants(const struct moment *moment, time_t day,
		       int64_t unix_ns[MOMENT_MAX_INSTANTS])
{
	struct tm fields = moment->fields, date;
	size_t count = 0;

	if (!moment->has_date && gmtime_r(&day, &date)) {
		fields.tm_year = MIN(date.tm_year, LAST_YEAR);
		fields.tm_mon = date.tm_mon;
		fields.tm_mday = date.tm_mday;
	}
	if (moment->has_zone) {
		*unix_ns = (timegm(&fields) - moment->fields.tm_gmtoff) * SECOND_NS +
			   moment->fraction_ns;
		return 1;
	}
	for (int summer = 0; summer <= 1; summer++) {
		struct tm local = fields;

		local.tm_isdst = summer;

		/* mktime corrects tm_isdst if the clocks were not set that way then. */
		time_t seconds = mktime(&local);

		if (local.tm_isdst == summer && fields.tm_isdst != !summer)
			unix_ns[count++] = seconds * SECOND_NS + moment->fraction_ns;
	}
	return count;
}

struct units_text moment_text(int64_t unix_ns)
{
	time_t seconds = unix_ns / SECOND_NS;
	struct units_text result = { "" };
	char clock[24] = "", zone[8] = "";
	struct tm local;

	if (localtime_r(&seconds, &local)) {
		strftime(clock, sizeof(clock), "%F %T", &local);
		strftime(zone, sizeof(zone), "%z", &local);
	}
	snprintf(result.text, sizeof(result.text), "%s.%03d %s", clock,
		 (int)(unix_ns % SECOND_NS / (int64_t)NS_PER_MS), zone);
	return result;
}
