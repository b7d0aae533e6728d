// SPDX-License-Identifier: GPL-2.0
/* Tie a PMU to each of QEMU's CPUs, and have the CPU stop by when something is due. */
#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/exec-all.h"
#include "exec/helper-proto.h"
#include "hw/i386/apic_internal.h"
#include "migration/vmstate.h"
#include "qapi/error.h"
#include "qemu/main-loop.h"
#include "qemu/timer.h"
#include "sysemu/reset.h"

#include "rig.h"

#define BLOCK_FLAGS (HF_RIG_MODELS | HF_RIG_PRECISE)

static bool is_own_thread(const struct rig_cpu *cpu)
{
	return current_cpu == cpu->cs;
}

static void lock_and_fold(struct rig_cpu *cpu)
{
	qemu_mutex_lock(&cpu->lock);
	rig_tally_fold(cpu);
}

/* Have translated code call helper_rig_attend() once it has retired this many instructions. */
static void grant_steps(struct rig_cpu *cpu, enum rig_ring ring, uint64_t steps)
{
	cpu->folded[ring] = RETIRED_LIMIT - MIN(steps, RETIRED_LIMIT);
	qatomic_set(&cpu->env->rig_retired[ring], cpu->folded[ring]);
}

static void revoke_steps(struct rig_cpu *cpu)
{
	grant_steps(cpu, RING_KERNEL, 0);
	grant_steps(cpu, RING_USER, 0);
}

static bool wrong_kind_of_block(const struct rig_cpu *cpu)
{
	return cpu->state.block_flags != (cpu->env->hflags & BLOCK_FLAGS);
}

/* Take the lock and bring everything up to date. Not in mid-block: the clock is unreadable there. */
void rig_enter(struct rig_cpu *cpu)
{
	lock_and_fold(cpu);
	rig_tally_clock(cpu);
	rig_counters_sync(cpu);
}

static void raise_nmi(CPUState *cs)
{
	bool locked = qemu_mutex_iothread_locked();

	if (!locked)
		qemu_mutex_lock_iothread();
	cpu_interrupt(cs, CPU_INTERRUPT_NMI);
	if (!locked)
		qemu_mutex_unlock_iothread();
}

/* A timer that goes off early does no harm. */
static void wake_by(struct rig_cpu *cpu, uint64_t time)
{
	if (time != NEVER)
		timer_mod_anticipate(cpu->timer, time);
}

/* Act on what has changed since rig_enter(), and drop the lock. */
void rig_leave(struct rig_cpu *cpu)
{
	uint64_t time;
	bool nmi;

	rig_nmi_fire_due(cpu);
	time = rig_nmi_next_time(cpu);
	if (is_own_thread(cpu))
		revoke_steps(cpu);
	nmi = cpu->nmi_raised;
	cpu->nmi_raised = false;
	qemu_mutex_unlock(&cpu->lock);
	if (nmi)
		raise_nmi(cpu->cs);
	/* Last, because if every CPU looks idle this skips the clock forward. */
	wake_by(cpu, time);
}

static void visit(CPUState *cs, run_on_cpu_data unused)
{
	struct rig_cpu *cpu = rig_cpu_of(cs);

	lock_and_fold(cpu);
	revoke_steps(cpu);
	qemu_mutex_unlock(&cpu->lock);
}

/* After changing another CPU's state, which only that CPU can bring into effect. No lock needed. */
void rig_reconsider(struct rig_cpu *cpu)
{
	if (!is_own_thread(cpu))
		async_run_on_cpu(cpu->cs, visit, RUN_ON_CPU_NULL);
}

/* The rest of the block is skid too. */
void rig_interrupt_in_block(struct rig_cpu *cpu, enum rig_line line)
{
	lock_and_fold(cpu);
	rig_nmi_request(cpu, line, true);
	revoke_steps(cpu);
	qemu_mutex_unlock(&cpu->lock);
}

/* Go back to the start of the block, and pick or make one that suits. */
static G_NORETURN void restart_block(struct rig_cpu *cpu, uint64_t steps, uint64_t length,
				     uintptr_t ra)
{
	CPUState *cs = cpu->cs;

	cpu_restore_state(cs, ra);
	cs->can_do_io = true;
	if (wrong_kind_of_block(cpu)) {
		cpu->env->hflags = (cpu->env->hflags & ~BLOCK_FLAGS) | cpu->state.block_flags;
		cpu->op.retires = 0;
	}
	if (steps && steps < length)
		cs->cflags_next_tb = curr_cflags(cs) | steps;
	rig_tally_clock(cpu);
	rig_counters_sync(cpu);
	rig_leave(cpu);
	cpu_loop_exit_noexc(cs);
}

/*
 * Called before a block of the given length when the steps granted do not cover it. The other
 * ring is granted none, so every change of privilege comes here too.
 */
void helper_rig_attend(CPUX86State *env, uint64_t length)
{
	enum rig_ring ring = rig_ring_of(env->hflags);
	struct rig_cpu *cpu = env->rig;
	struct rig_state *state = &cpu->state;
	struct rig_horizon horizon;
	uint64_t due, steps;

	lock_and_fold(cpu);
	rig_counters_sync(cpu);

	horizon = rig_counters_horizon(cpu);
	due = MIN(state->overflow_step, state->inject_step);
	steps = MIN(horizon.exact_steps, due > state->steps ? due - state->steps : 0);
	if (steps < length || wrong_kind_of_block(cpu))
		restart_block(cpu, steps, length, GETPC());

	grant_steps(cpu, ring, MIN(steps, horizon.rough_steps));
	grant_steps(cpu, !ring, 0);
	qemu_mutex_unlock(&cpu->lock);
}

