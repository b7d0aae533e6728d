// SPDX-License-Identifier: GPL-2.0
/* One test for each refusal of the device. Each spoils one thing in a valid request. */
#include <poll.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "harness.h"
#include "support/support.h"

#define PAGE 4096
#define STACK_FLAGS (RAWPMC_CONFIG_IP | RAWPMC_CONFIG_STACK)

MACHINE_FIXTURE(abi, false);

static int open_device(void)
{
	int fd = open(RAWPMC_DEVICE, O_RDWR);

	must(fd >= 0);
	return fd;
}

/* The errno, or 0. */
static int call(int fd, unsigned long command, const void *arg)
{
	return ioctl(fd, command, arg) < 0 ? errno : 0;
}

static int control_descriptor(uint32_t flags, uint64_t interval_ns)
{
	struct request request;
	int fd = open_device();

	request_init(&request, ALL_INSTRUCTIONS, interval_ns);
	request.config.params.flags = flags;
	must(!call(fd, RAWPMC_IOC_CONFIGURE, &request.config));
	return fd;
}

static int reader_descriptor(size_t *map_size)
{
	struct rawpmc_join join = { .size = sizeof(join), .cpu = counted_cpu() };
	int fd = open_device();

	must(!call(fd, RAWPMC_IOC_JOIN, &join));
	if (map_size)
		*map_size = join.map_size;
	return fd;
}

