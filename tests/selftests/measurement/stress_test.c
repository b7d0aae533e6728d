// SPDX-License-Identifier: GPL-2.0
/*
 * Races, random calls and reloads, for the debug kernel to
 * judge. RAWPMC_STRESS is the percentage of the full number of rounds to do.
 */
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "harness.h"
#include "support/support.h"

#define NR_SLOTS 6
#define NR_RACERS 3
#define HOURS(n) ((n)*3600)

MACHINE_FIXTURE(rig, true);

static int rounds(int full)
{
	const char *percent = getenv("RAWPMC_STRESS");

	return (int64_t)full * (percent ? atoi(percent) : 2) / 100;
}

/* Descriptors that all racers use, and replace under each other. */
static int slots[NR_SLOTS];
static int mark_fd;
static unsigned int starts, joins, maps;

static void random_request(struct request *request, unsigned int *seed)
{
	struct rawpmc_params *params = &request->config.params;

	request_init(request, ALL_INSTRUCTIONS,
		     rand_r(seed) % 2 ? 0 : 500 * US << rand_r(seed) % 4);
	request->cpu.cpu = rand_r(seed) % 3;
	params->nr_slots = RAWPMC_MIN_SLOTS;
	/* Hooks take grace periods to remove, so most requests go without. */
	params->flags = rand_r(seed) % 16 ? 0 : rand_r(seed) % 64;
	if (params->flags)
		params->flags |= (rand_r(seed) % 2 ? RAWPMC_CONFIG_PER_THREAD : 0) |
				 (rand_r(seed) % 4 ? 0 : RAWPMC_CONFIG_ONE_THREAD);
	if (!(rand_r(seed) % 32))
		request_add(request, RAWPMC_EVENT_CONTEXT_SWITCHES, 0, 0);
	if (!params->interval_ns && rand_r(seed) % 2)
		request_trigger(request, ALL_INSTRUCTIONS, 200000 << rand_r(seed) % 4);
	if (!(rand_r(seed) % 8)) {
		params->nr_sets = 2;
		params->slice_ns = rand_r(seed) % 2 * MS;
	}
}

static void flip_bits(void *memory, size_t size, unsigned int *seed)
{
	for (int flips = rand_r(seed) % 3; flips; flips--)
		((char *)memory)[rand_r(seed) % size] ^= 1 << rand_r(seed) % 8;
}

static void random_configure(int fd, unsigned int *seed)
{
	struct request request;

	random_request(&request, seed);
	flip_bits(&request.config, sizeof(request.config), seed);
	if (!(rand_r(seed) % 4))
		flip_bits(&request.cpu, sizeof(request.cpu), seed);
	if (!(rand_r(seed) % 4))
		flip_bits(request.events, offsetof(struct rawpmc_event, name), seed);
	ioctl(fd, RAWPMC_IOC_CONFIGURE, &request.config);
}

static void random_map(int fd, unsigned int *seed)
{
	size_t size = 4096 << rand_r(seed) % 2;
	int protection = rand_r(seed) % 4 ? PROT_READ : rand_r(seed) % 8;
	const volatile char *map =
		mmap(NULL, size, protection, MAP_SHARED, fd, rand_r(seed) % 8 ? 0 : 4096);

	if (map == MAP_FAILED)
		return;
	must(!(protection & PROT_WRITE));
	if (protection)
		(void)map[size - 1];
	munmap((void *)map, size);
	__atomic_add_fetch(&maps, 1, __ATOMIC_RELAXED);
}

static void reopen(int fd)
{
	int fresh = open(RAWPMC_DEVICE, O_RDWR);

	dup2(fresh, fd);
	close(fresh);
}

