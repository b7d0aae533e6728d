// SPDX-License-Identifier: GPL-2.0
/* AMD's uncore: the L3 of each core complex, the Data Fabric and the memory controllers (UMC). */
#include "qemu/osdep.h"
#include "cpu.h"
#include "hw/boards.h"
#include "qemu/main-loop.h"

#include "uncore.h"

#define COUNTER_MASK MAKE_64BIT_MASK(0, 48)
#define COMPLEX_SIZE 4
#define L3_MSR 0xc0010230
#define FABRIC_MSR 0xc0010240
#define UMC_MSR 0xc0010800
#define UMC_ENABLE BIT_ULL(31)
#define OLD_FABRIC_COUNTERS 4
#define OLD_CHANNELS 8
#define RDPMC_FABRIC 6
#define RDPMC_L3 10

/* Of the twelve that a socket can have, eight are fitted. */
#define ACTIVE_UMCS 0x6db
#define UMCS 8

/* Without these, no slice or thread is counted. */
#define FAMILY_17_L3_ALL 0xff0f000000000000
#define FAMILY_19_L3_ALL 0x0300c00000000000

struct unit {
	struct rig_box_counter *counter;
	struct rig_cpu *cpu; /* the first of its complex or socket */
	unsigned int box;
	rig_box_source *source;
	uint64_t writable;
	bool saturates;
};

/* In APIC IDs. */
unsigned int rig_complex_size(void)
{
	return MIN(COMPLEX_SIZE, pow2ceil(current_machine->smp.cores));
}

uint32_t rig_fabric_counters_leaf(uint32_t *active_umcs)
{
	*active_umcs = ACTIVE_UMCS;
	return FABRIC_COUNTERS << 10 | UMCS * BOX_COUNTERS << 16;
}

static bool share_l3(CPUState *a, CPUState *b)
{
	return X86_CPU(a)->apic_id / rig_complex_size() == X86_CPU(b)->apic_id / rig_complex_size();
}

static struct rig_cpu *complex_of(const struct rig_cpu *cpu)
{
	CPUState *cs = first_cpu;

	while (!share_l3(cs, cpu->cs))
		cs = CPU_NEXT(cs);
	return rig_cpu_of(cs);
}

/* The model has no third level, so every request for it misses. */
static uint64_t l3_lookups(struct rig_cpu *complex, unsigned int box, uint64_t select)
{
	uint64_t all = complex->model->family == 0x17 ? FAMILY_17_L3_ALL : FAMILY_19_L3_ALL;
	uint64_t count = 0;
	CPUState *cs;

	if (!(select & SELECT_ENABLE) || (select & all) != all || (select & 0x1ff) != 0x104)
		return 0;
	CPU_FOREACH(cs)
	{
		for (int ring = 0; ring < RINGS && share_l3(cs, complex->cs); ring++)
			count += rig_cpu_of(cs)->state.tally[ring][RIG_CACHE_MISSES];
	}
	return count;
}

static uint64_t both_ways(struct rig_cpu *socket, unsigned int directions, unsigned int channel,
			  unsigned int channels)
{
	return (directions & 1 ? rig_memory_lines(socket, READS, channel, channels) : 0) +
	       (directions & 2 ? rig_memory_lines(socket, WRITES, channel, channels) : 0);
}

static uint64_t fabric_beats(struct rig_cpu *socket, unsigned int box, uint64_t select)
{
	unsigned int event = extract64(select, 0, 8) | extract64(select, 32, 6) << 8;
	unsigned int umask = extract64(select, 8, 8) | extract64(select, 24, 4) << 8;
	unsigned int channel = event >> 6;

	if (!(select & SELECT_ENABLE))
		return 0;
	if (socket->model->uncore == UNCORE_ZEN)
		return event % 64 == 0x07 && umask == 0x38 && channel < OLD_CHANNELS ?
			       both_ways(socket, 3, channel, OLD_CHANNELS) :
			       0;
	/* Data beats of the local processor; the umask's lowest bit chooses writes. */
	return event % 64 == 0x1f && umask / 2 == 0x3ff && channel < UMCS ?
		       both_ways(socket, 1 + umask % 2, channel, UMCS) :
		       0;
}