/* The same descriptor then takes the valid request, so the refusal changed nothing. */
#define CONFIG_REJECTS(name, error, ...)                                     \
	TEST_F(abi, config_rejects_##name)                                   \
	{                                                                    \
		struct request r;                                            \
		struct rawpmc_params *params = &r.config.params;             \
		struct rawpmc_event *event = r.events;                       \
		int fd = open_device();                                      \
		request_init(&r, USER_INSTRUCTIONS, 0);                      \
		(void)params, (void)event, __VA_ARGS__;                      \
		EXPECT_EQ(error, call(fd, RAWPMC_IOC_CONFIGURE, &r.config)); \
		request_init(&r, USER_INSTRUCTIONS, 0);                      \
		EXPECT_EQ(0, call(fd, RAWPMC_IOC_CONFIGURE, &r.config));     \
	}

/* clang-format off */
CONFIG_REJECTS(short_size, EINVAL, r.config.size = RAWPMC_CONFIG_SIZE_V1 - 4)
CONFIG_REJECTS(huge_size, E2BIG, r.config.size = PAGE + 1)
CONFIG_REJECTS(unknown_tail, E2BIG, r.config.size += sizeof(r.cpu))
CONFIG_REJECTS(reserved_word, EINVAL, r.config.reserved = 1)
CONFIG_REJECTS(reserved_param, EINVAL, params->reserved[8] = 1)
CONFIG_REJECTS(short_cpu_stride, EINVAL, r.config.cpu_size = sizeof(r.cpu) - 8)
CONFIG_REJECTS(short_event_stride, EINVAL, r.config.event_size = sizeof(*event) - 8)
CONFIG_REJECTS(odd_stride, EINVAL, r.config.event_size = sizeof(*event) + 4)
CONFIG_REJECTS(huge_stride, EINVAL, r.config.event_size = PAGE + 8)
CONFIG_REJECTS(unknown_cpu_tail, E2BIG, r.config.cpu_size = sizeof(r.cpu) + sizeof(*event), event->symbol[0] = 'x')
CONFIG_REJECTS(data_without_precise, EINVAL, params->flags = RAWPMC_CONFIG_IP | RAWPMC_CONFIG_DATA)
CONFIG_REJECTS(precise_without_period, EINVAL, params->flags = RAWPMC_CONFIG_IP | RAWPMC_CONFIG_PERIOD | RAWPMC_CONFIG_PRECISE)
CONFIG_REJECTS(unknown_event_tail, E2BIG, r.config.event_size = 2 * sizeof(*event),
	       event[1].symbol[0] = 'x')
CONFIG_REJECTS(freeze_without_self, EINVAL, params->flags = RAWPMC_CONFIG_FREEZE,
	       request_trigger(&r, USER_INSTRUCTIONS, RAWPMC_MAX_PERIOD))
CONFIG_REJECTS(freeze_without_period, EINVAL, params->flags = FREEZE_FLAGS)
CONFIG_REJECTS(unknown_flag, EINVAL, params->flags = 1U << 31)
CONFIG_REJECTS(task_without_track, EINVAL, params->flags = RAWPMC_CONFIG_TASK)
CONFIG_REJECTS(regions_without_track, EINVAL, params->flags = RAWPMC_CONFIG_REGIONS)
CONFIG_REJECTS(kernel_ip_without_ip, EINVAL, params->flags = RAWPMC_CONFIG_KERNEL_IP)
CONFIG_REJECTS(shared_without_task, EINVAL, params->flags = SHARED_FLAGS & ~RAWPMC_CONFIG_TASK)
CONFIG_REJECTS(self_without_shared, EINVAL, params->flags = SELF_FLAGS & ~RAWPMC_CONFIG_SHARED)
CONFIG_REJECTS(self_with_sites, EINVAL, params->flags = SELF_FLAGS | RAWPMC_CONFIG_IP)
CONFIG_REJECTS(self_with_threshold, EINVAL, params->flags = SELF_FLAGS | RAWPMC_CONFIG_STOP_ABOVE)
CONFIG_REJECTS(self_with_duration, EINVAL, params->flags = SELF_FLAGS, params->duration_ns = MS)
CONFIG_REJECTS(self_with_sets, EINVAL, params->flags = SELF_FLAGS, params->nr_sets = 2,
	       params->slice_ns = MS)
CONFIG_REJECTS(periods_without_ip, EINVAL, params->flags = RAWPMC_CONFIG_PERIOD)
CONFIG_REJECTS(mappings_without_ip, EINVAL, params->flags = RAWPMC_CONFIG_MAPPINGS)
CONFIG_REJECTS(stack_without_ip, EINVAL, params->flags = RAWPMC_CONFIG_STACK,
	       params->stack_depth = 8)
CONFIG_REJECTS(stack_without_depth, EINVAL, params->flags = STACK_FLAGS)
CONFIG_REJECTS(depth_without_stack, EINVAL, params->stack_depth = 8)
CONFIG_REJECTS(deep_stack, EINVAL, params->flags = STACK_FLAGS,
	       params->stack_depth = RAWPMC_MAX_STACK_DEPTH + 1)
CONFIG_REJECTS(odd_stack_size, EINVAL, params->flags = STACK_FLAGS, params->stack_depth = 8,
	       params->stack_size = 100)
CONFIG_REJECTS(stack_beyond_a_record, EINVAL, params->flags = STACK_FLAGS, params->stack_depth = 8,
	       params->stack_size = RAWPMC_MAX_RECORD_SIZE)
CONFIG_REJECTS(threshold_without_flag, EINVAL, params->stop_above = 1)
CONFIG_REJECTS(absent_stop_event, EINVAL, params->flags = RAWPMC_CONFIG_STOP_ABOVE,
	       params->stop_event = 1)
CONFIG_REJECTS(no_cpus, EINVAL, r.config.nr_cpus = 0)
CONFIG_REJECTS(too_many_cpus, EINVAL, r.config.nr_cpus = 1 << 20, r.config.cpus = 8)
CONFIG_REJECTS(unmapped_cpus, EFAULT, r.config.cpus = 8)
CONFIG_REJECTS(absent_cpu, ENXIO, r.cpu.cpu = 1 << 20)
CONFIG_REJECTS(reserved_cpu_byte, EINVAL, r.cpu.reserved[10] = 1)
CONFIG_REJECTS(no_events, EINVAL, params->nr_events = 0)
CONFIG_REJECTS(unmapped_events, EFAULT, r.cpu.events = 8)
CONFIG_REJECTS(no_sets, EINVAL, params->nr_sets = 0)
CONFIG_REJECTS(too_many_sets, EINVAL, params->nr_sets = RAWPMC_MAX_SETS + 1,
	       params->slice_ns = MS)
CONFIG_REJECTS(sets_without_slices, EINVAL, params->nr_sets = 2)
CONFIG_REJECTS(slices_without_sets, EINVAL, params->slice_ns = MS)
CONFIG_REJECTS(short_slice, EINVAL, params->nr_sets = 2,
	       params->slice_ns = RAWPMC_MIN_SLICE_NS - 1)
CONFIG_REJECTS(short_interval, EINVAL, params->interval_ns = RAWPMC_MIN_INTERVAL_NS - 1)
CONFIG_REJECTS(long_interval, EINVAL, params->interval_ns = RAWPMC_MAX_TIME_NS + 1)
CONFIG_REJECTS(long_duration, EINVAL, params->duration_ns = RAWPMC_MAX_TIME_NS + 1)
CONFIG_REJECTS(odd_ring, EINVAL, params->nr_slots = 1000)
CONFIG_REJECTS(tiny_ring, EINVAL, params->nr_slots = RAWPMC_MIN_SLOTS / 2)
CONFIG_REJECTS(huge_ring, EINVAL, params->nr_slots = 2 * rawpmc_max_slots(params))
CONFIG_REJECTS(short_period, EINVAL, request_trigger(&r, USER_INSTRUCTIONS, RAWPMC_MIN_PERIOD - 1))
CONFIG_REJECTS(long_period, EINVAL, request_trigger(&r, USER_INSTRUCTIONS, RAWPMC_MAX_PERIOD + 1))
CONFIG_REJECTS(period_with_interval, EINVAL, request_trigger(&r, USER_INSTRUCTIONS, 1000),
	       params->interval_ns = MS)
CONFIG_REJECTS(trigger_without_period, EINVAL, request_trigger(&r, USER_INSTRUCTIONS, 0))
CONFIG_REJECTS(trigger_in_no_ring, EINVAL, request_trigger(&r, 0xc0, 1000))
CONFIG_REJECTS(trigger_on_used_counter, EINVAL, request_trigger(&r, USER_INSTRUCTIONS, 1000),
	       event->counter = 1)
CONFIG_REJECTS(unknown_kind, EINVAL, event->kind = 0xff)
CONFIG_REJECTS(unknown_event_flag, EINVAL, event->flags = 0x80)
CONFIG_REJECTS(machine_wide_counter, EINVAL, event->flags = RAWPMC_EVENT_MACHINE)
CONFIG_REJECTS(excluded_counter, EINVAL, event->flags = RAWPMC_EVENT_EXCLUDED)
CONFIG_REJECTS(excluded_energy, EINVAL,
	       request_add(&r, RAWPMC_EVENT_ENERGY_PKG, 0, 0)->flags = RAWPMC_EVENT_EXCLUDED)
CONFIG_REJECTS(reserved_event_word, EINVAL, event->reserved[2] = 1)
CONFIG_REJECTS(event_in_no_set, EINVAL, event->sets = 0)
CONFIG_REJECTS(event_in_absent_set, EINVAL, event->sets = 2)
CONFIG_REJECTS(endless_name, EINVAL, memset(event->name, 'x', sizeof(event->name)))
CONFIG_REJECTS(symbol_on_counter, EINVAL, event->symbol[0] = 'x')
CONFIG_REJECTS(select_in_no_ring, EINVAL, event->select = 0xc0)
CONFIG_REJECTS(pin_control, EINVAL, event->select |= 1 << 19)
CONFIG_REJECTS(interrupt_bit, EINVAL, event->select |= 1 << 20)
CONFIG_REJECTS(enable_bit, EINVAL, event->select |= 1 << 22)
CONFIG_REJECTS(undocumented_bit, EINVAL, event->select |= 1ULL << 63)
CONFIG_REJECTS(absent_counter, EINVAL, event->counter = 31)
CONFIG_REJECTS(absent_fixed_counter, EINVAL, event->kind = RAWPMC_EVENT_FIXED, event->counter = 200)
CONFIG_REJECTS(shared_counter, EINVAL, request_add(&r, RAWPMC_EVENT_GENERAL, 0, USER_INSTRUCTIONS))
CONFIG_REJECTS(unknown_extra, EINVAL, event->extra = 200)
CONFIG_REJECTS(value_without_extra, EINVAL, event->extra_value = 1)
CONFIG_REJECTS(select_on_software, EINVAL, event->kind = RAWPMC_EVENT_TIME)
CONFIG_REJECTS(faults_in_no_ring, EINVAL, request_add(&r, RAWPMC_EVENT_PAGE_FAULTS, 0, 0))
CONFIG_REJECTS(kfunc_without_symbol, EINVAL, request_add(&r, RAWPMC_EVENT_KFUNC, 0, 0))
CONFIG_REJECTS(unknown_kfunc, ENOENT, request_add(&r, RAWPMC_EVENT_KFUNC, 0, 0)->symbol[0] = '?')
/* clang-format on */

TEST_F(abi, config_rejects_one_event_more_than_the_limit)
{
	static struct rawpmc_event events[RAWPMC_MAX_EVENTS + 1];
	struct request request;

	for (size_t i = 0; i < ARRAY_SIZE(events); i++)
		events[i] = (struct rawpmc_event){ .kind = RAWPMC_EVENT_TIME, .sets = 1 };
	request_init(&request, USER_INSTRUCTIONS, 0);
	request.cpu.events = (uintptr_t)events;
	request.config.params.nr_events = RAWPMC_MAX_EVENTS + 1;
	EXPECT_EQ(-EINVAL, request_try(&request));
	request.config.params.nr_events = RAWPMC_MAX_EVENTS;
	EXPECT_EQ(0, request_try(&request));
}

TEST_F(abi, config_takes_a_pair_only_on_an_even_counter_of_a_cpu_that_has_pairs)
{
	bool has_pairs = pmu_of(counted_cpu()).features & RAWPMC_PMU_PAIRS;
	struct request request;

	request_init(&request, USER_INSTRUCTIONS, 0);
	request.events[0].flags = RAWPMC_EVENT_PAIR;
	request.events[0].counter = 1;
	EXPECT_EQ(-EINVAL, request_try(&request));
	request.events[0].counter = 0;
	EXPECT_EQ(has_pairs ? 0 : -EINVAL, request_try(&request));
}

TEST_F(abi, config_rejects_a_cpu_named_twice)
{
	struct rawpmc_cpu_config cpus[2];
	struct request request;

	request_init(&request, USER_INSTRUCTIONS, 0);
	cpus[0] = request.cpu;
	cpus[1] = request.cpu;
	request.config.cpus = (uintptr_t)cpus;
	request.config.nr_cpus = 2;
	EXPECT_EQ(-EINVAL, request_try(&request));
	cpus[1].cpu = 0;
	EXPECT_EQ(0, request_try(&request));
}

TEST_F(abi, a_larger_structure_with_a_zero_tail_is_taken)
{
	struct {
		struct rawpmc_pmu_info info;
		char tail[64];
	} larger = { .info.size = sizeof(larger) };

	EXPECT_EQ(0, call(open_device(), RAWPMC_IOC_PMU_INFO, &larger));
	EXPECT_EQ(sizeof(larger), larger.info.size);
	EXPECT_NE(0, larger.info.general);
}

TEST_F(abi, a_first_size_structure_gets_no_byte_more)
{
	struct request request;
	struct rawpmc_status status;
	const unsigned char *bytes = (const void *)&status;

	request_init(&request, USER_INSTRUCTIONS, 0);
	request.config.size = 0;
	request.config.cpu_size = 1;
	ASSERT_EQ(0, rawpmc_open(&request.pmc));
	/* The brackets call the functions that older programs are linked to. */
	ASSERT_EQ(0, (rawpmc_configure)(request.pmc, &request.config));
	EXPECT_EQ(RAWPMC_CONFIG_SIZE_V1, request.config.size);
	EXPECT_EQ(1, request.config.cpu_size);

	memset(&status, 0xaa, sizeof(status));
	ASSERT_EQ(0, (rawpmc_get_status)(request.pmc, &status));
	EXPECT_EQ(0, status.marks_dropped);
	for (size_t at = RAWPMC_STATUS_SIZE_V1; at < sizeof(status); at++)
		EXPECT_EQ(0xaa, bytes[at]);
	EXPECT_EQ(-EINVAL, rawpmc_get_status_sized(request.pmc, &status, 8));
}

TEST_F(abi, a_ring_describes_its_request_without_the_addresses)
{
	struct {
		struct rawpmc_event base;
		char more[40];
	} events[2] = {};
	struct rawpmc_pmu_info_ext pmu;
	struct rawpmc_cpu_config_ext cpu;
	struct rawpmc_event_ext event;
	struct rawpmc_config config;
	struct request request;

	request_init(&request, USER_INSTRUCTIONS, 0);
	request_trigger(&request, USER_INSTRUCTIONS, 12345);
	events[0].base = request.events[0];
	events[1].base = *request_add(&request, RAWPMC_EVENT_TIME, 0, 0);
	strcpy(events[1].base.name, "second");
	request.cpu.events = (uintptr_t)events;
	request.config.event_size = sizeof(*events);
	request_prepare(&request);

	ASSERT_EQ(0, rawpmc_reader_get_config(request.reader, &config, sizeof(config)));
	EXPECT_EQ(12345, config.params.period);
	ASSERT_EQ(0, rawpmc_reader_get_cpu(request.reader, &cpu, sizeof(cpu)));
	EXPECT_EQ(1, cpu.base.trigger_counter);
	EXPECT_EQ(0, config.cpus | cpu.base.events);
	ASSERT_EQ(0, rawpmc_reader_get_pmu(request.reader, &pmu, sizeof(pmu)));
	EXPECT_EQ(pmu_of(counted_cpu()).select_mask, pmu.base.select_mask);
	ASSERT_EQ(0, rawpmc_reader_get_event(request.reader, 1, &event, sizeof(event)));
	EXPECT_STREQ("second", event.base.name);
	EXPECT_STREQ("second", rawpmc_reader_events(request.reader)[1].name);
	EXPECT_EQ(-ENOENT, rawpmc_reader_get_event(request.reader, 2, &event, sizeof(event)));
	EXPECT_EQ(rawpmc_slot_size(&config), rawpmc_reader_header(request.reader)->slot_size);
}

TEST_F(abi, only_a_reader_gets_the_readers_status)
{
	struct rawpmc_thread_status thread = { .size = sizeof(thread) };
	struct rawpmc_status status = { .size = sizeof(status) };
	int control = control_descriptor(0, 0), reader = reader_descriptor(NULL);

	EXPECT_EQ(EBADFD, call(control, RAWPMC_IOC_READER_STATUS, &status));
	EXPECT_EQ(EBADFD, call(open_device(), RAWPMC_IOC_THREAD_STATUS, &thread));
	EXPECT_EQ(0, call(reader, RAWPMC_IOC_READER_STATUS, &status));
	EXPECT_EQ(ENOENT, call(reader, RAWPMC_IOC_THREAD_STATUS, &thread));
	thread.index = RAWPMC_MAX_THREAD_STATUS;
	EXPECT_EQ(ENOENT, call(reader, RAWPMC_IOC_THREAD_STATUS, &thread));
	thread.reserved = 1;
	EXPECT_EQ(EINVAL, call(reader, RAWPMC_IOC_THREAD_STATUS, &thread));
}

TEST_F(abi, info_rejects_an_absent_cpu_a_reserved_word_and_a_bad_address)
{
	struct rawpmc_pmu_info info = { .size = sizeof(info), .cpu = ~0U };

	EXPECT_EQ(ENXIO, call(open_device(), RAWPMC_IOC_PMU_INFO, &info));
	EXPECT_EQ(RAWPMC_REFUSED_CPU_ABSENT, info.refusal);
	info = (struct rawpmc_pmu_info){ .size = sizeof(info), .reserved = 1 };
	EXPECT_EQ(EINVAL, call(open_device(), RAWPMC_IOC_PMU_INFO, &info));
	EXPECT_EQ(EFAULT, call(open_device(), RAWPMC_IOC_PMU_INFO, NULL));
}

TEST_F(abi, unknown_commands_are_not_for_this_device)
{
	EXPECT_EQ(ENOTTY, call(open_device(), _IO(RAWPMC_IOC_TYPE, 0xff), NULL));
	EXPECT_EQ(ENOTTY, call(open_device(), RAWPMC_IOC_MARK, "name"));
	EXPECT_EQ(ENOTTY, call(open(RAWPMC_MARK_DEVICE, O_RDONLY), RAWPMC_IOC_START, NULL));
}

TEST_F(abi, a_descriptor_keeps_to_its_role)
{
	static const unsigned long control_only[] = { RAWPMC_IOC_ATTACH, RAWPMC_IOC_START,
						      RAWPMC_IOC_STOP, RAWPMC_IOC_STATUS };
	static const unsigned long roles[] = { RAWPMC_IOC_CONFIGURE, RAWPMC_IOC_JOIN,
					       RAWPMC_IOC_HOLD_IDLE };
	int control = control_descriptor(0, 0), reader = reader_descriptor(NULL);
	uint32_t head;

	for (size_t i = 0; i < ARRAY_SIZE(control_only); i++) {
		EXPECT_EQ(EBADFD, call(reader, control_only[i], NULL));
		EXPECT_EQ(EBADFD, call(open_device(), control_only[i], NULL));
	}
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		EXPECT_EQ(EBADFD, call(reader, roles[i], NULL));
		EXPECT_EQ(EBADFD, call(control, roles[i], NULL));
	}
	EXPECT_EQ(EBADFD, call(control, RAWPMC_IOC_MARK_ALL, "name"));
	EXPECT_EQ(-1, read(control, &head, sizeof(head)));
	EXPECT_EQ(EBADFD, errno);
	EXPECT_EQ(MAP_FAILED, mmap(NULL, PAGE, PROT_READ, MAP_SHARED, control, 0));
	EXPECT_EQ(EBADFD, errno);
}