static void random_call(unsigned int *seed)
{
	int fd = slots[rand_r(seed) % NR_SLOTS], dice = rand_r(seed) % 100;
	/* Room for any reply, as a flipped bit can make the size larger. */
	uint32_t words[1024] = { 16, rand_r(seed) % 4, getpid(), -1 };

	if (dice < 2) {
		reopen(fd);
	} else if (dice < 12) {
		random_configure(fd, seed);
	} else if (dice < 22) {
		__atomic_add_fetch(&starts, !ioctl(fd, RAWPMC_IOC_START, 0), __ATOMIC_RELAXED);
	} else if (dice < 23) {
		ioctl(fd, RAWPMC_IOC_STOP, 0);
	} else if (dice < 28) {
		__atomic_add_fetch(&joins, !ioctl(fd, RAWPMC_IOC_JOIN, words), __ATOMIC_RELAXED);
	} else if (dice < 38) {
		random_map(fd, seed);
	} else if (dice < 53) {
		poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0);
	} else if (dice < 68) {
		ioctl(dice % 2 ? mark_fd : fd, RAWPMC_IOC_MARK + rand_r(seed) % 4, "name");
	} else if (dice < 78) {
		ioctl(fd, RAWPMC_IOC_ATTACH, words);
	} else {
		/* Not HOLD_IDLE, which would rightly stop everyone else. */
		unsigned long command = RAWPMC_IOC_PMU_INFO + rand_r(seed) % 32;

		words[0] = 8 * (rand_r(seed) % 9);
		flip_bits(words, 32 * sizeof(*words), seed);
		if (command != RAWPMC_IOC_HOLD_IDLE)
			ioctl(fd, command,
			      rand_r(seed) % 8 ? words : (void *)(uintptr_t)rand_r(seed));
	}
}

/* What has worked at least once: flags of measurements that started, and ioctls. */
static uint32_t flags_seen, flags_wanted, commands_seen, commands_wanted;
static void (*make_call)(unsigned int *seed);
static int calls_each;

static bool all_was_seen(void)
{
	return !(flags_wanted & ~__atomic_load_n(&flags_seen, __ATOMIC_RELAXED)) &&
	       !(commands_wanted & ~__atomic_load_n(&commands_seen, __ATOMIC_RELAXED));
}

static void *race(void *number)
{
	unsigned int seed = (uintptr_t)number + 1;

	move_to((uintptr_t)number);
	for (int i = 0; i < calls_each || (!all_was_seen() && i < 10000); i++)
		make_call(&seed);
	return NULL;
}

static void run_racers(struct __test_metadata *_metadata, int full_rounds)
{
	struct registers wanted[NR_RACERS];
	pthread_t racers[NR_RACERS];

	calls_each = rounds(full_rounds) / NR_RACERS + 1;
	mark_fd = open(RAWPMC_MARK_DEVICE, O_RDWR);
	for (int i = 0; i < NR_SLOTS; i++)
		slots[i] = open(RAWPMC_DEVICE, O_RDWR);
	for (int i = 0; i < NR_RACERS; i++)
		wanted[i] = registers_seed(i);

	for (uintptr_t i = 0; i < NR_RACERS; i++)
		ASSERT_EQ(0, pthread_create(&racers[i], NULL, race, (void *)i));
	for (int i = 0; i < NR_RACERS; i++)
		pthread_join(racers[i], NULL);
	for (int i = 0; i < NR_SLOTS; i++)
		close(slots[i]);
	for (int i = 0; i < NR_RACERS; i++)
		EXPECT_TRUE(registers_are(i, &wanted[i]));
}

TEST_F_TIMEOUT(rig, threads_race_through_random_calls, HOURS(2))
{
	make_call = random_call;
	run_racers(_metadata, 1000000);
	TH_LOG("%d calls: %u starts, %u joins, %u mappings", NR_RACERS * calls_each, starts, joins,
	       maps);
	EXPECT_TRUE(starts && joins && maps);
}

/* Overflows come at any point of the calls, and their NMIs after switches, presets and closes. */
static void *race_presets(void *number)
{
	unsigned int seed = (uintptr_t)number + 1;
	struct request request;

	move_to(counted_cpu());
	for (int round = 0; round < rounds(100) + 1; round++) {
		int fd = open(RAWPMC_DEVICE, O_RDWR);

		request_init(&request, ALL_INSTRUCTIONS, 0);
		request_trigger(&request, ALL_INSTRUCTIONS, RAWPMC_MAX_PERIOD);
		request.config.params.flags = FREEZE_FLAGS;
		must(!ioctl(fd, RAWPMC_IOC_CONFIGURE, &request.config) &&
		     !ioctl(fd, RAWPMC_IOC_START, 0));
		for (int i = 0; i < 100; i++) {
			/* It fails once the measurement has taken its own freeze for an intruder. */
			must(!ioctl(fd, RAWPMC_IOC_PRESET,
				    RAWPMC_MIN_PERIOD + rand_r(&seed) % 3000));
			if (rand_r(&seed) % 2)
				sched_yield();
		}
		close(fd);
	}
	return NULL;
}

