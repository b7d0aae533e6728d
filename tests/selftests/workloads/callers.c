// SPDX-License-Identifier: GPL-2.0
/* callers MODE TURNS: spend that many turns of a loop under a known call stack. */
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAMED \
	__attribute__((noipa, optimize("no-omit-frame-pointer", "no-optimize-sibling-calls")))
#define BARE __attribute__((noipa, optimize("omit-frame-pointer", "no-optimize-sibling-calls")))
#define PAGE 4096

static unsigned long turns;

static inline __attribute__((always_inline)) void count_down(unsigned long count)
{
	asm volatile("1: dec %0; jnz 1b" : "+r"(count));
}

/* Like most leaves, it has no frame even among functions that do. */
static BARE void leaf(void)
{
	count_down(turns / 4);
}

static FRAMED void often(void)
{
	for (int i = 0; i < 3; i++)
		leaf();
}

static FRAMED void seldom(void)
{
	leaf();
}

static FRAMED void framed(void)
{
	often();
	seldom();
}

static BARE void bare_often(void)
{
	for (int i = 0; i < 3; i++)
		leaf();
}

static BARE void bare_seldom(void)
{
	leaf();
}

static BARE void bare(void)
{
	bare_often();
	bare_seldom();
}

static FRAMED void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		framed();
}

static FRAMED void deep(void)
{
	recurse(600);
}

static BARE void handler(int signal)
{
	bare();
}

static BARE void signalled(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
}

static FRAMED void kernel(void)
{
	static char buffer[1 << 16];
	FILE *zero = fopen("/dev/zero", "r");

	for (unsigned long done = 0; done < turns; done += sizeof(buffer) / 8)
		if (read(fileno(zero), buffer, sizeof(buffer)) < 0)
			exit(1);
}

static BARE void spin_with(const void *frame, unsigned long count)
{
#ifdef __x86_64__
	asm volatile("xchg %1, %%rbp; 1: dec %0; jnz 1b; xchg %1, %%rbp"
		     : "+a"(count), "+d"(frame));
#else
	asm volatile("xchg %1, %%ebp; 1: dec %0; jnz 1b; xchg %1, %%ebp"
		     : "+a"(count), "+d"(frame));
#endif
}

/* Frame pointers into nothing, the kernel, a circle, and a page that is not in memory. */
static FRAMED void wild(void)
{
	char room[3 * PAGE], *absent = room + PAGE - (unsigned long)room % PAGE;
	const void *circle[2] = { circle, (char *)seldom + 1 };
	const void *frames[] = { (void *)1, (void *)-PAGE, (void *)(-1UL / 2), circle, absent };
	unsigned char present;

	if (madvise(absent, PAGE, MADV_DONTNEED))
		exit(1);
	for (int i = 0; i < 5; i++)
		spin_with(frames[i], turns / 5);
	if (mincore(absent, PAGE, &present) || present & 1)
		exit(1);
}

/* Python 3.12's interpreter, which a trampoline of the runtime's own making calls. */
static BARE void _PyEval_EvalFrameDefault(void)
{
	bare();
}

static void name_code(const void *code, const char *mode, const char *name)
{
	char path[32];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, mode);
	fprintf(map, "%lx 10 %s\n", (unsigned long)code, name);
	if (fclose(map))
		exit(1);
}

/* As a runtime does: write code, name it in a map, and only then make it executable. */
static void *generate(void)
{
	/* 1: dec %eax; jnz 1b; ret */
	static const unsigned char loop[] = { 0xff, 0xc8, 0x75, 0xfc, 0xc3 };
	void *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, loop, sizeof(loop));
	name_code(code, "w", "Script::<hot loop>");
	if (mprotect(code, PAGE, PROT_READ | PROT_EXEC))
		exit(1);
	return code;
}

static FRAMED void run_code(void *code)
{
	unsigned long count = turns;

	asm volatile("call *%1" : "+a"(count) : "r"(code) : "memory");
}

static FRAMED void generated(void)
{
	run_code(generate());
}

static BARE void interpreted(void)
{
#ifdef __x86_64__
	/* sub $8, %rsp; call *%rdi; add $8, %rsp; ret */
	static const char stub[] = "\x48\x83\xec\x08\xff\xd7\x48\x83\xc4\x08\xc3";
	void *code = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, stub, sizeof(stub));
	name_code(code, "w", "py::work");
	if (mprotect(code, PAGE, PROT_READ | PROT_EXEC))
		exit(1);
	((void (*)(void (*)(void)))code)(_PyEval_EvalFrameDefault);
#else
	_PyEval_EvalFrameDefault();
#endif
}

/* Only a grandchild runs the code. Its ancestor then reuses the address, in its own memory. */
static FRAMED void run_in_grandchild(bool stop)
{
	void *code = generate();

	for (int generation = 0; generation < 2; generation++) {
		if (!fork())
			continue;
		wait(NULL);
		if (generation)
			_exit(0);
		usleep(200000);
		name_code(code, "a", "Script::<other>");
		return;
	}
	if (stop) {
		printf("%d\n", getpid());
		fflush(stdout);
		raise(SIGSTOP);
	}
	run_code(code);
	_exit(0);
}

static FRAMED void forked(void)
{
	run_in_grandchild(false);
}

/* The grandchild prints its PID and stops itself. */
static FRAMED void preforked(void)
{
	run_in_grandchild(true);
}

static FRAMED void *named_thread(void *function)
{
	pthread_setname_np(pthread_self(), function == often ? "busy" : "calm");
	((void (*)(void))function)();
	return NULL;
}

static FRAMED void threads(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, named_thread, often);
	pthread_join(thread, NULL);
	pthread_create(&thread, NULL, named_thread, seldom);
	pthread_join(thread, NULL);
}

static FRAMED void *outlive(void *main_thread)
{
	pthread_join((pthread_t)main_thread, NULL);
	raise(SIGSTOP);
	framed();
	exit(0);
}

/* It stops itself once its main thread has exited. */
static FRAMED void headless(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, outlive, (void *)pthread_self());
	pthread_exit(NULL);
}

FRAMED int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = { { "framed", framed },	  { "bare", bare },
		      { "deep", deep },		  { "signalled", signalled },
		      { "kernel", kernel },	  { "wild", wild },
		      { "generated", generated }, { "threads", threads },
		      { "headless", headless },	  { "forked", forked },
		      { "preforked", preforked }, { "interpreted", interpreted } };

	for (size_t i = 0; argc == 3 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name))
			continue;
		turns = strtoul(argv[2], NULL, 10);
		modes[i].run();
		return 0;
	}
	return 2;
}