TEST_F(abi, start_and_stop_keep_their_order)
{
	int control = control_descriptor(0, 0);

	EXPECT_EQ(EINVAL, call(control, RAWPMC_IOC_START, &control));
	EXPECT_EQ(0, call(control, RAWPMC_IOC_START, NULL));
	EXPECT_EQ(EBADFD, call(control, RAWPMC_IOC_START, NULL));
	EXPECT_EQ(EINVAL, call(control, RAWPMC_IOC_STOP, &control));
	EXPECT_EQ(0, call(control, RAWPMC_IOC_STOP, NULL));
	EXPECT_EQ(0, call(control, RAWPMC_IOC_STOP, NULL));
	EXPECT_EQ(EBADFD, call(control, RAWPMC_IOC_START, NULL));
}

TEST_F(abi, attach_rejects_an_untracked_measurement_a_flag_and_a_missing_process)
{
	struct rawpmc_target target = { .size = sizeof(target), .pid = getpid() };
	int control = control_descriptor(0, 0);

	EXPECT_EQ(EBADFD, call(control, RAWPMC_IOC_ATTACH, &target));
	close(control);
	control = control_descriptor(RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_ANY_TASK, 0);
	target.flags = 2;
	EXPECT_EQ(EINVAL, call(control, RAWPMC_IOC_ATTACH, &target));
	target = (struct rawpmc_target){ .size = sizeof(target), .pid = -1 };
	EXPECT_EQ(ESRCH, call(control, RAWPMC_IOC_ATTACH, &target));
}