TEST_F_TIMEOUT(rig, threads_race_through_presets_and_freezes, HOURS(2))
{
	struct registers wanted = registers_seed(counted_cpu());
	uint64_t nmis = rig_tally(counted_cpu(), RIG_OVERFLOW_NMIS, RIG_BOTH);
	pthread_t racers[2];

	if (!(pmu_of(counted_cpu()).features & RAWPMC_PMU_FREEZE))
		SKIP(return, "the CPU cannot freeze its counters");
	rig_set(RIG_ALL_CPUS, RIG_SKID_RANDOM, 2000);
	for (uintptr_t i = 0; i < 2; i++)
		ASSERT_EQ(0, pthread_create(&racers[i], NULL, race_presets, (void *)i));
	for (int i = 0; i < 2; i++)
		pthread_join(racers[i], NULL);
	EXPECT_GT(rig_tally(counted_cpu(), RIG_OVERFLOW_NMIS, RIG_BOTH) - nmis, 20);
	EXPECT_TRUE(registers_are(counted_cpu(), &wanted));
	EXPECT_FALSE(freeze_is_on(counted_cpu()));
}

/* All but the stacks of tasks, which the kernel caches. */
static long vmalloc_areas(void)
{
	/* A module's memory is freed by a work item. */
	return atol(
		shell("sleep 1; grep -cv 'unpurged\\|fork\\|clone\\|copy_process\\|dup_task' /proc/vmallocinfo")
			.out);
}

/* Only roughly, as the slabs that the CPUs have at hand count as full. */
static long slab_objects(void)
{
	return atol(shell("awk '/^kmalloc-/ { n += $2 } END { print n }' /proc/slabinfo").out);
}

static void reload_and_measure(int module, int measurements)
{
	struct request request;

	must(!syscall(SYS_delete_module, "rawpmc", O_NONBLOCK));
	must(!syscall(SYS_finit_module, module, "", 0));
	for (int i = 0; i < measurements; i++) {
		request_init(&request, ALL_INSTRUCTIONS, MS);
		request.config.params.nr_slots = RAWPMC_MIN_SLOTS;
		request_start(&request);
		must(request_stop(&request) > 0);
		request_close(&request);
	}
}

/* One area for each load, or one object for each measurement, would be twice the bound. */
TEST_F_TIMEOUT(rig, reloads_and_measurements_give_their_memory_back, HOURS(2))
{
	int module = open(getenv("RAWPMC_KO"), O_RDONLY), loads = rounds(1000);
	/* KASAN holds freed objects back; kmemleak finds the leaked ones there. */
	bool debug = on_debug_kernel();
	int measurements = debug ? 1 : 100;
	long areas, objects;

	reload_and_measure(module, measurements);
	areas = vmalloc_areas();
	objects = slab_objects();
	ASSERT_GT(areas, 0);
	ASSERT_GT(objects, 0);
	for (int round = 0; round < loads; round++)
		reload_and_measure(module, measurements);

	areas = vmalloc_areas() - areas;
	objects = slab_objects() - objects;
	TH_LOG("%d loads left %ld areas and %ld objects", loads, areas, objects);
	EXPECT_LT(areas, loads / 2);
	if (!debug)
		EXPECT_LT(objects, loads * measurements / 2);
}

static bool marking;
static unsigned int tables;

/* A thread that has a table, and fills that and its frame with nonsense. */
static void *scribble(void *seed)
{
	struct rawpmc_regions_info info = { .size = sizeof(info) };
	int fd = open(RAWPMC_MARK_FILE, O_RDWR);
	uint64_t frame[RAWPMC_FRAME_SIZE(1) / sizeof(uint64_t)];
	char *memory;

	memory = ioctl(fd, RAWPMC_IOC_OPEN_REGIONS, &info) ?
			 MAP_FAILED :
			 mmap(NULL, info.map_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			      RAWPMC_REGIONS_OFFSET);
	for (int i = 0; memory != MAP_FAILED && i < 40; i++) {
		char *table = memory + getpagesize();

		memory[rand_r(seed) % info.map_size] = rand_r(seed);
		table[rand_r(seed) % 1024] = rand_r(seed);
		((struct rawpmc_region_table *)table)->nr_regions = rand_r(seed) % 200;
		frame[0] = (uintptr_t)memory + rand_r(seed) % (2 * info.map_size);
		ioctl(fd, RAWPMC_IOC_MARK + rand_r(seed) % 9,
		      rand_r(seed) % 8 ? frame : (void *)(uintptr_t)rand_r(seed));
	}
	if (memory != MAP_FAILED) {
		__atomic_add_fetch(&tables, 1, __ATOMIC_RELAXED);
		munmap(memory, info.map_size);
	}
	close(fd);
	return NULL;
}

