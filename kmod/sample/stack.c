// SPDX-License-Identifier: GPL-2.0
/*
 * The call stack of a sample. This runs in NMIs, and a program's stack may hold
 * anything, so memory that cannot be read at once ends the walk.
 */
#include <linux/nospec.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <asm/unwind.h>

#include "measurement_state.h"
#include "sample/sample.h"
#include "source/enclave.h"
#include "task/task.h"

static u64 *addresses_of(struct rawpmc_callchain *chain)
{
	return (u64 *)(chain + 1);
}

static void walk_kernel(struct rawpmc_callchain *chain, unsigned int depth, struct pt_regs *regs)
{
	struct unwind_state state;
	unsigned long address;

	unwind_start(&state, current, regs, NULL);
	for (; !unwind_done(&state); unwind_next_frame(&state)) {
		address = unwind_get_return_address(&state);
		if (!address)
			break;
		if (chain->nr_kernel == depth) {
			chain->flags |= RAWPMC_CALLCHAIN_KERNEL_TRUNCATED;
			return;
		}
		addresses_of(chain)[chain->nr_kernel++] = address;
	}
	if (unwind_error(&state))
		chain->flags |= RAWPMC_CALLCHAIN_KERNEL_TRUNCATED;
}

/*
 * A frame is the caller's frame pointer and the return address, each of @word bytes.
 * Returns whether the chain came to its proper end, a frame pointer of 0.
 */
static __always_inline bool follow_frames(struct rawpmc_callchain *chain, unsigned int depth,
					  struct pt_regs *regs, const size_t word)
{
	u64 *first = addresses_of(chain) + chain->nr_kernel, *end = addresses_of(chain) + depth;
	unsigned long limit = TASK_SIZE_MAX - 2 * word;
	unsigned long frame = regs->bp, callee = regs->sp - 1, address;
	unsigned long __user *top = (void __user *)regs->sp;
	u64 *to = first + 1;
	size_t i;

	/* With four-level paging it is a constant, too wide for array_index_nospec()'s CMP. */
	OPTIMIZER_HIDE_VAR(limit);
	if (!user_access_begin(top, sizeof(chain->top)))
		return false;
	for (i = 0; i < sizeof(chain->top) / sizeof(*top); i++)
		unsafe_get_user(((unsigned long *)chain->top)[i], top + i, out);
	/* Callers lie higher up, which also ends a chain that leads in a circle. */
	for (; to != end; *to++ = address) {
		void __user *at;

		if (frame <= callee)
			break;
		/* Or the compiler joins the tests, with more instructions. */
		OPTIMIZER_HIDE_VAR(frame);
		if (frame >= limit)
			break;
		callee = array_index_nospec(frame, limit);
		at = (void __user *)callee;
		if (word == sizeof(u32)) {
			unsafe_get_user(address, (u32 __user *)at + 1, out);
			unsafe_get_user(frame, (u32 __user *)at, out);
		} else {
			unsafe_get_user(address, (unsigned long __user *)at + 1, out);
			unsafe_get_user(frame, (unsigned long __user *)at, out);
		}
	}
	user_access_end();
	chain->nr_user = to - first;
	return !frame;
out:
	user_access_end();
	chain->nr_user = to - first;
	return false;
}

static bool walk_user(struct rawpmc_callchain *chain, unsigned int depth, struct pt_regs *regs,
		      bool in_kernel)
{
	bool whole;

	/* The kernel may be using other page tables, and only this call can tell. */
	if (in_kernel &&
	    copy_from_user_nmi(chain->top, (void __user *)regs->sp, sizeof(chain->top)))
		return false;
	pagefault_disable();
	if (user_64bit_mode(regs))
		whole = follow_frames(chain, depth, regs, sizeof(u64));
	else
		whole = follow_frames(chain, depth, regs, sizeof(u32));
	pagefault_enable();
	return whole;
}

static void copy_registers(struct rawpmc_user_stack *stack, struct pt_regs *regs)
{
#ifdef CONFIG_X86_64
	if (user_64bit_mode(regs)) {
		*stack = (struct rawpmc_user_stack){
			{ regs->ax, regs->dx, regs->cx, regs->bx, regs->si, regs->di, regs->bp,
			  regs->sp, regs->r8, regs->r9, regs->r10, regs->r11, regs->r12, regs->r13,
			  regs->r14, regs->r15, regs->ip }
		};
		return;
	}
#endif
	*stack = (struct rawpmc_user_stack){ { regs->ax, regs->cx, regs->dx, regs->bx, regs->sp,
					       regs->bp, regs->si, regs->di, regs->ip } };
}