TEST_F(abi, only_a_started_self_measurement_has_a_page_to_update)
{
	struct rawpmc_target target = { .size = sizeof(target), .pid = getpid() };
	int other = control_descriptor(SHARED_FLAGS, 0), fd = control_descriptor(SELF_FLAGS, 0);
	const struct rawpmc_self_page *page = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0);

	ASSERT_NE(MAP_FAILED, page);
	EXPECT_EQ(MAP_FAILED, mmap(NULL, PAGE, PROT_READ, MAP_SHARED, other, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, 2 * PAGE, PROT_READ, MAP_SHARED, fd, 0));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0));
	EXPECT_EQ(-1, mprotect((void *)page, PAGE, PROT_READ | PROT_WRITE));
	EXPECT_EQ(EBADFD, call(fd, RAWPMC_IOC_ATTACH, &target));
	EXPECT_EQ(EBADFD, call(other, RAWPMC_IOC_UPDATE_SELF, NULL));
	EXPECT_EQ(EBADFD, call(fd, RAWPMC_IOC_UPDATE_SELF, NULL));

	move_to(counted_cpu());
	ASSERT_EQ(0, call(fd, RAWPMC_IOC_START, NULL));
	EXPECT_EQ(EINVAL, call(fd, RAWPMC_IOC_UPDATE_SELF, &target));
	spin(1000);
	EXPECT_EQ(0, call(fd, RAWPMC_IOC_UPDATE_SELF, NULL));
	EXPECT_GT(page->events[0].total, 2000);
	/* It has only one of the CPUs. */
	EXPECT_EQ(0, page->has_rdpmc);
	ASSERT_EQ(0, call(fd, RAWPMC_IOC_STOP, NULL));
	EXPECT_EQ(EBADFD, call(fd, RAWPMC_IOC_UPDATE_SELF, NULL));
	EXPECT_TRUE(page->state & RAWPMC_SELF_STALE);
}