static void *mark_regions(void *seed)
{
	for (int calls = rand_r(seed) % 3000; calls--;) {
		rawpmc_region_begin("hot");
		rawpmc_region_end("hot");
	}
	return NULL;
}

static void *race_regions(void *number)
{
	unsigned int seed = (uintptr_t)number + 1;

	while (__atomic_load_n(&marking, __ATOMIC_RELAXED)) {
		pthread_t thread;

		move_to(rand_r(&seed) % NR_RACERS);
		mark_regions(&seed);
		must(!pthread_create(&thread, NULL, rand_r(&seed) % 2 ? scribble : mark_regions,
				     &seed) &&
		     !pthread_join(thread, NULL));
	}
	return NULL;
}

/* A thread that lost the right to RDPMC in the middle of a mark would kill the test. */
TEST_F_TIMEOUT(rig, threads_race_through_regions_while_measurements_come_and_go, HOURS(2))
{
	pthread_t racers[2];
	unsigned int seed = 1;

	marking = true;
	for (uintptr_t i = 0; i < ARRAY_SIZE(racers); i++)
		ASSERT_EQ(0, pthread_create(&racers[i], NULL, race_regions, (void *)i));
	/* A racer gets a table only if it asks during a measurement, which takes some luck. */
	for (int round = 0;
	     round < (__atomic_load_n(&tables, __ATOMIC_RELAXED) ? rounds(200) + 3 : 500);
	     round++) {
		struct rawpmc_cpu_config cpus[NR_RACERS];
		struct request request;

		request_init(&request, ALL_INSTRUCTIONS, 0);
		for (int i = 0; i < NR_RACERS; i++) {
			cpus[i] = request.cpu;
			cpus[i].cpu = NR_RACERS - 1 - i;
		}
		request.config.cpus = (uintptr_t)cpus;
		request.config.nr_cpus = NR_RACERS - (round % 4 == 3);
		request.config.params.flags = SHARED_FLAGS | RAWPMC_CONFIG_REGIONS;
		request.config.params.duration_ns = rand_r(&seed) % 2 * 4 * MS;
		ASSERT_EQ(0, rawpmc_open(&request.pmc) ?:
				     rawpmc_configure(request.pmc, &request.config));
		ASSERT_EQ(0, rawpmc_attach(request.pmc, getpid(), 0) ?: rawpmc_start(request.pmc));
		usleep(3000 + rand_r(&seed) % 6000);
		request_close(&request);
	}
	__atomic_store_n(&marking, false, __ATOMIC_RELAXED);
	for (size_t i = 0; i < ARRAY_SIZE(racers); i++)
		pthread_join(racers[i], NULL);
	EXPECT_GT(tables, 0);
}

#define SAMPLE_FLAGS                                                            \
	(RAWPMC_CONFIG_KERNEL_IP | RAWPMC_CONFIG_PERIOD | RAWPMC_CONFIG_STACK | \
	 RAWPMC_CONFIG_MAPPINGS | RAWPMC_CONFIG_ENCLAVE | RAWPMC_CONFIG_FREQUENCY)
#define PRECISE_FLAGS (RAWPMC_CONFIG_IP | RAWPMC_CONFIG_PERIOD | RAWPMC_CONFIG_PRECISE)
#define TRACK_FLAGS (RAWPMC_CONFIG_ONE_THREAD | RAWPMC_CONFIG_REGIONS)
#define COMMAND_BIT(command) (1U << (command) % 32)