static uint64_t umc_commands(struct rig_cpu *socket, unsigned int box, uint64_t select)
{
	if (!(select & UMC_ENABLE) || (uint8_t)select != 0x0a)
		return 0;
	return both_ways(socket, extract64(select, 8, 2) ?: 3, box, UMCS);
}

static bool find_unit(struct rig_cpu *cpu, uint32_t msr, struct unit *unit)
{
	bool has_umc = cpu->model->uncore == UNCORE_ZEN4;
	struct rig_uncore *uncore = &cpu->package->state.uncore;
	unsigned int n;

	if (cpu->model->uncore < UNCORE_ZEN || rig_is_virtual(cpu))
		return false;
	n = (msr - L3_MSR) / 2;
	if (n < L3_COUNTERS) {
		*unit = (struct unit){ &complex_of(cpu)->state.uncore.l3[n], complex_of(cpu), 0,
				       l3_lookups, 0xff0fdc0f0040ffff };
		return true;
	}
	n = (msr - FABRIC_MSR) / 2;
	if (n < (has_umc ? FABRIC_COUNTERS : OLD_FABRIC_COUNTERS)) {
		*unit = (struct unit){ &uncore->fabric[n], cpu->package, 0, fabric_beats,
				       has_umc ? 0x3f0f40ffff : 0x1800000f0040ffff };
		return true;
	}
	n = (msr - UMC_MSR) / 2;
	if (!has_umc || n >= UMCS * BOX_COUNTERS)
		return false;
	*unit = (struct unit){ &uncore->channel[n / BOX_COUNTERS][n % BOX_COUNTERS],
			       cpu->package,
			       n / BOX_COUNTERS,
			       umc_commands,
			       UMC_ENABLE | 0x3ff,
			       true };
	return true;
}

static void sync_unit(const struct unit *unit, bool pass_over)
{
	struct rig_box_counter *counter = unit->counter;

	rig_box_counter_sync(counter, unit->source(unit->cpu, unit->box, counter->select),
			     pass_over);
	counter->value =
		unit->saturates ? MIN(counter->value, COUNTER_MASK) : counter->value & COUNTER_MASK;
}

bool rig_fabric_read(struct rig_cpu *cpu, uint32_t msr)
{
	struct unit unit;
	uint64_t value;

	if (!find_unit(cpu, msr, &unit))
		return false;
	qemu_mutex_lock_iothread();
	sync_unit(&unit, false);
	value = msr % 2 ? unit.counter->value : unit.counter->select;
	qemu_mutex_unlock_iothread();
	cpu->env->regs[R_EAX] = (uint32_t)value;
	cpu->env->regs[R_EDX] = value >> 32;
	return true;
}

/* The fabric's counters from the fifth on come after those of the L3. */
bool rig_fabric_rdpmc(struct rig_cpu *cpu, uint32_t index)
{
	if (index - RDPMC_L3 < L3_COUNTERS)
		return rig_fabric_read(cpu, L3_MSR + 2 * (index - RDPMC_L3) + 1);
	if (index >= RDPMC_L3)
		index -= L3_COUNTERS;
	return index - RDPMC_FABRIC < FABRIC_COUNTERS &&
	       rig_fabric_read(cpu, FABRIC_MSR + 2 * (index - RDPMC_FABRIC) + 1);
}

enum rig_access rig_fabric_write(struct rig_cpu *cpu, uint32_t msr, uint64_t value)
{
	struct unit unit;

	if (!find_unit(cpu, msr, &unit))
		return ACCESS_ELSEWHERE;
	if (msr % 2 == 0 && (value & ~unit.writable))
		return ACCESS_FAULT;
	qemu_mutex_lock_iothread();
	if (value)
		rig_memory_watch();
	sync_unit(&unit, false);
	if (msr % 2)
		unit.counter->value = value & COUNTER_MASK;
	else
		unit.counter->select = value;
	sync_unit(&unit, true);
	qemu_mutex_unlock_iothread();
	return ACCESS_DONE;
}