TEST_F(abi, next_mapping_needs_a_log_an_entry_and_room_for_the_name)
{
	struct rawpmc_mapping mapping = { .size = sizeof(mapping), .name = 8 };
	struct rawpmc_target target = { .size = sizeof(target), .pid = getpid() };
	int plain = control_descriptor(SHARED_FLAGS, 0);
	int fd = control_descriptor(SHARED_FLAGS | RAWPMC_CONFIG_ANY_TASK | RAWPMC_CONFIG_IP |
					    RAWPMC_CONFIG_MAPPINGS,
				    0);

	EXPECT_EQ(EBADFD, call(plain, RAWPMC_IOC_NEXT_MAPPING, &mapping));
	EXPECT_EQ(EAGAIN, call(fd, RAWPMC_IOC_NEXT_MAPPING, &mapping));
	ASSERT_EQ(0, call(fd, RAWPMC_IOC_ATTACH, &target));
	ASSERT_NE(MAP_FAILED, mmap(NULL, PAGE, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
	mapping.size = RAWPMC_MAPPING_SIZE_V1 - 4;
	EXPECT_EQ(EINVAL, call(fd, RAWPMC_IOC_NEXT_MAPPING, &mapping));
	mapping.size = sizeof(mapping);
	EXPECT_EQ(EFAULT, call(fd, RAWPMC_IOC_NEXT_MAPPING, &mapping));
}

TEST_F(abi, a_mapped_file_wakes_the_reader_and_has_its_size_and_time)
{
	struct rawpmc_target target = { .size = sizeof(target), .pid = getpid() };
	int fd = control_descriptor(SHARED_FLAGS | RAWPMC_CONFIG_ANY_TASK | RAWPMC_CONFIG_IP |
					    RAWPMC_CONFIG_MAPPINGS,
				    0);
	char name[RAWPMC_PATH_SIZE];
	struct rawpmc_mapping mapping = { .size = sizeof(mapping), .name = (uintptr_t)name };
	struct pollfd wake = { fd, POLLIN };
	int program = open("/proc/self/exe", O_RDONLY);
	struct stat file;

	ASSERT_EQ(0, fstat(program, &file));
	ASSERT_EQ(0, call(fd, RAWPMC_IOC_ATTACH, &target));
	EXPECT_EQ(0, poll(&wake, 1, 0));
	ASSERT_NE(MAP_FAILED, mmap(NULL, PAGE, PROT_EXEC, MAP_PRIVATE, program, 0));
	EXPECT_EQ(1, poll(&wake, 1, 0));
	EXPECT_EQ(POLLIN, wake.revents);
	ASSERT_EQ(0, call(fd, RAWPMC_IOC_NEXT_MAPPING, &mapping));
	EXPECT_EQ(file.st_size, mapping.file_size);
	EXPECT_EQ(file.st_mtim.tv_sec * 1000000000ULL + file.st_mtim.tv_nsec, mapping.modified_ns);
	EXPECT_EQ(0, poll(&wake, 1, 0));
}

TEST_F(abi, join_has_to_choose_among_measurements_that_share_the_cpu)
{
	struct rawpmc_join join = { .size = sizeof(join), .cpu = counted_cpu() };
	struct request request;

	control_descriptor(SHARED_FLAGS, 0);
	request_init(&request, USER_INSTRUCTIONS, 0);
	request.config.params.flags = SHARED_FLAGS;
	ASSERT_EQ(0, request_try(&request));
	EXPECT_EQ(ENOTUNIQ, call(open_device(), RAWPMC_IOC_JOIN, &join));
	join.id = request.config.id + 1;
	EXPECT_EQ(ENOENT, call(open_device(), RAWPMC_IOC_JOIN, &join));
	join.id = request.config.id;
	EXPECT_EQ(0, call(open_device(), RAWPMC_IOC_JOIN, &join));
	join.reserved = 1;
	EXPECT_EQ(EINVAL, call(open_device(), RAWPMC_IOC_JOIN, &join));
}

TEST_F(abi, join_rejects_a_cpu_that_nobody_measures)
{
	struct rawpmc_join join = { .size = sizeof(join) };

	EXPECT_EQ(ENOENT, call(open_device(), RAWPMC_IOC_JOIN, &join));
	join.cpu = ~0U;
	EXPECT_EQ(ENOENT, call(open_device(), RAWPMC_IOC_JOIN, &join));
}

TEST_F(abi, hold_idle_without_blocking_fails_while_counters_are_held)
{
	int control = control_descriptor(0, 0);
	int holder = open(RAWPMC_DEVICE, O_RDONLY | O_NONBLOCK);

	EXPECT_EQ(EAGAIN, call(holder, RAWPMC_IOC_HOLD_IDLE, NULL));
	close(control);
	EXPECT_EQ(0, call(holder, RAWPMC_IOC_HOLD_IDLE, NULL));
	close(holder);
}

TEST_F(abi, hold_idle_waits_for_the_counters_and_makes_a_measurement_wait)
{
	struct job first = job_start("exec rawpmc -c $CPU -e instructions -d 200ms"), second;
	struct rawpmc_join join = { .size = sizeof(join), .cpu = counted_cpu() };
	int holder = open(RAWPMC_DEVICE, O_RDONLY | O_CLOEXEC);
	struct rawpmc_reader *reader;

	wait_measured(counted_cpu());
	ASSERT_EQ(0, rawpmc_reader_open(&reader, counted_cpu()));
	ASSERT_EQ(0, call(holder, RAWPMC_IOC_HOLD_IDLE, NULL));
	EXPECT_EQ(1, rawpmc_reader_header(reader)->complete);

	second = job_start("exec rawpmc -c $CPU -e instructions -d 1ms");
	usleep(500000);
	EXPECT_EQ(0, waitpid(second.pid, NULL, WNOHANG));
	EXPECT_EQ(ENOENT, call(open_device(), RAWPMC_IOC_JOIN, &join));
	close(holder);
	EXPECT_EQ(0, job_finish(second).status);
	job_finish(first);
}

TEST_F(abi, marks_reject_strangers_and_bad_names)
{
	int fd = open(RAWPMC_MARK_DEVICE, O_RDONLY);
	char name[RAWPMC_LONG_NAME_SIZE + 1] = "";

	control_descriptor(RAWPMC_CONFIG_TRACK, 0);
	EXPECT_EQ(ENOENT, call(fd, RAWPMC_IOC_MARK, "name"));
	EXPECT_EQ(ENOENT, call(fd, RAWPMC_IOC_MARK_ALL, "name"));
	EXPECT_EQ(EFAULT, call(fd, RAWPMC_IOC_REGION_BEGIN, NULL));
	memset(name, 'x', RAWPMC_LONG_NAME_SIZE);
	EXPECT_EQ(ENAMETOOLONG, call(reader_descriptor(NULL), RAWPMC_IOC_MARK_ALL, name));
}

TEST_F(abi, a_table_of_regions_is_refused_out_of_turn)
{
	struct rawpmc_regions_info info = { .size = sizeof(info) };
	struct rawpmc_region region = { .name = "name" };
	uint64_t frame[RAWPMC_FRAME_SIZE(1) / sizeof(uint64_t)] = { (uintptr_t)&region };
	int fd = open(RAWPMC_MARK_FILE, O_RDWR);
	struct request request;

	move_to(counted_cpu());
	EXPECT_EQ(ENOENT, call(fd, RAWPMC_IOC_OPEN_REGIONS, &info));
	for (int allowed = 0; allowed < 2; allowed++) {
		request_init(&request, USER_INSTRUCTIONS, 0);
		request.config.params.flags =
			RAWPMC_CONFIG_TRACK | (allowed ? RAWPMC_CONFIG_REGIONS : 0);
		request_start(&request);
		ASSERT_EQ(0, rawpmc_attach(request.pmc, getpid(), 0));
		EXPECT_EQ(ESTALE, call(fd, RAWPMC_IOC_READ_BEFORE, frame));
		EXPECT_EQ(allowed ? 0 : EOPNOTSUPP, call(fd, RAWPMC_IOC_OPEN_REGIONS, &info));
		if (!allowed)
			request_close(&request);
	}
	EXPECT_EQ(EEXIST, call(fd, RAWPMC_IOC_OPEN_REGIONS, &info));
	EXPECT_EQ(EINVAL, call(fd, RAWPMC_IOC_CALL_END, frame));
	EXPECT_EQ(EFAULT, call(fd, RAWPMC_IOC_READ_AFTER, NULL));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, info.map_size + PAGE, PROT_READ | PROT_WRITE, MAP_SHARED,
				   fd, RAWPMC_REGIONS_OFFSET));
	EXPECT_EQ(1, ioctl(fd, RAWPMC_IOC_CALL_BEGIN, frame));
	EXPECT_EQ(0, call(fd, RAWPMC_IOC_CALL_END, frame));
	request_close(&request);
	EXPECT_EQ(ESTALE, call(fd, RAWPMC_IOC_CALL_BEGIN, frame));
}