/* Each kind of measurement that follows tasks: the flags that it needs, and those it may have. */
static const uint32_t kinds[][2] = {
	{ SHARED_FLAGS, TRACK_FLAGS | RAWPMC_CONFIG_PER_THREAD | RAWPMC_CONFIG_STOP_ABOVE },
	{ SHARED_FLAGS | RAWPMC_CONFIG_IP, TRACK_FLAGS | SAMPLE_FLAGS | RAWPMC_CONFIG_ANY_TASK },
	{ SELF_FLAGS, RAWPMC_CONFIG_FREEZE },
	{ RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_IP, TRACK_FLAGS | SAMPLE_FLAGS | RAWPMC_CONFIG_TASK },
	{ RAWPMC_CONFIG_ANY_TASK, RAWPMC_CONFIG_SPLIT },
	{ SHARED_FLAGS | PRECISE_FLAGS, SAMPLE_FLAGS | RAWPMC_CONFIG_DATA },
	{ RAWPMC_CONFIG_ANY_TASK | PRECISE_FLAGS, SAMPLE_FLAGS | RAWPMC_CONFIG_DATA },
};

static int cgroup_fd, mem_fd, program_fd;
static uint32_t features;

static int note_call(int fd, unsigned long command, void *arg)
{
	int result = ioctl(fd, command, arg);

	if (result >= 0)
		__atomic_or_fetch(&commands_seen, COMMAND_BIT(command), __ATOMIC_RELAXED);
	return result;
}

/* Instructions or ops, and stores. */
static void request_precise(struct request *request, uint32_t flags, unsigned int *seed)
{
	static const uint64_t selects[2][2] = { { 0x00c0, 0x82d0 }, { 0x00c1, 0x0229 } };
	uint64_t select = selects[!!(features & RAWPMC_PMU_IBS)][rand_r(seed) % 2];

	request_init(request, ALL_INSTRUCTIONS, 0);
	request_trigger(request,
			select | RAWPMC_SELECT_USR | (rand_r(seed) % 2 ? RAWPMC_SELECT_OS : 0),
			flags & RAWPMC_CONFIG_FREQUENCY ? 1 + rand_r(seed) % 5000 :
							  20000 << rand_r(seed) % 4);
}

static void start_random_tasks(int fd, unsigned int *seed)
{
	const uint32_t *kind = kinds[rand_r(seed) % ARRAY_SIZE(kinds)];
	uint32_t flags = kind[0] | (kind[1] & rand_r(seed));
	struct rawpmc_target target = { sizeof(target), 0, getpid(), mem_fd };
	struct rawpmc_cgroup cgroup = { .fd = cgroup_fd };
	struct rawpmc_cpu_config cpus[NR_RACERS];
	struct request request;
	struct rawpmc_params *params = &request.config.params;

	random_request(&request, seed);
	if (flags & RAWPMC_CONFIG_SELF) {
		request_init(&request, ALL_INSTRUCTIONS, 0);
		if (flags & RAWPMC_CONFIG_FREEZE)
			request_trigger(&request, USER_INSTRUCTIONS, 200000);
	}
	if (flags & RAWPMC_CONFIG_FREQUENCY) {
		request_init(&request, ALL_INSTRUCTIONS, 0);
		request_trigger(&request, USER_INSTRUCTIONS, 1 + rand_r(seed) % 5000);
	}
	if (flags & RAWPMC_CONFIG_PRECISE)
		request_precise(&request, flags, seed);
	params->flags = flags;
	if (flags & RAWPMC_CONFIG_STACK) {
		params->stack_depth = 1 + rand_r(seed) % 32;
		params->stack_size = rand_r(seed) % 2 * 512;
	}
	if (flags & RAWPMC_CONFIG_CGROUPS) {
		request.config.cgroups = (uintptr_t)&cgroup;
		request.config.nr_cgroups = 1;
	}
	if (flags & RAWPMC_CONFIG_ONE_THREAD)
		target.pid = gettid();
	for (int i = 0; i < NR_RACERS; i++) {
		cpus[i] = request.cpu;
		cpus[i].cpu = (request.cpu.cpu + i) % NR_RACERS;
	}
	request.config.cpus = (uintptr_t)cpus;
	request.config.nr_cpus = rand_r(seed) % 4 ? NR_RACERS : 1;

	reopen(fd);
	/* Or one that wants whole CPUs or the whole process would hardly ever get them. */
	if (!(rand_r(seed) % 3))
		for (int i = 0; i < NR_SLOTS; i++)
			ioctl(slots[i], RAWPMC_IOC_STOP, 0);
	if (note_call(fd, RAWPMC_IOC_CONFIGURE, &request.config))
		return;
	note_call(fd, RAWPMC_IOC_ATTACH, &target);
	if (!note_call(fd, RAWPMC_IOC_START, NULL))
		__atomic_or_fetch(&flags_seen, flags, __ATOMIC_RELAXED);
}

