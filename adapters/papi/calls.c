// SPDX-License-Identifier: MIT
/* The calls that need no counter of their own: regions, setting up, clocks, and refusals. */
#include <errno.h>
#include <pthread.h>
#include <time.h>

#include "papi.h"

#define PAPI_DOM_USER 1

static int initialized;

static int result_of(int err)
{
	return !err ? PAPI_OK : err == -EINVAL ? PAPI_EINVAL : PAPI_EMISC;
}

EXPORT int PAPI_hl_region_begin(const char *name)
{
	return result_of(rawpmc_region_begin(name));
}

EXPORT int PAPI_hl_region_end(const char *name)
{
	return result_of(rawpmc_region_end(name));
}

EXPORT int PAPI_hl_read(const char *name)
{
	return result_of(rawpmc_mark(name));
}

EXPORT int PAPI_hl_stop(void)
{
	return PAPI_OK;
}

typeof(PAPI_hl_stop) PAPI_register_thread SAME_AS(PAPI_hl_stop);
typeof(PAPI_hl_stop) PAPI_unregister_thread SAME_AS(PAPI_hl_stop);
typeof(PAPI_hl_stop) PAPI_thread_init SAME_AS(PAPI_hl_stop);
typeof(PAPI_hl_stop) PAPI_set_debug SAME_AS(PAPI_hl_stop);

EXPORT int PAPI_library_init(int version)
{
	initialized = 1;
	return version;
}

EXPORT int PAPI_is_initialized(void)
{
	return initialized;
}

EXPORT unsigned long PAPI_thread_id(void)
{
	return pthread_self();
}

static pthread_mutex_t user_locks[] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER };

EXPORT int PAPI_lock(int lock)
{
	return (lock == 0 || lock == 1) && !pthread_mutex_lock(&user_locks[lock]) ? PAPI_OK :
										    PAPI_EINVAL;
}

EXPORT int PAPI_unlock(int lock)
{
	return (lock == 0 || lock == 1) && !pthread_mutex_unlock(&user_locks[lock]) ? PAPI_OK :
										      PAPI_EINVAL;
}

EXPORT int PAPI_set_domain(int domain)
{
	if (domain != PAPI_DOM_USER)
		NOTE_ONCE("%s() is served only for user mode; name an event with :k for the kernel",
			  __func__);
	return domain == PAPI_DOM_USER ? PAPI_OK : PAPI_ENOSUPP;
}

EXPORT int PAPI_assign_eventset_component(int set, int component)
{
	if (component)
		NOTE_ONCE("of PAPI's components, only the CPU's is served");
	return component ? PAPI_ENOSUPP : PAPI_OK;
}

static long long now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

EXPORT long long PAPI_get_real_nsec(void)
{
	return now_ns(CLOCK_REALTIME);
}

EXPORT long long PAPI_get_real_usec(void)
{
	return now_ns(CLOCK_REALTIME) / 1000;
}

EXPORT long long PAPI_get_virt_nsec(void)
{
	return now_ns(CLOCK_THREAD_CPUTIME_ID);
}

EXPORT long long PAPI_get_virt_usec(void)
{
	return now_ns(CLOCK_THREAD_CPUTIME_ID) / 1000;
}

EXPORT long long PAPI_get_real_cyc(void)
{
	return (long long)__builtin_ia32_rdtsc();
}

EXPORT const char *PAPI_strerror(int result)
{
	static const char *const texts[] = {
		[-PAPI_OK] = "no error",
		[-PAPI_EINVAL] = "an argument is wrong",
		[-PAPI_ENOMEM] = "out of memory",
		[-PAPI_ECLOST] = "something went uncounted",
		[-PAPI_ENOEVNT] = "rawpmc has no such event",
		[-PAPI_ECNFLCT] = "the events do not fit the free counters",
		[-PAPI_ENOTRUN] = "the event set is not running",
		[-PAPI_EISRUN] = "an event set is running",
		[-PAPI_ENOEVST] = "there is no such event set",
		[-PAPI_EPERM] = "no permission for the counters",
		[-PAPI_ENOSUPP] = "rawpmc does not serve this call",
	};

	return (result <= 0 && result >= PAPI_ENOSUPP ? texts[-result] : NULL) ?: "rawpmc failed";
}

EXPORT void PAPI_perror(const char *message)
{
	fprintf(stderr, "%s: failed; see rawpmc's note\n", message ?: "PAPI");
}

/* PAPI itself has not been set up, so none of its own functions may run. */
static void refuse(bool *said, const char *call)
{
	if (!__atomic_exchange_n(said, true, __ATOMIC_RELAXED))
		fprintf(stderr,
			"rawpmc: %s() is not served; run without --markers to use PAPI itself\n",
			call);
}

/* On x86, a caller that expects an int or a pointer finds it in the low part of this result. */
#define REFUSE_WITH(result, name)                       \
	long long PAPI_##name(void)                     \
	{                                               \
		static bool said;                       \
		return refuse(&said, __func__), result; \
	}
#define REFUSE(name) REFUSE_WITH(PAPI_ENOSUPP, name)

#pragma GCC visibility push(default)
/* clang-format off */
REFUSE(get_virt_cyc)
REFUSE_WITH(0, get_component_info) REFUSE_WITH(0, get_executable_info)
REFUSE_WITH(0, get_hardware_info) REFUSE_WITH(0, get_shared_lib_info)
REFUSE(attach) REFUSE(detach) REFUSE(disable_component) REFUSE(disable_component_by_name)
REFUSE(enum_cmp_event) REFUSE(enum_dev_type) REFUSE(enum_event) REFUSE(epc) REFUSE(flips_rate)
REFUSE(flops_rate) REFUSE(get_cmp_opt) REFUSE(get_component_index) REFUSE(get_dev_attr)
REFUSE(get_dev_type_attr) REFUSE(get_dmem_info) REFUSE(get_event_component) REFUSE(get_event_info)
REFUSE(get_eventset_component) REFUSE(get_multiplex) REFUSE(get_opt) REFUSE(get_overflow_event_index)
REFUSE(get_thr_specific) REFUSE(ipc) REFUSE(list_threads) REFUSE(multiplex_init)
REFUSE(num_cmp_hwctrs) REFUSE(num_components) REFUSE(num_hwctrs) REFUSE(overflow) REFUSE(profil)
REFUSE(rate_stop) REFUSE(read_ts) REFUSE(set_cmp_domain) REFUSE(set_cmp_granularity)
REFUSE(set_granularity) REFUSE(set_multiplex) REFUSE(set_opt) REFUSE(set_thr_specific)
REFUSE(sprofil) REFUSE(write)
	/* clang-format on */
