// SPDX-License-Identifier: MIT
/*
 * Event sets. Each belongs to one thread at a time. A thread keeps its latest set's counters open
 * after a stop, as opening them again would take far longer than PAPI_start() does.
 */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "papi.h"

#define MAX_SETS 4096
#define MAX_EVENTS 32

struct set {
	int count;
	int codes[MAX_EVENTS];
	struct rawpmc_counters *running; /* or NULL */
	long long at_stop[MAX_EVENTS];
};

/* The counters that a thread has open, and for which events. */
static __thread struct set opened;
static __thread struct set *running_set;
static struct set *sets[MAX_SETS];
static pthread_key_t exit_key;

static void close_counters(void *unused)
{
	if (running_set)
		running_set->running = NULL;
	rawpmc_counters_close(opened.running);
	opened = (struct set){};
	running_set = NULL;
}

static void forget_parents_counters(void)
{
	close_counters(NULL);
}

static __attribute__((constructor)) void prepare_threads(void)
{
	pthread_key_create(&exit_key, close_counters);
	pthread_atfork(NULL, NULL, forget_parents_counters);
}

static int open_for(const struct set *set)
{
	if (running_set)
		return PAPI_EISRUN;
	if (opened.running && opened.count == set->count &&
	    !memcmp(opened.codes, set->codes, set->count * sizeof(*set->codes)))
		return PAPI_OK;
	close_counters(NULL);
	opened = *set;
	pthread_setspecific(exit_key, &opened);
	return open_counters(&opened.running, set->codes, set->count);
}

static struct set *find_set(int number)
{
	return number >= 0 && number < MAX_SETS ? sets[number] : NULL;
}

static int check_stopped(const struct set *set)
{
	return !set ? PAPI_ENOEVST : set->running ? PAPI_EISRUN : PAPI_OK;
}

EXPORT int PAPI_create_eventset(int *number)
{
	struct set *set;

	if (!number || *number != PAPI_NULL)
		return PAPI_EINVAL;
	set = calloc(1, sizeof(*set));
	for (int i = 0; set && i < MAX_SETS; i++) {
		if (!__sync_bool_compare_and_swap(&sets[i], NULL, set))
			continue;
		*number = i;
		return PAPI_OK;
	}
	free(set);
	return PAPI_ENOMEM;
}

EXPORT int PAPI_cleanup_eventset(int number)
{
	struct set *set = find_set(number);
	int result = check_stopped(set);

	if (!result)
		set->count = 0;
	return result;
}

EXPORT int PAPI_destroy_eventset(int *number)
{
	struct set *set = number ? find_set(*number) : NULL;
	int result = check_stopped(set) ?: set->count ? PAPI_EINVAL : PAPI_OK;

	if (result)
		return result;
	__atomic_store_n(&sets[*number], NULL, __ATOMIC_RELEASE);
	free(set);
	*number = PAPI_NULL;
	return PAPI_OK;
}

static int index_of(const struct set *set, int code)
{
	for (int i = 0; i < set->count; i++)
		if (set->codes[i] == code)
			return i;
	return -1;
}

/* While another set runs in this thread, a conflict shows only at the start. */
EXPORT int PAPI_add_event(int number, int code)
{
	struct set *set = find_set(number), one = { .count = 1, .codes = { code } };
	int result = check_stopped(set);

	if (result)
		return result;
	if (set->count == MAX_EVENTS || index_of(set, code) >= 0)
		return PAPI_ECNFLCT;
	set->codes[set->count++] = code;
	result = running_set ? PAPI_OK : open_for(&one) ?: open_for(set);
	set->count -= !!result;
	return result;
}

EXPORT int PAPI_remove_event(int number, int code)
{
	struct set *set = find_set(number);
	int result = check_stopped(set), index = result ? -1 : index_of(set, code);

	if (index < 0)
		return result ?: PAPI_EINVAL;
	memmove(set->codes + index, set->codes + index + 1, (--set->count - index) * sizeof(code));
	return PAPI_OK;
}

