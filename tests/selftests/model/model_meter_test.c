// SPDX-License-Identifier: GPL-2.0
/* The free-running MSRs follow their tallies, and Linux's msr and power PMUs agree. */
#include <math.h>

#include "model.h"

#define SMI_COUNT 0x34
#define MPERF 0xe7
#define APERF 0xe8
#define AMD_CORE_ENERGY 0xc001029a
#define RAPL_MODULE "/modules/rapl.ko"
#define PMU_DIRECTORY "/sys/bus/event_source/devices/"

/* Intel's package counter wraps at 2^18 joules, and AMD's at 2^16. */
#define WRAPPING_POWER (1 << 20)

static bool is_zen(void)
{
	return pmu()->stride == 2;
}

static bool has_aperf(void)
{
	return (pmu()->fixed || is_zen()) && !under_hypervisor();
}

static bool has_smi_count(void)
{
	return pmu()->fixed && !rig_cpu_is("core2") && !under_hypervisor();
}

static bool has_rapl(void)
{
	return has_aperf() && !rig_cpu_is("core2") && !rig_cpu_is("nehalem");
}

static uint32_t package_msr(void)
{
	return is_zen() ? 0xc001029b : 0x611;
}

static double joules_per_count(void)
{
	return ldexp(1, -(int)(rdmsr(is_zen() ? 0xc0010299 : 0x606) >> 8 & 0x1f));
}

static double joules(int cpu, enum rig_tally domain)
{
	return rig_tally(cpu, domain, RIG_BOTH) / 1e6;
}

/* Energy moves on the millisecond, so what comes just after this sees one value. */
static void await_update(void)
{
	uint64_t before = tally(RIG_ENERGY_PACKAGE);

	while (tally(RIG_ENERGY_PACKAGE) == before)
		spin(1000);
}

/* The number in a sysfs file, after any "event=". False if there is no such file. */
static bool read_number(const char *pmu_name, const char *file, uint64_t *number)
{
	char path[128], text[64] = "";
	int fd;

	snprintf(path, sizeof(path), PMU_DIRECTORY "%s/%s", pmu_name, file);
	fd = open(path, O_RDONLY);
	if (fd < 0)
		return false;
	if (read(fd, text, sizeof(text) - 1) < 0)
		err(1, "%s", path);
	close(fd);
	*number = strtoull(text + strcspn(text, "0123456789"), NULL, 0);
	return true;
}

/* For all that runs on CPU. Negative if Linux does not list the event. */
static int open_listed(const char *pmu_name, const char *event)
{
	struct perf_event_attr attr = { .size = sizeof(attr) };
	uint64_t type, config;
	int fd;

	if (!read_number(pmu_name, "type", &type) || !read_number(pmu_name, event, &config))
		return -1;
	attr.type = type;
	attr.config = config;
	fd = syscall(SYS_perf_event_open, &attr, -1, CPU, -1, 0);
	if (fd < 0)
		err(1, "opening %s/%s", pmu_name, event);
	return fd;
}

TEST_F(model, just_the_listed_meters_exist)
{
	unsigned int eax, ebx, ecx = 0, edx;

	__get_cpuid(6, &eax, &ebx, &ecx, &edx);
	EXPECT_EQ(has_aperf(), ecx & 1);
	if (under_hypervisor()) {
		EXPECT_EQ(0, rdmsr(package_msr()));
		return;
	}
	EXPECT_EQ(has_aperf(), can_read(APERF));
	EXPECT_EQ(has_smi_count(), can_read(SMI_COUNT));
	EXPECT_EQ(has_rapl(), can_read(package_msr()));
	EXPECT_FALSE(can_read(is_zen() ? 0x611 : 0xc001029b));
	EXPECT_FALSE(can_write(package_msr(), 0));
	EXPECT_FALSE(can_write(SMI_COUNT, 0));
}