static bool filters_by_svm(const struct rig_cpu *cpu)
{
	uint64_t selects = 0;

	for_each_bit(n, cpu->core->general)
		selects |= cpu->state.select[n];
	return rig_has(cpu, HAS_AMD_EXT_CORE) &&
	       (selects & (SELECT_AMD_GUEST_ONLY | SELECT_AMD_HOST_ONLY));
}

/* What falls due is left to the next block, as the CPU is still between two states. */
void rig_svm_changed(CPUX86State *env)
{
	struct rig_cpu *cpu = env->rig;

	/*
	 * VMRUN ends its block without reporting the instructions before it, and may then inject an
	 * interrupt, for which the clock must be readable.
	 */
	rig_block_aborted(cpu->cs);
	cpu->cs->can_do_io = true;
	lock_and_fold(cpu);
	if (filters_by_svm(cpu)) {
		rig_counters_sync(cpu);
		rig_counters_configure(cpu);
		revoke_steps(cpu);
	}
	qemu_mutex_unlock(&cpu->lock);
}

static void deadline_reached(void *opaque)
{
	struct rig_cpu *cpu = opaque;

	rig_enter(cpu);
	rig_leave(cpu);
}

/* Power-on and waking from suspend come here. INIT, and so CPU hotplug, leaves the PMU alone. */
static void machine_reset(void *opaque)
{
	struct rig_cpu *cpu = opaque;

	rig_enter(cpu);
	rig_counters_wipe(cpu);
	rig_meters_reset(cpu);
	for (int i = 0; i < EXTENDED_LVTS; i++)
		cpu->state.extended_lvt[i] = APIC_LVT_MASKED;
	rig_leave(cpu);
	rig_uncore_reset(cpu);
}

static int before_save(void *opaque)
{
	struct rig_cpu *cpu = opaque;

	rig_tally_fold(cpu);
	return 0;
}

static int after_load(void *opaque, int version)
{
	struct rig_cpu *cpu = opaque;

	revoke_steps(cpu);
	wake_by(cpu, rig_nmi_next_time(cpu));
	return 0;
}

static const VMStateField saved_fields[] = {
	VMSTATE_BUFFER_UNSAFE(state, struct rig_cpu, 0, sizeof(struct rig_state)),
	VMSTATE_END_OF_LIST(),
};

static const VMStateDescription vmstate_rig = {
	.name = "rig-pmu",
	.pre_save = before_save,
	.post_load = after_load,
	.fields = saved_fields,
};

static void set_identity(Object *object, const struct rig_model *model)
{
	object_property_set_str(object, "vendor", model->vendor, &error_abort);
	object_property_set_str(object, "model-id", model->brand, &error_abort);
	object_property_set_int(object, "family", model->family, &error_abort);
	object_property_set_int(object, "model", model->model, &error_abort);
	object_property_set_int(object, "stepping", model->stepping, &error_abort);
	object_property_set_uint(object, "level", model->last_leaf, &error_abort);
	object_property_set_uint(object, "xlevel", model->last_extended_leaf ?: 0x80000008,
				 &error_abort);
}

static struct rig_cpu *first_of_package(struct rig_cpu *cpu)
{
	CPUState *cs;

	CPU_FOREACH(cs)
	{
		if (X86_CPU(cs)->socket_id == X86_CPU(cpu->cs)->socket_id)
			return rig_cpu_of(cs);
	}
	return cpu;
}

bool rig_realize(CPUState *cs, Error **errp)
{
	const char *name = X86_CPU(cs)->rig_pmu ?: "none";
	const struct rig_model *model = rig_model_find(name);
	struct rig_cpu *cpu;

	if (!model) {
		error_setg(errp, "rig-pmu: no CPU '%s'; see tests/rig/qemu/cpus", name);
		return false;
	}
	if (!rig_is_stock(model))
		set_identity(OBJECT(cs), model);
	if (!cs->cpu_index)
		rig_machine_init();
	if (!cs->cpu_index && !(X86_CPU(cs)->env.user_features[FEAT_1_ECX] & CPUID_EXT_HYPERVISOR))
		rig_uncore_create(model);
	if (!cs->cpu_index && model->epc)
		rig_epc_create();

	cpu = g_new0(struct rig_cpu, 1);
	cpu->cs = cs;
	cpu->env = cs->env_ptr;
	cpu->env->rig = cpu;
	cpu->model = model;
	cpu->core = model->small_core && cs->cpu_index % 3 == 2 ? model->small_core : model->core;
	cpu->package = first_of_package(cpu);
	cpu->caches = rig_caches_create();
	cpu->timer = timer_new_ns(QEMU_CLOCK_VIRTUAL, deadline_reached, cpu);
	cpu->state = (struct rig_state){
		.inject_step = NEVER,
		.delayed_time = NEVER,
		.echo_time = NEVER,
		.storm_time = NEVER,
	};
	qemu_mutex_init(&cpu->lock);
	rig_counters_wipe(cpu);
	qemu_register_reset(machine_reset, cpu);
	vmstate_register(NULL, cs->cpu_index, &vmstate_rig, cpu);
	return true;
}