static void use_control(int fd, unsigned int *seed)
{
	char name[RAWPMC_PATH_SIZE];
	struct rawpmc_mapping mapping = { .size = sizeof(mapping), .name = (uintptr_t)name };

	munmap(mmap(NULL, 4096, PROT_EXEC, MAP_PRIVATE, program_fd, 0), 4096);
	note_call(fd, RAWPMC_IOC_UPDATE_SELF, NULL);
	note_call(fd, RAWPMC_IOC_PRESET, (void *)(uintptr_t)(rand_r(seed) % 100000));
	if (!note_call(fd, RAWPMC_IOC_NEXT_MAPPING, &mapping) && mapping.fd >= 0)
		close(mapping.fd);
}

/* These are refused as often as not. If they are not, the totals have to make sense. */
static void use_counters(unsigned int *seed)
{
	struct rawpmc_counters *counters;
	uint64_t before, after = 0;
	int err;

	if (rawpmc_counters_open(&counters, "r00c0:u"))
		return;
	err = rawpmc_counters_read(counters, &before);
	move_to(rand_r(seed) % NR_RACERS);
	spin(10000);
	err = err ?: rawpmc_counters_read(counters, &after);
	/* Another measurement may have held some of the CPUs. */
	must(err == -ENODATA || (!err && is_near(20000, after - before, 2000)));
	rawpmc_counters_close(counters);
}

static void random_task_call(unsigned int *seed)
{
	int fd = slots[rand_r(seed) % NR_SLOTS], dice = rand_r(seed) % 100;
	pthread_t thread;
	pid_t child;

	if (dice < 20) {
		start_random_tasks(fd, seed);
		use_control(fd, seed);
	} else if (dice < 30) {
		use_control(fd, seed);
	} else if (dice < 33) {
		use_counters(seed);
	} else if (dice < 45) {
		must(!pthread_create(&thread, NULL, dice % 2 ? scribble : mark_regions, seed) &&
		     !pthread_join(thread, NULL));
	} else if (dice < 49) {
		child = fork();
		if (!child)
			_exit(dice % 2 ? 0 : execlp("true", "true", NULL));
		waitpid(child, NULL, 0);
	} else if (dice < 65) {
		move_to(rand_r(seed) % NR_RACERS);
	} else {
		random_call(seed);
	}
}

/* It goes on until every flag and every ioctl that they bring has worked. */
TEST_F_TIMEOUT(rig, threads_race_through_every_kind_of_measurement_of_themselves, HOURS(2))
{
	shell("grep -q cgroup2 /proc/mounts || mount -t cgroup2 none /sys/fs/cgroup");
	cgroup_fd = open("/sys/fs/cgroup", O_RDONLY);
	mem_fd = open("/proc/self/mem", O_RDONLY);
	program_fd = open("/proc/self/exe", O_RDONLY);

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		flags_wanted |= kinds[i][0] | kinds[i][1];
	commands_wanted =
		COMMAND_BIT(RAWPMC_IOC_UPDATE_SELF) | COMMAND_BIT(RAWPMC_IOC_NEXT_MAPPING);
	features = pmu_of(0).features;
	if (!(features & (RAWPMC_PMU_PEBS | RAWPMC_PMU_IBS)))
		flags_wanted &= ~(RAWPMC_CONFIG_PRECISE | RAWPMC_CONFIG_DATA);
	if (features & RAWPMC_PMU_FREEZE)
		commands_wanted |= COMMAND_BIT(RAWPMC_IOC_PRESET);
	else
		flags_wanted &= ~RAWPMC_CONFIG_FREEZE;

	make_call = random_task_call;
	run_racers(_metadata, 20000);
	EXPECT_EQ(flags_wanted, flags_seen);
	EXPECT_EQ(0, commands_wanted & ~commands_seen);
	EXPECT_EQ(0, rig_tally(RIG_ALL_CPUS, RIG_PEBS_FAULTS, RIG_BOTH));
}

TEST_HARNESS_MAIN
