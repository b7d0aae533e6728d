// SPDX-License-Identifier: MIT
/* Events' codes and names. The library knows what the names mean. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "papi.h"

#define PRESET(number) ((int)(0x80000000U | (number)))
#define FIRST_NATIVE 0x40000000
#define MAX_NATIVE 1024

static const struct {
	int code;
	const char *name;
} presets[] = {
	{ PRESET(0x00), "PAPI_L1_DCM" },  { PRESET(0x08), "PAPI_L3_TCM" },
	{ PRESET(0x2b), "PAPI_BR_CN" },	  { PRESET(0x2c), "PAPI_BR_TKN" },
	{ PRESET(0x2d), "PAPI_BR_NTK" },  { PRESET(0x2e), "PAPI_BR_MSP" },
	{ PRESET(0x32), "PAPI_TOT_INS" }, { PRESET(0x35), "PAPI_LD_INS" },
	{ PRESET(0x36), "PAPI_SR_INS" },  { PRESET(0x37), "PAPI_BR_INS" },
	{ PRESET(0x3b), "PAPI_TOT_CYC" }, { PRESET(0x5a), "PAPI_L3_TCA" },
	{ PRESET(0x6b), "PAPI_REF_CYC" },
};

#define NR_PRESETS (sizeof(presets) / sizeof(*presets))

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char *natives[MAX_NATIVE]; /* an entry never changes once it is set */

const char *event_name(int code)
{
	for (size_t i = 0; i < NR_PRESETS; i++)
		if (presets[i].code == code)
			return presets[i].name;
	return code >= FIRST_NATIVE && code < FIRST_NATIVE + MAX_NATIVE ?
		       natives[code - FIRST_NATIVE] :
		       NULL;
}

EXPORT int PAPI_event_name_to_code(const char *name, int *code)
{
	int index = 0;

	if (!name || !code)
		return PAPI_EINVAL;
	for (size_t i = 0; i < NR_PRESETS; i++) {
		*code = presets[i].code;
		if (!strcasecmp(presets[i].name, name))
			return PAPI_OK;
	}
	pthread_mutex_lock(&lock);
	while (index < MAX_NATIVE && natives[index] && strcmp(natives[index], name) != 0)
		index++;
	if (index < MAX_NATIVE && !natives[index])
		natives[index] = strdup(name);
	pthread_mutex_unlock(&lock);
	*code = FIRST_NATIVE + index;
	return event_name(*code) ? PAPI_OK : PAPI_ENOMEM;
}

EXPORT int PAPI_event_code_to_name(int code, char *name)
{
	if (!event_name(code))
		return PAPI_ENOEVNT;
	snprintf(name, PAPI_MAX_STR_LEN, "%s", event_name(code));
	return PAPI_OK;
}

/* PAPI counts user mode, unless the name has libpfm4's modifiers for the modes. */
static void put_event(FILE *list, const char *name)
{
	const char *last = strrchr(name, ':') ?: "";
	bool has_mode = strstr(name, ":u=") || strstr(name, ":k=") || !strcmp(last, ":u") ||
			!strcmp(last, ":k");

	fprintf(list, "%s%s%s", ftell(list) ? "," : "", name, has_mode ? "" : ":u");
}

/* Programs try an event again and again, and one note for it will do. */
static void note_refusal(const char *reason)
{
	static char latest[256];

	pthread_mutex_lock(&lock);
	if (strncmp(latest, reason, sizeof(latest) - 1) != 0)
		fprintf(stderr, "rawpmc: %s\n", reason);
	snprintf(latest, sizeof(latest), "%s", reason);
	pthread_mutex_unlock(&lock);
}

int open_counters(struct rawpmc_counters **counters, const int *codes, int count)
{
	char *events = NULL;
	size_t size;
	FILE *list;
	int err;

	for (int i = 0; i < count; i++) {
		if (event_name(codes[i]))
			continue;
		NOTE_ONCE(
			"PAPI's event %#x has no exact equivalent; 'man rawpmc-events' lists the presets that do",
			(unsigned int)codes[i]);
		return PAPI_ENOEVNT;
	}
	list = open_memstream(&events, &size);
	for (int i = 0; list && i < count; i++)
		put_event(list, event_name(codes[i]));
	err = !list || fclose(list) ? -ENOMEM : rawpmc_counters_open(counters, events);
	free(events);
	if (!err || err == -ENOMEM)
		return err ? PAPI_ENOMEM : PAPI_OK;
	note_refusal(rawpmc_last_error());
	if (err == -EACCES || err == -EPERM)
		return PAPI_EPERM;
	if (err == -EINVAL || err == -EBUSY)
		return count > 1 || err == -EBUSY ? PAPI_ECNFLCT : PAPI_ENOEVNT;
	return PAPI_ESYS;
}

EXPORT int PAPI_query_event(int code)
{
	struct rawpmc_counters *counters = NULL;
	int result = open_counters(&counters, &code, 1);

	rawpmc_counters_close(counters);
	/* The event is there, though the counters are taken for now. */
	return result == PAPI_ECNFLCT ? PAPI_OK : result;
}

EXPORT int PAPI_query_named_event(const char *name)
{
	int code;

	return PAPI_event_name_to_code(name, &code) ?: PAPI_query_event(code);
}