/* After some successes, PAPI returns their number. */
static int apply_to_codes(int (*call)(int number, int code), int number, const int *codes,
			  int count)
{
	for (int i = 0; codes && i < count; i++) {
		int result = call(number, codes[i]);

		if (result)
			return i ?: result;
	}
	return codes && count > 0 ? PAPI_OK : PAPI_EINVAL;
}

EXPORT int PAPI_add_events(int number, const int *codes, int count)
{
	return apply_to_codes(PAPI_add_event, number, codes, count);
}

EXPORT int PAPI_remove_events(int number, const int *codes, int count)
{
	return apply_to_codes(PAPI_remove_event, number, codes, count);
}

EXPORT int PAPI_add_named_event(int number, const char *name)
{
	int code;

	return PAPI_event_name_to_code(name, &code) ?: PAPI_add_event(number, code);
}

EXPORT int PAPI_remove_named_event(int number, const char *name)
{
	int code;

	return PAPI_event_name_to_code(name, &code) ?: PAPI_remove_event(number, code);
}

EXPORT int PAPI_num_events(int number)
{
	return find_set(number) ? find_set(number)->count : PAPI_ENOEVST;
}

EXPORT int PAPI_list_events(int number, int *codes, int *count)
{
	const struct set *set = find_set(number);

	if (!set)
		return PAPI_ENOEVST;
	for (int i = 0; i < *count && i < set->count; i++)
		codes[i] = set->codes[i];
	*count = set->count;
	return PAPI_OK;
}

EXPORT int PAPI_state(int number, int *state)
{
	if (!find_set(number))
		return PAPI_ENOEVST;
	*state = find_set(number)->running ? PAPI_RUNNING : PAPI_STOPPED;
	return PAPI_OK;
}

static int result_of(int err)
{
	if (err)
		NOTE_ONCE("%s", rawpmc_last_error());
	return !err ? PAPI_OK : err == -ENODATA ? PAPI_ECLOST : PAPI_ESYS;
}

EXPORT int PAPI_start(int number)
{
	struct set *set = find_set(number);
	int result = check_stopped(set) ?: set->count ? open_for(set) : PAPI_EINVAL;

	if (result)
		return result;
	running_set = set;
	set->running = opened.running;
	return result_of(rawpmc_counters_reset(set->running));
}

EXPORT int PAPI_read(int number, long long *values)
{
	const struct set *set = find_set(number);

	if (!set || !values)
		return set ? PAPI_EINVAL : PAPI_ENOEVST;
	if (set->running)
		return result_of(rawpmc_counters_read(set->running, (uint64_t *)values));
	memcpy(values, set->at_stop, set->count * sizeof(*values));
	return PAPI_OK;
}

EXPORT int PAPI_reset(int number)
{
	struct set *set = find_set(number);

	if (!set)
		return PAPI_ENOEVST;
	if (set->running)
		return result_of(rawpmc_counters_reset(set->running));
	memset(set->at_stop, 0, sizeof(set->at_stop));
	return PAPI_OK;
}

EXPORT int PAPI_accum(int number, long long *sums)
{
	long long values[MAX_EVENTS] = {};
	int result = sums ? PAPI_read(number, values) : PAPI_EINVAL;

	for (int i = 0; !result && i < sets[number]->count; i++)
		sums[i] += values[i];
	return result ?: PAPI_reset(number);
}

EXPORT int PAPI_stop(int number, long long *values)
{
	struct set *set = find_set(number);
	int result;

	if (!set || !set->running)
		return set ? PAPI_ENOTRUN : PAPI_ENOEVST;
	result = PAPI_read(number, set->at_stop);
	if (values)
		memcpy(values, set->at_stop, set->count * sizeof(*values));
	if (running_set == set) {
		set->running = NULL;
		running_set = NULL;
	}
	return result;
}

EXPORT void PAPI_shutdown(void)
{
	close_counters(NULL);
}
