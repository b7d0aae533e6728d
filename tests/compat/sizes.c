// SPDX-License-Identifier: GPL-2.0
/*
 * "sizes MODULE" uses every structure that may grow, and is built with the headers of
 * each version. Each structure ends where an unmapped page begins, so a library or a
 * module that touches a byte too many fails. MODULE is the version that is loaded.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <rawpmc.h>
#include <sched.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE 4096
#define NR_COUNTED 2
#define NR_EVENTS 2
#define MARKER 0x1122334455667788ULL

#define must(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))
#define at_page_end(type) ((type *)place_at_page_end(sizeof(type)))

static bool module_is_grown;

static void *place_at_page_end(size_t size)
{
	char *pages =
		mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(pages != MAP_FAILED && !mprotect(pages + PAGE, PAGE, PROT_NONE));
	return pages + PAGE - size;
}

/* Each element of the arrays is as large as given, and starts with the base structure. */
static struct rawpmc_config *make_request(size_t cpu_size, size_t event_size)
{
	struct rawpmc_config *config = at_page_end(struct rawpmc_config);
	char *events = place_at_page_end(NR_EVENTS * event_size);
	char *cpus = place_at_page_end(NR_COUNTED * cpu_size);

	for (int i = 0; i < NR_EVENTS; i++)
		*(struct rawpmc_event *)(events + i * event_size) = (struct rawpmc_event){
			.select = 0xc0 | RAWPMC_SELECT_USR | RAWPMC_SELECT_OS,
			.sets = 1,
			.kind = RAWPMC_EVENT_GENERAL,
			.counter = i,
			.name = { 'a' + i },
		};
	for (int i = 0; i < NR_COUNTED; i++)
		*(struct rawpmc_cpu_config *)(cpus + i * cpu_size) =
			(struct rawpmc_cpu_config){ .events = (uintptr_t)events, .cpu = 1 + i };
	config->nr_cpus = NR_COUNTED;
	config->cpus = (uintptr_t)cpus;
	config->params.interval_ns = 1000000;
	config->params.nr_events = NR_EVENTS;
	config->params.flags = RAWPMC_CONFIG_TRACK;
	return config;
}

static void check_record(const struct rawpmc_record *record)
{
	const struct rawpmc_part *part = rawpmc_record_next_part(record, NULL);

	must(!rawpmc_record_site(record, NR_EVENTS));
	must(!record->seq || rawpmc_record_values(record)[1]);
	if (rawpmc_record_is_mark(record))
		must(!strcmp(rawpmc_record_mark(record, NR_EVENTS)->name, "mark"));
	must(!!part == module_is_grown);
	must(!part || (part->size == 27 && ((const __u8 *)rawpmc_part_data(part))[26] == 0xa5 &&
		       !rawpmc_record_next_part(record, part)));
}

static void use_base_calls(void)
{
	struct rawpmc_pmu_info *info = at_page_end(struct rawpmc_pmu_info);
	struct rawpmc_status *status = at_page_end(struct rawpmc_status);
	struct rawpmc_join *join = at_page_end(struct rawpmc_join);
	const struct rawpmc_record *record;
	struct rawpmc_reader *reader;
	struct rawpmc *pmc;
	int records = 0;

	must(!rawpmc_open(&pmc) && !rawpmc_get_pmu(pmc, 2, info) && info->general);
	must(!rawpmc_configure(pmc, make_request(sizeof(struct rawpmc_cpu_config),
						 sizeof(struct rawpmc_event))));
	must(!rawpmc_attach(pmc, getpid(), 0) && !rawpmc_reader_open(&reader, 2));
	*join = (struct rawpmc_join){ .size = sizeof(*join), .cpu = 2 };
	must(!ioctl(open(RAWPMC_DEVICE, O_RDONLY), RAWPMC_IOC_JOIN, join) && join->map_size);
	must(!rawpmc_start(pmc) && !usleep(5000) && !rawpmc_reader_mark(reader, "mark"));
	must(!rawpmc_stop(pmc) && !rawpmc_get_status(pmc, status));
	must(status->size == sizeof(*status) && !status->marks_dropped);

	must(rawpmc_reader_header(reader)->pmu.select_mask == info->select_mask);
	must(rawpmc_reader_events(reader)[1].name[0] == 'b');
	for (; (record = rawpmc_reader_next(reader)); records++)
		check_record(record);
	must(records >= 7);
	rawpmc_close(pmc);
}