static void copy_user_stack(struct rawpmc_record *record, unsigned int size, struct pt_regs *regs)
{
	struct rawpmc_user_stack *stack = rawpmc_record_next_data(record);

	copy_registers(stack, regs);
	/* A copy that would reach past the end of user memory is refused as a whole. */
	size = min_t(unsigned long, size, TASK_SIZE_MAX - min(regs->sp, TASK_SIZE_MAX));
	size -= copy_from_user_nmi(stack + 1, (void __user *)regs->sp, size);
	rawpmc_record_close_part(record, RAWPMC_PART_USER_STACK,
				 sizeof(*stack) + ALIGN_DOWN(size, sizeof(u64)));
}

/* In an exec, the registers are the old program's, and the memory may be the new one's. */
static struct pt_regs *user_regs(struct pt_regs *regs)
{
	if (regs && user_mode(regs))
		return regs;
	if (!current->mm || current->in_execve || (current->flags & (PF_KTHREAD | PF_IO_WORKER)))
		return NULL;
	regs = task_pt_regs(current);
	return user_mode(regs) ? regs : NULL;
}

inline bool rawpmc_may_read_current(const struct rawpmc_cpu *cpu)
{
	return (cpu->measurement->params.flags & RAWPMC_CONFIG_ANY_TASK) ||
	       rawpmc_current_is_open(&rawpmc_cpu_thread(cpu)->identity);
}

void rawpmc_stack_add(const struct rawpmc_cpu *cpu, struct rawpmc_record *record,
		      const struct rawpmc_site *site, struct pt_regs *regs)
{
	const struct rawpmc_params *params = &cpu->measurement->params;
	struct rawpmc_callchain *chain = rawpmc_record_next_data(record);
	unsigned int depth = params->stack_depth;
	bool own = !rawpmc_thread_is_arriving(cpu);
	struct pt_regs *user = own ? user_regs(regs) : NULL;

	*chain = (struct rawpmc_callchain){};
	if ((site->flags & RAWPMC_SITE_KERNEL) && site->ip) {
		addresses_of(chain)[chain->nr_kernel++] = site->ip;
		if (own && regs)
			walk_kernel(chain, depth, regs);
		else
			chain->flags |= RAWPMC_CALLCHAIN_KERNEL_TRUNCATED;
	}

	if (user && (chain->nr_kernel == depth || !rawpmc_may_read_current(cpu))) {
		chain->flags |= RAWPMC_CALLCHAIN_USER_TRUNCATED;
		user = NULL;
	}
	if (user) {
		addresses_of(chain)[chain->nr_kernel] = user->ip;
		chain->nr_user = 1;
		if (!user_64bit_mode(user))
			chain->flags |= RAWPMC_CALLCHAIN_32BIT;
		if (!params->stack_size && !walk_user(chain, depth, user, user != regs))
			chain->flags |= RAWPMC_CALLCHAIN_USER_TRUNCATED;
	}
	rawpmc_record_close_part(record, RAWPMC_PART_CALLCHAIN,
				 sizeof(*chain) +
					 (chain->nr_kernel + chain->nr_user) * sizeof(u64));
	if (user && params->stack_size)
		copy_user_stack(record, params->stack_size, user);
}

/* The kernel's work for an enclave, such as paging, has it as a caller. */
void rawpmc_stack_add_enclave(const struct rawpmc_cpu *cpu, struct rawpmc_record *record,
			      const struct rawpmc_site *site, struct pt_regs *regs)
{
	unsigned int depth = cpu->measurement->params.stack_depth;
	struct pt_regs *user = rawpmc_thread_is_arriving(cpu) ? NULL : user_regs(regs);

	if (user && rawpmc_left_enclave(user) && (depth || !(site->flags & RAWPMC_SITE_KERNEL)))
		rawpmc_enclave_add(record, depth, rawpmc_may_read_current(cpu), user);
}