TEST_F(model, perf_sees_aperf_and_mperf_follow_the_cycles)
{
	static const struct {
		const char *event;
		enum rig_tally tally;
	} meters[] = { { "events/aperf", RIG_CYCLES }, { "events/mperf", RIG_REF_CYCLES } };

	NEED(has_aperf(), "APERF");
	for (size_t i = 0; i < ARRAY_SIZE(meters); i++) {
		int fd = open_listed("msr", meters[i].event);
		uint64_t outer, inner, count;

		ASSERT_LE(0, fd);
		outer = tally(meters[i].tally);
		count = perf_read(fd);
		inner = tally(meters[i].tally);
		spin(100 * TURNS);
		usleep(20000);
		inner = tally(meters[i].tally) - inner;
		count = perf_read(fd) - count;
		outer = tally(meters[i].tally) - outer;
		EXPECT_LE(inner, count);
		EXPECT_GE(outer, count);
		EXPECT_GT(inner / 10, outer - inner);
	}
}

TEST_F(model, suspend_clears_the_meters)
{
	NEED(has_rapl(), "RAPL");
	wrmsr(APERF, BIT(60));
	rig_set(CPU, RIG_POWER, 1000);
	usleep(500000);
	rig_set(CPU, RIG_POWER, 1);
	run_on(0);
	write_file("/sys/power/mem_sleep", "deep");
	write_file("/sys/power/state", "mem");
	run_on(CPU);
	EXPECT_GT(BIT(60), rdmsr(APERF));
	EXPECT_GT(100, (int)(rdmsr(package_msr()) * joules_per_count()));
}

TEST_F(model, aperf_counts_on_from_what_is_written)
{
	NEED(has_aperf(), "APERF");
	wrmsr(APERF, BIT(60));
	EXPECT_GT(MS, rdmsr(APERF) - BIT(60));
	EXPECT_GT(BIT(60), rdmsr(MPERF));
}

TEST_F(model, smi_is_counted_and_steals_time)
{
	uint64_t smis = tally(RIG_SMIS), others = rig_tally(0, RIG_SMIS, RIG_BOTH), began, count;
	int fd;

	NEED(has_smi_count(), "SMI count");
	start(0, INSTRUCTIONS | OS);
	count = rdmsr(SMI_COUNT);
	fd = open_listed("msr", "events/smi");
	began = now();
	rig_set(CPU, RIG_SEND_SMI, 20 * MS);
	rig_set(CPU, RIG_SEND_SMI, 0);
	EXPECT_LE(began + 19 * MS, now());
	EXPECT_LE(20 * MS, rdmsr(counter_msr(0)));
	EXPECT_EQ(count + 2, rdmsr(SMI_COUNT));
	EXPECT_EQ(smis + 2, tally(RIG_SMIS));
	EXPECT_EQ(others, rig_tally(0, RIG_SMIS, RIG_BOTH));
	/* Linux lists the event by model, and may be older than this one. */
	if (!rig_cpu_is("v6") && !rig_cpu_is("future"))
		EXPECT_EQ(2, perf_read(fd));
}

TEST_F(model, energy_follows_the_power_and_wraps)
{
	double unit, used, took;
	uint64_t count;

	NEED(has_rapl(), "RAPL");
	unit = joules_per_count();
	rig_set(CPU, RIG_POWER, WRAPPING_POWER);
	await_update();
	took = now();
	used = joules(CPU, RIG_ENERGY_PACKAGE);
	count = rdmsr(package_msr());
	usleep(300000);
	await_update();
	took = now() - took;
	used = joules(CPU, RIG_ENERGY_PACKAGE) - used;
	count = (uint32_t)(rdmsr(package_msr()) - count);
	EXPECT_GT(BIT(32), rdmsr(package_msr()));
	EXPECT_TRUE(fabs(used / (took / 1e9) / WRAPPING_POWER - 1) < 0.01);
	EXPECT_LT(BIT(32), (uint64_t)(used / unit));
	EXPECT_GE(2, (uint32_t)(count - (uint64_t)(used / unit) + 1));
}

