// SPDX-License-Identifier: GPL-2.0
/* The table of triggers. */
#include "measurement_state.h"
#include "trigger/trigger.h"

/* The timer is last, as it sets its alarm by what the others need. */
static const struct rawpmc_trigger *const triggers[] = {
	&rawpmc_overflow_trigger, &rawpmc_precise_trigger,   &rawpmc_mark_trigger,
	&rawpmc_rotation_trigger, &rawpmc_threshold_trigger, &rawpmc_timer_trigger,
};

static void exit_first(unsigned int count)
{
	while (count--)
		if (triggers[count]->exit)
			triggers[count]->exit();
}

int rawpmc_triggers_init(void)
{
	unsigned int i;
	int err;

	for (i = 0; i < ARRAY_SIZE(triggers); i++) {
		err = triggers[i]->init ? triggers[i]->init() : 0;
		if (err) {
			exit_first(i);
			return err;
		}
	}
	return 0;
}

void rawpmc_triggers_exit(void)
{
	exit_first(ARRAY_SIZE(triggers));
}

void rawpmc_triggers_prepare(struct rawpmc_cpu *cpu)
{
	unsigned int i;

	cpu->triggers.slow_samples =
		cpu->measurement->params.flags & (RAWPMC_CONFIG_IP | RAWPMC_CONFIG_STOP_ABOVE |
						  RAWPMC_CONFIG_SPLIT | RAWPMC_CONFIG_FREEZE);
	for (i = 0; i < ARRAY_SIZE(triggers); i++)
		triggers[i]->prepare(cpu);
}

void rawpmc_triggers_start(struct rawpmc_cpu *cpu, u64 now)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(triggers); i++)
		if (triggers[i]->start)
			triggers[i]->start(cpu, now);
}

void rawpmc_triggers_stop(struct rawpmc_cpu *cpu)
{
	unsigned int i = ARRAY_SIZE(triggers);

	while (i--)
		if (triggers[i]->stop)
			triggers[i]->stop(cpu);
}
