// SPDX-License-Identifier: MIT
/*
 * Regions. A thread reads its totals with RDPMC, as rawpmc_counters_read() does, and adds
 * up its calls in a table that it shares with the module. Only the calls that the module
 * wants in the timeline, and readings that RDPMC cannot give, cost a system call.
 *
 * The usual path has no branch that depends on either, or on a count. So each mark takes
 * the same instructions, and an outer region counts the same in every run.
 */
#include <pthread.h>

#include "rdpmc.h"
#include "region.h"

#define OUT_OF_LINE __attribute__((noinline))
/* Found without a call, which could also allocate memory in a signal handler. */
#define FAST_TLS __attribute__((tls_model("initial-exec")))
#define barrier() __atomic_signal_fence(__ATOMIC_SEQ_CST)

/* In place of a mark's result: make it again. */
#define AGAIN 1
/*
 * A beginning that is made again must return as directly as any other, or its region would
 * count the difference. The i386 cannot jump back to the start, so it needs a loop there.
 */
#define HAS_TAIL_CALLS (sizeof(long) == 8)

static mark_function begin_plain, end_plain, ignore;

static const struct functions unopened;
static const struct functions unmeasured = { ignore, ignore };
/* For a thread that can have no table, each mark goes to the ring. */
static const struct functions plain = { begin_plain, end_plain };

static __thread FAST_TLS const struct functions *current = &unopened;
/* A signal handler can close a marker that the thread is just about to enter, so it stays mapped. */
static __thread FAST_TLS struct marker *closed;
static pthread_key_t exit_key;
static bool has_exit_key;

static struct marker *current_marker(void)
{
	/* A forked child has none of its parent's. */
	return current == &plain || !current->begin ? NULL : (void *)current;
}

static void unmap_closed(void)
{
	struct marker *marker = closed;

	closed = NULL;
	if (marker && marker->functions.begin)
		rawpmc_marker_close(marker);
}

static void close_marker(const struct functions *next)
{
	struct marker *marker = current_marker();

	current = next;
	barrier();
	if (!marker)
		return;
	marker->table.busy = 0;
	unmap_closed();
	closed = marker;
}

/* The module has the sums, and publishes them when the thread is gone. */
static void close_at_exit(void *unused)
{
	close_marker(&plain);
	unmap_closed();
}

static __attribute__((constructor)) void create_exit_key(void)
{
	has_exit_key = !pthread_key_create(&exit_key, close_at_exit);
}

static __attribute__((destructor)) void delete_exit_key(void)
{
	if (has_exit_key)
		pthread_key_delete(exit_key);
	has_exit_key = false;
}

/* False for a signal handler that has interrupted a mark. */
static __always_inline bool enter(struct marker *marker)
{
	bool was_busy;

	__asm__ volatile("btsl $0, %1" : "=@ccc"(was_busy), "+m"(marker->table.busy) : : "memory");
	return !was_busy;
}

static __always_inline int leave(struct marker *marker, long result)
{
	barrier();
	marker->table.busy = 0;
	return (int)result;
}

/* The module would not know of this one. */
static int lose_mark(struct marker *marker)
{
	marker->table.lost_marks = 1;
	return leave(marker, -EBADF);
}

/* Returns the mark's result, or AGAIN. */
static OUT_OF_LINE int recover(struct marker *marker, long err)
{
	/* A marker that is still measuring its lag has no mark of the program's to lose. */
	if (err == -ENOBUFS || current_marker() != marker)
		return leave(marker, err);
	if (rawpmc_mark_reopened((int)err))
		return leave(marker, AGAIN);
	if (err == -EBADF)
		return lose_mark(marker);
	/* The measurement is over. */
	close_marker(&unopened);
	return AGAIN;
}

/* Returns non-zero if @values are no good, and the module has to take the reading. */
static __always_inline uint32_t read_totals(struct marker *marker, __u64 *values,
					    unsigned int nr_events)
{
	const struct rawpmc_self_page *page = &marker->page;
	uint32_t seq = page->seq + marker->insist;

	/* Only this CPU writes the page, and so only in between these instructions. */
	barrier();
	if (unlikely(page->state & RAWPMC_SELF_STALE))
		return 1;
	barrier();
	wait_for_earlier_instructions();
#pragma GCC unroll 4
	for (unsigned int i = 0; i < nr_events; i++)
		values[i] = read_self_event(&page->events[i]);
	values[nr_events] = __builtin_ia32_rdtsc();
	barrier();
	return seq - page->seq;
}