static uint64_t package_of(int cpu)
{
	char file[64];
	uint64_t id;

	snprintf(file, sizeof(file), "cpu%d/topology/physical_package_id", cpu);
	if (!read_number("../../../devices/system/cpu", file, &id))
		errx(1, "no %s", file);
	return id;
}

TEST_F(model, energy_belongs_to_a_package)
{
	bool shared = package_of(0) == package_of(CPU);
	uint64_t packages = package_of(sysconf(_SC_NPROCESSORS_ONLN) - 1) + 1;
	uint64_t here, there, all;

	NEED(has_rapl(), "RAPL");
	rig_set(CPU, RIG_POWER, 1000);
	await_update();
	here = tally(RIG_ENERGY_PACKAGE);
	there = rig_tally(0, RIG_ENERGY_PACKAGE, RIG_BOTH);
	all = rig_tally(RIG_ALL_CPUS, RIG_ENERGY_PACKAGE, RIG_BOTH);
	await_update();
	EXPECT_EQ(1000 * 1000, tally(RIG_ENERGY_PACKAGE) - here);
	EXPECT_EQ(1000 * (shared ? 1000 : RIG_DEFAULT_POWER),
		  rig_tally(0, RIG_ENERGY_PACKAGE, RIG_BOTH) - there);
	EXPECT_EQ(1000 * (1000 + (packages - 1) * RIG_DEFAULT_POWER),
		  rig_tally(RIG_ALL_CPUS, RIG_ENERGY_PACKAGE, RIG_BOTH) - all);

	await_update();
	here = rdmsr(package_msr());
	run_on(0);
	EXPECT_EQ(shared, here == rdmsr(package_msr()));
}

TEST_F(model, amd_cores_share_the_energy_equally)
{
	uint64_t cores = 0, count;
	double used;

	NEED(is_zen() && has_rapl(), "energy for each core");
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
		cores += package_of(cpu) == package_of(CPU);
	await_update();
	used = joules(CPU, RIG_ENERGY_CORES);
	count = rdmsr(AMD_CORE_ENERGY);
	usleep(100000);
	await_update();
	used = joules(CPU, RIG_ENERGY_CORES) - used;
	count = (uint32_t)(rdmsr(AMD_CORE_ENERGY) - count);
	EXPECT_GE(4, count + 2 - (uint64_t)(used / cores / joules_per_count()));
}

TEST_F(model, perf_reads_each_domain_in_joules)
{
	bool client = !is_zen() && !rig_cpu_is("broadwell");
	const struct {
		const char *event;
		enum rig_tally tally;
		bool present;
	} domains[] = {
		{ "events/energy-pkg", RIG_ENERGY_PACKAGE, true },
		{ "events/energy-cores", RIG_ENERGY_CORES, client },
		{ "events/energy-ram", RIG_ENERGY_DRAM, !is_zen() },
		{ "events/energy-psys", RIG_ENERGY_PLATFORM, client },
	};

	NEED(has_rapl(), "RAPL");
	if (access(RAPL_MODULE, F_OK))
		SKIP(return, "this kernel has no rapl.ko");
	if (!load_module(RAPL_MODULE)) {
		ASSERT_TRUE(rig_cpu_is("v6") || rig_cpu_is("future"));
		SKIP(return, "this kernel's RAPL driver does not know the CPU");
	}
	for (size_t i = 0; i < ARRAY_SIZE(domains); i++) {
		int fd = open_listed("power", domains[i].event);
		uint64_t count;
		double used;

		EXPECT_EQ(domains[i].present, fd >= 0);
		if (fd < 0)
			continue;
		await_update();
		used = joules(CPU, domains[i].tally);
		count = perf_read(fd);
		usleep(100000);
		await_update();
		used = joules(CPU, domains[i].tally) - used;
		count = perf_read(fd) - count;
		EXPECT_TRUE(used >= 1 && fabs(ldexp(count, -32) - used) < 0.001)
		TH_LOG("%s: %f J, not %f", domains[i].event, ldexp(count, -32), used);
		close(fd);
	}
}

TEST_HARNESS_MAIN