TEST_F(abi, a_readers_marks_are_cut_to_the_rate)
{
	struct rawpmc_status status = { .size = sizeof(status) };
	int reader, tries, err = 0;

	ASSERT_EQ(0, call(control_descriptor(0, 0), RAWPMC_IOC_START, NULL));
	reader = reader_descriptor(NULL);
	for (tries = 0; tries < 1000 && !err; tries++)
		err = call(reader, RAWPMC_IOC_MARK_ALL, "name");
	EXPECT_EQ(ENOBUFS, err);
	/* Each counts as 100 marks. */
	EXPECT_GT(tries, RAWPMC_MARK_BURST / 100);
	ASSERT_EQ(0, call(reader, RAWPMC_IOC_READER_STATUS, &status));
	EXPECT_EQ(1, status.marks_too_fast);
}

static void expect_read_only(struct __test_metadata *_metadata, int fd, size_t size, off_t offset)
{
	int memory = open("/proc/self/mem", O_RDWR);

	for (int sharing = MAP_SHARED; sharing <= MAP_PRIVATE; sharing++) {
		char *map = mmap(NULL, size, PROT_READ, sharing, fd, offset);

		ASSERT_NE(MAP_FAILED, map);
		EXPECT_EQ(MAP_FAILED,
			  mmap(NULL, size, PROT_READ | PROT_WRITE, sharing, fd, offset));
		EXPECT_EQ(-1, mprotect(map, size, PROT_READ | PROT_WRITE));
		EXPECT_EQ(-1, pwrite(memory, "x", 1, (uintptr_t)map));
	}
	EXPECT_EQ(MAP_FAILED, mmap(NULL, size + PAGE, PROT_READ, MAP_SHARED, fd, offset));
	EXPECT_EQ(MAP_FAILED, mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, offset + PAGE));
}