static __always_inline bool is_known(const struct known_name *known, const char *name)
{
	size_t offset = known->last;

	if (unlikely(known->address != name ||
		     (word_at(name + offset) ^ known->word) & known->mask))
		return false;
	while (unlikely(offset)) {
		offset -= sizeof(long);
		if (unlikely(word_at(name + offset) != word_at(known->name + offset)))
			return false;
	}
	return true;
}

static OUT_OF_LINE int begin_failed(const char *name, struct marker *marker, long err)
{
	err = recover(marker, err);
	return err == AGAIN && HAS_TAIL_CALLS ? rawpmc_region_begin(name) : (int)err;
}

static OUT_OF_LINE int end_failed(const char *name, struct marker *marker, long err)
{
	struct rawpmc_frame *frame;

	err = recover(marker, err);
	if (err == AGAIN)
		return rawpmc_region_end(name);
	/* The end is lost, and the call with it. */
	enter(marker);
	frame = rawpmc_marker_find_call(marker, name);
	if (frame) {
		rawpmc_marker_raise_call(marker, frame);
		marker->top = frame_at(marker->top, -1, marker->nr_events);
	}
	return leave(marker, err);
}

/* Counts the call. Not 0 if the module wants to hear of it. */
static __always_inline unsigned long is_due(struct rawpmc_region *region, __u64 now)
{
#ifdef __x86_64__
	unsigned long due;

	__asm__("subq $1, %1; sbb %0, %0; cmp %2, %3; sbb $0, %0"
		: "=&c"(due), "+m"(region->skip)
		: "r"(now), "m"(region->due)
		: "cc");
	return due;
#else
	return (--region->skip | (region->due - now)) >> 63;
#endif
}

static __always_inline int open_call(const char *name, struct marker *marker,
				     struct rawpmc_region *region, unsigned int nr_events)
{
	struct rawpmc_frame *frame = frame_at(marker->top, 1, nr_events);
	int fd = rawpmc_connection.fd;
	struct rawpmc_region *sums = region;
	long result;

	frame->region = (uintptr_t)region;
	/* The end of the last call at this depth is a good enough clock, and costs nothing. */
	result = mark_ioctl_if(is_due(region, frame_after(frame, nr_events)[nr_events]), fd,
			       RAWPMC_IOC_CALL_BEGIN, frame);
	if (unlikely(result < 0))
		return begin_failed(name, marker, result);
	__asm__("cmp $1, %2; cmove %1, %0" : "+r"(sums) : "r"(&marker->scrap), "r"(result) : "cc");
	sums->begins++;
	frame->user = (uintptr_t)sums;

	result = mark_ioctl_if(read_totals(marker, frame_before(frame), nr_events), fd,
			       RAWPMC_IOC_READ_BEFORE, frame);
	if (unlikely(result < 0))
		return begin_failed(name, marker, result);
	marker->top = frame;
	return leave(marker, 0);
}

static __always_inline void keep_bounds(struct rawpmc_region_sum *sum, __u64 count)
{
#ifdef __x86_64__
	__u64 min = sum->min;

	__asm__("cmp %1, %0; cmova %1, %0; cmp %2, %1; cmovb %2, %1"
		: "+r"(min), "+r"(count)
		: "m"(sum->max)
		: "cc");
	sum->min = min;
	sum->max = count;
#else
	/* The top bit of a difference says which is the greater, as no count is near 2^63. */
	__u64 below = count - (sum->min & INT64_MAX), above = sum->max - count;

	sum->min = (sum->min & INT64_MAX) + (below & -(below >> 63));
	sum->max -= above & -(above >> 63);
#endif
}

static __always_inline __u64 *total_at(uintptr_t base, unsigned int index)
{
	return ((struct rawpmc_region_sum *)(region_pointer(base) + 1))[index].total;
}