static struct rawpmc_config *make_ext_request(void)
{
	struct rawpmc_config *config =
		make_request(sizeof(struct rawpmc_cpu_config_ext), sizeof(struct rawpmc_event_ext));

	config->cpu_size = sizeof(struct rawpmc_cpu_config_ext);
	config->event_size = sizeof(struct rawpmc_event_ext);
	return config;
}

/* A module that knows a new member passes it on to readers. Any other refuses it. */
static void set_grown_members(struct rawpmc *pmc, struct rawpmc_config *config)
{
#ifdef RAWPMC_PART_GROWN
	struct rawpmc_cpu_config_ext *cpus = (void *)(uintptr_t)config->cpus;
	struct rawpmc_event_ext *events = (void *)(uintptr_t)cpus->base.events;
	__u64 *members[] = { &config->grown[2], &cpus[1].grown[2], &events[1].grown[2] };

	for (int i = 0; i < 3; i++) {
		*members[i] = MARKER;
		if (module_is_grown)
			continue;
		must(rawpmc_configure(pmc, config) == -E2BIG);
		*members[i] = 0;
	}
#endif
}

static void check_description(const struct rawpmc_reader *reader)
{
	struct rawpmc_cpu_config_ext *cpu = at_page_end(struct rawpmc_cpu_config_ext);
	struct rawpmc_pmu_info_ext *info = at_page_end(struct rawpmc_pmu_info_ext);
	struct rawpmc_event_ext *event = at_page_end(struct rawpmc_event_ext);
	struct rawpmc_config *config = at_page_end(struct rawpmc_config);

	memset(event, 0xff, sizeof(*event));
	must(!rawpmc_reader_get_config(reader, config, sizeof(*config)) && config->nr_cpus == 2);
	must(!rawpmc_reader_get_cpu(reader, cpu, sizeof(*cpu)) && cpu->base.cpu == 2);
	must(!rawpmc_reader_get_pmu(reader, info, sizeof(*info)) && info->base.cpu == 2);
	must(!rawpmc_reader_get_event(reader, 1, event, sizeof(*event)));
	must(event->base.name[0] == 'b' && rawpmc_reader_events(reader)[1].name[0] == 'b');
#ifdef RAWPMC_PART_GROWN
	__u64 wanted = module_is_grown ? MARKER : 0;

	must(config->grown[2] == wanted && cpu->grown[2] == wanted && event->grown[2] == wanted);
#endif
}

static void check_losses(struct rawpmc *pmc, const struct rawpmc_reader *reader)
{
	struct rawpmc_thread_status *thread = at_page_end(struct rawpmc_thread_status);
	struct rawpmc_status *status = at_page_end(struct rawpmc_status);

	must(!rawpmc_attach(pmc, getpid(), 0) && !rawpmc_start(pmc));
	must(rawpmc_mark("on a CPU that is not counted") == -ENOBUFS);
	must(!rawpmc_reader_get_status(reader, status, sizeof(*status)));
	must(status->marks_uncounted == 1);
	must(!rawpmc_reader_get_thread_status(reader, 0, thread, sizeof(*thread)));
	must(thread->tid == (__u32)getpid());
}

static void use_ext_calls(void)
{
	struct rawpmc_pmu_info_ext *info = at_page_end(struct rawpmc_pmu_info_ext);
	struct rawpmc_config *config = make_ext_request();
	struct rawpmc_reader *reader;
	struct rawpmc *pmc;

	must(!rawpmc_open(&pmc) && !rawpmc_get_pmu_ext(pmc, 2, info, sizeof(*info)));
	must(info->base.general);
	set_grown_members(pmc, config);
	must(!rawpmc_configure(pmc, config) && !rawpmc_reader_open(&reader, 2));
	check_description(reader);
	check_losses(pmc, reader);
}

int main(int argc, char **argv)
{
	cpu_set_t first;

	must(argc == 2);
	module_is_grown = !strcmp(argv[1], "grown");
	CPU_ZERO(&first);
	CPU_SET(0, &first);
	must(!sched_setaffinity(0, sizeof(first), &first));

	use_base_calls();
	use_ext_calls();
	return 0;
}
