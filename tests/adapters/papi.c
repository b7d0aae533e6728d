// SPDX-License-Identifier: GPL-2.0
/* with-papi high|low|more: PAPI's two interfaces round loops of known length. */
#include <papi.h>
#include <stdio.h>
#include <string.h>

#include "spin.h"

#define SHOW(call) printf(#call " %d\n", call)

static int high(void)
{
	int failed = 0;

	for (int i = 0; i < 3; i++) {
		failed |= PAPI_hl_region_begin("loop");
		spin(1000000);
		failed |= PAPI_hl_region_end("loop");
		failed |= PAPI_hl_region_begin("empty");
		failed |= PAPI_hl_region_end("empty");
	}
	return failed | PAPI_hl_stop();
}

static __attribute__((noinline)) void count(int set, unsigned long turns, long long *counts)
{
	PAPI_start(set);
	spin(turns);
	PAPI_stop(set, counts);
}

/* What this prints is the same with PAPI itself. */
static void low(int set)
{
	long long few[3], many[3], sums[3] = {};

	SHOW(PAPI_add_event(set, PAPI_TOT_INS));
	SHOW(PAPI_add_named_event(set, "PAPI_BR_INS"));
	SHOW(PAPI_add_named_event(set, "BR_INST_RETIRED:CONDITIONAL"));
	SHOW(PAPI_add_event(set, PAPI_TOT_INS));
	SHOW(PAPI_query_event(PAPI_TOT_CYC));
	SHOW(PAPI_num_events(set));
	SHOW(PAPI_stop(set, few));
	count(set, 1, few);
	count(set, 1000000, few);
	count(set, 1617283, many);
	printf("growth %lld %lld %lld\n", many[0] - few[0], many[1] - few[1], many[2] - few[2]);
	SHOW(PAPI_read(set, few));
	SHOW(few[0] == many[0]);
	SHOW(PAPI_lock(PAPI_USR2_LOCK));
	SHOW(PAPI_unlock(PAPI_USR2_LOCK));
	SHOW(PAPI_start(set));
	SHOW(PAPI_start(set));
	for (int i = 0; i < 2; i++) {
		spin(1000000);
		PAPI_accum(set, sums);
	}
	printf("millions of branches %lld\n", sums[1] / 1000000);
	SHOW(PAPI_cleanup_eventset(set));
	SHOW(PAPI_stop(set, NULL));
	SHOW(PAPI_destroy_eventset(&set));
	SHOW(PAPI_cleanup_eventset(set));
	SHOW(PAPI_destroy_eventset(&set));
}

int main(int argc, char **argv)
{
	int set = PAPI_NULL;

	if (!strcmp(argv[1], "high"))
		return high();
	if (PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT || PAPI_create_eventset(&set))
		return 1;
	if (!strcmp(argv[1], "low")) {
		low(set);
		return 0;
	}
	SHOW(PAPI_set_multiplex(set));
	SHOW(PAPI_set_multiplex(set));
	SHOW(PAPI_add_named_event(set, "PAPI_L2_DCM"));
	return 0;
}