/* The call has been taken off the stack, but its frame is intact. */
static OUT_OF_LINE int resend_end(struct marker *marker, struct rawpmc_frame *frame, long err)
{
	if (rawpmc_mark_reopened((int)err))
		err = mark_ioctl(RAWPMC_IOC_CALL_END, frame);
	if (err == -EBADF)
		return lose_mark(marker);
	return leave(marker, err == -ESTALE || err == -ENOTTY ? -ENOENT : err);
}

/* The module takes the totals that the number of calls points to, so it never sees half a call. */
static __always_inline int close_call(struct marker *marker, struct rawpmc_frame *frame, int fd,
				      unsigned int nr_events)
{
	struct rawpmc_region *sums = region_pointer(frame->user);
	struct rawpmc_region_sum *sum = (void *)(sums + 1);
	uint32_t calls = sums->calls;
	/* The same for every sum of the region: its total so far, and the other of that pair. */
	uintptr_t from = (uintptr_t)sums + calls % 2 * sizeof(__u64), to = from ^ sizeof(__u64);
	long err;

#pragma GCC unroll 5
	for (unsigned int i = 0; i <= nr_events; i++) {
		__u64 count = frame_after(frame, nr_events)[i] - frame_before(frame)[i];

		*total_at(to, i) = *total_at(from, i) + count;
		keep_bounds(&sum[i], count);
	}
	store(sums->calls, calls + 1);
	marker->top = frame_at(frame, -1, nr_events);
	err = mark_ioctl_if((uintptr_t)frame->user - (uintptr_t)frame->region, fd,
			    RAWPMC_IOC_CALL_END, frame);
	return unlikely(err < 0) ? resend_end(marker, frame, err) : leave(marker, 0);
}

/* NULL if the mark fails, with the reason in @marker. */
static OUT_OF_LINE struct rawpmc_region *prepare_call(const char *name, struct marker *marker)
{
	if (!rawpmc_region_name_is_valid(name)) {
		/* That fails too, and has the loss reported. */
		marker->error = rawpmc_mark_send(RAWPMC_IOC_REGION_BEGIN, name);
		return NULL;
	}
	if (descriptor_is_in_doubt() && !rawpmc_mark_check_descriptor()) {
		marker->error = -EBADF;
		marker->table.lost_marks = 1;
		return NULL;
	}
	if (marker->top == marker->limit)
		rawpmc_marker_make_room(marker);
	return rawpmc_marker_find(marker, name);
}

/* The reading is in the top frame. */
static OUT_OF_LINE int end_slowly(const char *name, struct marker *marker)
{
	struct rawpmc_frame *frame = rawpmc_marker_find_call(marker, name);
	unsigned int nr_events = marker->nr_events;

	if (!frame) {
		leave(marker, 0);
		return rawpmc_mark_send(RAWPMC_IOC_REGION_END, name);
	}
	for (unsigned int i = 0; i <= nr_events; i++)
		((volatile __u64 *)frame_after(frame, nr_events))[i] =
			frame_after(marker->top, nr_events)[i];
	rawpmc_marker_raise_call(marker, frame);
	return close_call(marker, marker->top, rawpmc_connection.fd, nr_events);
}

static OUT_OF_LINE int end_in_doubt(const char *name, struct marker *marker, uint32_t spoilt)
{
	long err = -EBADF;

	if (rawpmc_mark_check_descriptor())
		err = mark_ioctl_if(spoilt, rawpmc_connection.fd, RAWPMC_IOC_READ_AFTER,
				    marker->top);
	return err < 0 ? end_failed(name, marker, err) : end_slowly(name, marker);
}

/* The reading comes last, and every path shares it, so that all calls count the same. */
static __always_inline int begin_call(const char *name, struct marker *marker,
				      unsigned int nr_events)
{
	const struct known_name *known = known_name(marker, name);
	struct rawpmc_region *region;

	if (unlikely(!enter(marker)))
		return rawpmc_mark_send(RAWPMC_IOC_REGION_BEGIN, name);
	region = known->region;
	if (unlikely(!is_known(known, name) || marker->top == marker->limit ||
		     descriptor_is_in_doubt())) {
		region = prepare_call(name, marker);
		if (!region)
			return leave(marker, marker->error);
	}
	return open_call(name, marker, region, nr_events);
}

