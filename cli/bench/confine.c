// SPDX-License-Identifier: GPL-2.0
/*
 * A pass runs in a child, which takes the counters and then gives up all else: root, its
 * other descriptors, and every system call but the pass's own. However it ends, the last
 * close of its descriptor has the module restore the registers.
 */
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "bench/snippet.h"
#include "process/process.h"

#ifdef __x86_64__
#define OWN_ARCH AUDIT_ARCH_X86_64
#define REG_IP REG_RIP
#define REG_SP REG_RSP
#else
#define OWN_ARCH AUDIT_ARCH_I386
#define REG_IP REG_EIP
#define REG_SP REG_ESP
#endif

/* The one status that the filter lets the child exit with. */
#define EXIT_REPORTED 113
#define SIGNAL_STACK_SIZE (64 * 1024)
#define LOOKS_IN_A_TIMEOUT 4

/* The child's last words. The snippet could have overwritten them, so none is an address to use. */
struct report {
	bool finished;
	int err;
	char error[1024];
	int signal; /* or 0 */
	int code;
	int system_call;
	uintptr_t address, ip, stack;
};

static struct report *report;

static void note_fault(int signal, siginfo_t *info, void *context)
{
	const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

	report->signal = signal;
	report->code = info->si_code;
	report->system_call = info->si_syscall;
	report->address = (uintptr_t)info->si_addr;
	report->ip = registers[REG_IP];
	report->stack = registers[REG_SP];
	_exit(EXIT_REPORTED);
}

static int catch_faults(void)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS };
	static char stack[SIGNAL_STACK_SIZE];
	struct sigaction action = { .sa_sigaction = note_fault,
				    .sa_flags = SA_SIGINFO | SA_ONSTACK };
	sigset_t others;

	/* The parent answers the terminal's signals, and a handler could not return from one. */
	sigfillset(&others);
	for (size_t i = 0; i < ARRAY_SIZE(faults); i++) {
		sigaction(faults[i], &action, NULL);
		sigdelset(&others, faults[i]);
	}
	sigdelset(&others, SIGTSTP);
	sigprocmask(SIG_SETMASK, &others, NULL);
	return sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof(stack) }, NULL);
}

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define IF_EQUAL(value, then_skip, else_skip) \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, then_skip, else_skip)
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)

static int forbid_system_calls(int fd)
{
	struct sock_filter filter[] = {
		LOAD(arch),
		IF_EQUAL(OWN_ARCH, 0, 11),
		LOAD(nr),
		IF_EQUAL(SYS_exit_group, 0, 2),
		LOAD(args[0]),
		IF_EQUAL(EXIT_REPORTED, 6, 7),
		IF_EQUAL(SYS_ioctl, 0, 6),
		LOAD(args[0]),
		IF_EQUAL(fd, 0, 4),
		LOAD(args[1]),
		IF_EQUAL(RAWPMC_IOC_UPDATE_SELF, 1, 0),
		IF_EQUAL(RAWPMC_IOC_PRESET, 0, 1),
		RETURN(SECCOMP_RET_ALLOW),
		RETURN(SECCOMP_RET_TRAP),
	};
	struct sock_fprog program = { ARRAY_SIZE(filter), filter };

	/* Some kernels would otherwise turn on mitigations, which change what a load costs. */
	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	       syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
		       &program);
}

/* A change of user clears the signal for the parent's death, so that comes after it. */
static bool confine_self(int fd, pid_t parent)
{
	for (int other = 0; other < fd; other++)
		close(other);
	closefrom(fd + 1);
	return !invoker_become() && !prctl(PR_SET_PDEATHSIG, SIGKILL) && getppid() == parent &&
	       !prctl(PR_SET_DUMPABLE, 0) && !catch_faults() && !forbid_system_calls(fd);
}

static void be_child(struct rawpmc_bench *bench, unsigned int pass, pid_t parent)
{
	int fd = rawpmc_bench_begin_pass(bench, pass);

	if (fd >= 0 && !confine_self(fd, parent)) {
		report->err = -ENOSYS;
		snprintf(report->error, sizeof(report->error),
			 "cannot confine the snippet: %s; it needs seccomp filters",
			 strerror(errno));
	} else {
		report->err = fd < 0 ? fd : rawpmc_bench_run_pass(bench);
		snprintf(report->error, sizeof(report->error), "%s", rawpmc_last_error());
	}
	report->finished = true;
	_exit(EXIT_REPORTED);
}