TEST_F(abi, no_mapping_can_be_made_writable)
{
	size_t size;
	int reader;

	control_descriptor(0, 0);
	reader = reader_descriptor(&size);
	expect_read_only(_metadata, reader, size, 0);
	expect_read_only(_metadata, open(RAWPMC_MARK_DEVICE, O_RDWR), PAGE, 0);
	expect_read_only(_metadata, open(RAWPMC_MARK_DEVICE, O_RDWR), PAGE,
			 RAWPMC_MARK_CLOSE_OFFSET);
}

TEST_F(abi, a_new_ring_holds_nothing_of_an_old_one_or_of_the_kernel)
{
	for (int round = 0; round < 3; round++) {
		int control = control_descriptor(0, 10 * US);
		size_t size;
		int reader = reader_descriptor(&size);
		const struct rawpmc_ring_header *ring =
			mmap(NULL, size, PROT_READ, MAP_SHARED, reader, 0);

		for (size_t at = ring->slots_offset; at < size; at++)
			ASSERT_EQ(0, ((const char *)ring)[at]);
		ASSERT_EQ(0, call(control, RAWPMC_IOC_START, NULL));
		usleep(12000);
		close(control);
		EXPECT_EQ(0, ring->reserved[0] | ring->pmu.reserved);
		for (size_t n = 0; n < ring->params.nr_slots; n++) {
			const char *slot =
				(const char *)ring + ring->slots_offset + n * ring->slot_size;

			for (size_t at = rawpmc_record_size((const void *)slot);
			     at < ring->slot_size; at++)
				ASSERT_EQ(0, slot[at]);
		}
		munmap((void *)ring, size);
		close(reader);
	}
}