/* And here it comes first. */
static __always_inline int end_call(const char *name, struct marker *marker, unsigned int nr_events)
{
	const struct known_name *known;
	struct rawpmc_frame *frame;
	uint32_t spoilt;
	long err;
	int fd;

	if (unlikely(!enter(marker)))
		return rawpmc_mark_send(RAWPMC_IOC_REGION_END, name);
	frame = marker->top;
	spoilt = read_totals(marker, frame_after(frame, nr_events), nr_events);
	if (unlikely(descriptor_is_in_doubt()))
		return end_in_doubt(name, marker, spoilt);
	fd = rawpmc_connection.fd;
	err = mark_ioctl_if(spoilt, fd, RAWPMC_IOC_READ_AFTER, frame);
	if (unlikely(err < 0))
		return end_failed(name, marker, err);
	known = known_name(marker, name);
	if (unlikely(!is_known(known, name) || known->region != region_pointer(frame->region)))
		return end_slowly(name, marker);
	return close_call(marker, frame, fd, nr_events);
}

/* With a constant number of events, the loops and their arithmetic fall away. */
#define DEFINE_MARKS(suffix, nr_events)                                    \
	static int begin_##suffix(const char *name, struct marker *marker) \
	{                                                                  \
		return begin_call(name, marker, nr_events);                \
	}                                                                  \
	static int end_##suffix(const char *name, struct marker *marker)   \
	{                                                                  \
		return end_call(name, marker, nr_events);                  \
	}

DEFINE_MARKS(1, 1)
DEFINE_MARKS(2, 2)
DEFINE_MARKS(3, 3)
DEFINE_MARKS(4, 4)
DEFINE_MARKS(any, marker->nr_events)

static const struct functions by_nr_events[] = {
	{ begin_any, end_any }, { begin_1, end_1 }, { begin_2, end_2 },
	{ begin_3, end_3 },	{ begin_4, end_4 },
};

/* If a measurement ends, the next may well take tables. */
static __always_inline int send_plain(unsigned long command, const char *name)
{
	int err = rawpmc_mark_send(command, name);

	if (unlikely(err == -ENOENT) && current == &plain)
		current = &unopened;
	return err;
}

static int begin_plain(const char *name, struct marker *unused)
{
	return send_plain(RAWPMC_IOC_REGION_BEGIN, name);
}

static int end_plain(const char *name, struct marker *unused)
{
	return send_plain(RAWPMC_IOC_REGION_END, name);
}

static void use_marker(struct marker *marker)
{
	const unsigned int count = sizeof(by_nr_events) / sizeof(*by_nr_events);
	unsigned int index = marker->nr_events < count ? marker->nr_events : 0;

	marker->functions = by_nr_events[index];
	rawpmc_marker_measure_lag(marker);
	marker->top = marker->bottom;
	if (has_exit_key)
		pthread_setspecific(exit_key, marker);
	barrier();
	current = &marker->functions;
}

static int ignore(const char *name, struct marker *unused)
{
	return -ENOENT;
}

/* Returns what makes this mark. */
static OUT_OF_LINE const struct functions *open_marker(void)
{
	struct marker *marker;
	int result;

	/* A signal handler that marks meanwhile does without. */
	current = &plain;
	barrier();
	result = rawpmc_marker_open(&marker);
	if (result == -ENOENT || result == -EBADF) {
		current = &unopened;
		return result == -ENOENT ? &unmeasured : &plain;
	}
	if (marker)
		use_marker(marker);
	if (result > 0 && result & RAWPMC_REGIONS_CALIBRATE)
		rawpmc_mark_calibrate();
	return current->begin ? current : &unmeasured;
}

int rawpmc_region_begin(const char *name)
{
	int result;

	do {
		const struct functions *functions = current;

		if (unlikely(!functions->begin))
			functions = rawpmc_mark_connect(name) ? open_marker() : &unmeasured;
		result = functions->begin(name, (void *)functions);
	} while (!HAS_TAIL_CALLS && result == AGAIN);
	return result;
}

int rawpmc_region_end(const char *name)
{
	const struct functions *functions = current;

	if (unlikely(!functions->end))
		return rawpmc_mark_send(RAWPMC_IOC_REGION_END, name);
	return functions->end(name, (void *)functions);
}