static uint64_t cpu_time_ns(pid_t pid)
{
	struct timespec time = {};
	clockid_t clock;

	if (!clock_getcpuclockid(pid, &clock))
		clock_gettime(clock, &time);
	return time.tv_sec * NS_PER_SEC + time.tv_nsec;
}

/* The clock starts with the pass's first run, as touching much memory takes long too. */
static int await_child(const struct rawpmc_bench_info *info, uint64_t earlier_runs, pid_t pid,
		       uint64_t timeout_ns, int *result)
{
	uint64_t seen = 0, since_ns = 0;
	int status = STATUS_OK;

	while (!status && !waitpid(pid, result, WNOHANG)) {
		uint64_t now_ns = cpu_time_ns(pid),
			 runs = __atomic_load_n(info->nr_runs, __ATOMIC_RELAXED) - earlier_runs;

		if (!runs || runs != seen)
			since_ns = now_ns;
		seen = runs;
		if (signals_stop_request())
			status = fail("interrupted before the last pass had ended");
		else if (now_ns > since_ns + timeout_ns)
			status = fail(
				"a run did not end within %s, so the snippet or the init code may loop for ever; if it is only slow, raise --timeout",
				time_text(timeout_ns).text);
		else
			signals_wait(NULL, 0, timeout_ns / LOOKS_IN_A_TIMEOUT);
	}
	if (status) {
		kill(pid, SIGKILL);
		waitpid(pid, NULL, 0);
	}
	return status;
}

static int explain_access(struct rawpmc_bench *bench, const char *place)
{
	unsigned long address = report->address;

	if (!rawpmc_bench_locate(bench, report->stack)->in_stack)
		return fail(
			"%s faulted with a clobbered stack pointer (%#lx); it has to stay in its 1 MiB",
			place, (unsigned long)report->stack);
	if (report->code == SI_KERNEL)
		return fail(
			"%s raised a protection fault: the instruction is privileged, or its address is misaligned or not canonical",
			place);
	if (rawpmc_bench_locate(bench, address)->near_memory)
		return fail("%s faulted outside its scratch memory; see --memory, or unroll less",
			    place);
	return fail("%s faulted on address 0x%lx; only " RAWPMC_BENCH_SCRATCH_REGISTERS
		    " point at memory at first",
		    place, address);
}

/* A trap leaves the instruction pointer after the instruction, which took so many bytes. */
static int explain_fault(struct rawpmc_bench *bench)
{
	unsigned int back = report->signal == SIGSYS ? 2 : report->signal == SIGTRAP;
	g_autofree char *place = g_strdup(rawpmc_bench_locate(bench, report->ip - back)->code);

	if (!place)
		return fail(
			"the snippet left its code, or broke the harness's state: %s at address 0x%lx; it must end by running off its last instruction",
			strsignal(report->signal), (unsigned long)report->ip);
	switch (report->signal) {
	case SIGSYS:
		return fail("%s made system call %d; a snippet may make none", place,
			    report->system_call);
	case SIGILL:
		return fail("%s has an illegal instruction, or one that this CPU lacks", place);
	case SIGFPE:
		return fail("%s divided by zero, or raised another arithmetic exception", place);
	case SIGTRAP:
		return fail("%s hit a breakpoint, or set the trap flag", place);
	default:
		return explain_access(bench, place);
	}
}

static int explain_end(struct rawpmc_bench *bench, int result)
{
	if (report->signal)
		return explain_fault(bench);
	if (WIFSIGNALED(result))
		return fail("the snippet's process was killed: %s", strsignal(WTERMSIG(result)));
	if (!report->finished)
		return fail("the snippet made a system call that ended its process");
	if (!report->err)
		return STATUS_OK;
	print_error("%.*s", (int)sizeof(report->error) - 1, report->error);
	return report->err == -EINVAL ? STATUS_USAGE : STATUS_FAILURE;
}

int run_confined(struct rawpmc_bench *bench, unsigned int pass, uint64_t timeout_ns)
{
	const struct rawpmc_bench_info *info = rawpmc_bench_info(bench);
	uint64_t earlier_runs = *info->nr_runs;
	pid_t parent = getpid(), pid;
	int status, result = 0;

	report = mmap(NULL, sizeof(*report), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	if (report == MAP_FAILED)
		return fail("out of memory");
	pid = fork();
	if (!pid)
		be_child(bench, pass, parent);
	if (pid < 0)
		status = fail("cannot start a process for the snippet: %s", strerror(errno));
	else
		status = await_child(info, earlier_runs, pid, timeout_ns, &result);
	status = status ?: explain_end(bench, result);
	munmap(report, sizeof(*report));
	return status;
}