TEST_F(abi, a_marks_name_carries_nothing_from_behind_it)
{
	static const char name[] = "ab\0secret and more secret";
	const struct rawpmc_record *record;
	char wanted[RAWPMC_MARK_NAME_SIZE] = "ab";
	struct request request;

	request_init(&request, USER_INSTRUCTIONS, 0);
	request_start(&request);
	ASSERT_EQ(0, rawpmc_reader_mark(request.reader, name));
	rawpmc_reader_seek_newest(request.reader);
	record = rawpmc_reader_next(request.reader);
	EXPECT_EQ(0, memcmp(wanted, rawpmc_record_mark(record, 1)->name, sizeof(wanted)));
}

TEST_F(abi, poll_tells_of_new_records_and_of_the_end)
{
	int control = control_descriptor(0, 200 * MS), epoll = epoll_create1(0);
	struct pollfd wait = { .fd = reader_descriptor(NULL), .events = POLLIN };
	struct epoll_event event = { .events = EPOLLIN };
	uint32_t head;

	EXPECT_EQ(0, poll(&wait, 1, 30));
	ASSERT_EQ(0, call(control, RAWPMC_IOC_START, NULL));
	EXPECT_EQ(1, poll(&wait, 1, 0));
	EXPECT_EQ(-1, read(wait.fd, &head, 1));
	ASSERT_EQ(sizeof(head), read(wait.fd, &head, sizeof(head)));
	EXPECT_EQ(1, head);
	EXPECT_EQ(0, poll(&wait, 1, 0));

	ASSERT_EQ(0, epoll_ctl(epoll, EPOLL_CTL_ADD, wait.fd, &event));
	EXPECT_EQ(1, epoll_wait(epoll, &event, 1, 2000));
	EXPECT_EQ(EPOLLIN, event.events);
	close(control);
	EXPECT_EQ(1, poll(&wait, 1, 0));
	EXPECT_EQ(POLLIN | POLLHUP, wait.revents);
}

TEST_F(abi, the_librarys_wait_ends_at_a_record_at_the_end_or_in_time)
{
	struct request request;
	uint64_t start;

	request_init(&request, USER_INSTRUCTIONS, 200 * MS);
	request.config.params.duration_ns = 300 * MS;
	request_prepare(&request);
	start = now_ns();
	EXPECT_EQ(0, rawpmc_reader_wait(request.reader, 30));
	EXPECT_GE(now_ns() - start, 30 * MS);

	/* A record that has not been taken ends every wait. */
	ASSERT_EQ(0, rawpmc_start(request.pmc));
	EXPECT_EQ(1, rawpmc_reader_wait(request.reader, 0));
	EXPECT_EQ(1, rawpmc_reader_wait(request.reader, 0));
	request_drain(&request);
	EXPECT_EQ(0, rawpmc_reader_wait(request.reader, 0));

	EXPECT_EQ(1, rawpmc_reader_wait(request.reader, -1));
	request_drain(&request);
	EXPECT_EQ(RAWPMC_RECORD_TICK, request.last.record.type);
	EXPECT_EQ(1, rawpmc_reader_wait(request.reader, -1));
	request_drain(&request);
	EXPECT_EQ(RAWPMC_RECORD_STOP, request.last.record.type);
	EXPECT_EQ(1, rawpmc_reader_wait(request.reader, -1));
	EXPECT_TRUE(rawpmc_reader_done(request.reader));
}

TEST_F(abi, preset_needs_a_started_freeze_a_valid_period_and_the_counted_cpu)
{
	int fd = control_descriptor(0, 0);
	struct request request;

	ASSERT_EQ(0, call(fd, RAWPMC_IOC_START, NULL));
	EXPECT_EQ(EBADFD, call(fd, RAWPMC_IOC_PRESET, (void *)1000));
	close(fd);
	fd = open_device();
	EXPECT_EQ(EBADFD, call(fd, RAWPMC_IOC_PRESET, (void *)1000));

	request_init(&request, USER_INSTRUCTIONS, 0);
	request_trigger(&request, USER_INSTRUCTIONS, RAWPMC_MAX_PERIOD);
	request.config.params.flags = FREEZE_FLAGS;
	if (call(fd, RAWPMC_IOC_CONFIGURE, &request.config)) {
		EXPECT_EQ(EOPNOTSUPP, errno);
		EXPECT_EQ(RAWPMC_REFUSED_NO_FREEZE, request.config.refusal);
		EXPECT_NE(RAWPMC_PMU_FREEZE, pmu_of(counted_cpu()).features &
						     (RAWPMC_PMU_FREEZE | RAWPMC_PMU_HYPERVISOR));
		return;
	}
	EXPECT_EQ(EBADFD, call(fd, RAWPMC_IOC_PRESET, (void *)1000));
	ASSERT_EQ(0, call(fd, RAWPMC_IOC_START, NULL));
	EXPECT_EQ(EAGAIN, call(fd, RAWPMC_IOC_PRESET, (void *)1000));
	move_to(counted_cpu());
	EXPECT_EQ(EINVAL, call(fd, RAWPMC_IOC_PRESET, (void *)(uintptr_t)(RAWPMC_MIN_PERIOD - 1)));
	EXPECT_EQ(EINVAL, call(fd, RAWPMC_IOC_PRESET, (void *)(uintptr_t)(RAWPMC_MAX_PERIOD + 1)));
	EXPECT_EQ(0, call(fd, RAWPMC_IOC_PRESET, (void *)1000));
	ASSERT_EQ(0, call(fd, RAWPMC_IOC_STOP, NULL));
	EXPECT_EQ(EBADFD, call(fd, RAWPMC_IOC_PRESET, (void *)1000));
}

TEST_HARNESS_MAIN
