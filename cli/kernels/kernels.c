// SPDX-License-Identifier: GPL-2.0
/* They are in assembly, so that no compiler or flag changes what they do. */
#include <string.h>
#include <sys/mman.h>

#include "kernels/kernels.h"

#define CACHE_MULTIPLE 4
#define LEAST_BUFFER (8 << 20)
#define BUFFER_UNIT (2 << 20)
#define LAST_CACHE_INDEX 3
#define VECTORS_IN_A_TURN 8

/* clang-format off */
#ifdef __x86_64__
#define EVENS "0,2,4,6,8,10,12"
#define ODDS "1,3,5,7,9,11,13"
#define ACCUMULATORS 14
#define ZERO "15"
#define RUN(...) \
	({ asm volatile(__VA_ARGS__ : "cc", "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", \
			"xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", \
			"xmm13", "xmm14", "xmm15"); })
#else
#define EVENS "0,2,4"
#define ODDS "1,3,5"
#define ACCUMULATORS 6
#define ZERO "7"
#define RUN(...) \
	({ asm volatile(__VA_ARGS__ : "cc", "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", \
			"xmm5", "xmm6", "xmm7"); })
#endif
#define WITH_SSE __attribute__((target("sse")))

#define EACH(list, instruction) ".irp n," list "\n" instruction "\n.endr\n"
#define TWO_OPERANDS(operation, reg) operation " %%" reg ZERO ", %%" reg "\\n"
#define THREE_OPERANDS(operation, reg) "v" operation " %%" reg ZERO ", %%" reg "\\n, %%" reg "\\n"
#define SSE_CLEAR EACH(EVENS "," ODDS "," ZERO, "xorps %%xmm\\n, %%xmm\\n")
#define AVX_CLEAR "vzeroall\n"

/* All values are zero, which is never slow as a denormal is. */
#define ARITHMETIC(name, clear, first, second)                                                   \
	static WITH_SSE void name(unsigned long turns)                                           \
	{                                                                                        \
		RUN(clear "1:\n" EACH(EVENS, first) EACH(ODDS, second)                           \
		    "dec %0; jnz 1b\n" clear : "+r"(turns) : "i"(0));                            \
	}

#define STREAM(name, clear, width, instructions)                                                 \
	static WITH_SSE void name(const char *at, const char *end)                               \
	{                                                                                        \
		RUN("1:\n" EACH("0,1,2,3,4,5,6,7", instructions)                                 \
		    "add %2, %0; cmp %1, %0; jb 1b\n" clear                                      \
		    : "+r"(at) : "r"(end), "i"(VECTORS_IN_A_TURN * (width)));                    \
	}

#define KERNELS(isa, title, width, operations, clear, form, first, second, move, reg)            \
	ARITHMETIC(isa##_pd, clear, form(first "pd", reg), form(second "pd", reg))               \
	ARITHMETIC(isa##_ps, clear, form(first "ps", reg), form(second "ps", reg))               \
	ARITHMETIC(isa##_sd, clear, form(first "sd", "xmm"), form(second "sd", "xmm"))           \
	STREAM(isa##_read, clear, width, move " \\n*" #width "(%0), %%" reg "\\n")               \
	STREAM(isa##_update, clear, width, move " \\n*" #width "(%0), %%" reg "\\n\n"            \
					   move " %%" reg "\\n, \\n*" #width "(%0)")             \
	static const struct vectors isa##_vectors = { title, width, operations,                  \
		{ isa##_pd, isa##_ps, isa##_sd }, { isa##_read, isa##_update } }

struct vectors {
	const char *name;
	unsigned int bytes;
	unsigned int operations; /* of an instruction, on each element */
	void (*arithmetic[NR_ARITHMETICS])(unsigned long turns);
	void (*streams[NR_STREAMS])(const char *at, const char *end);
};

KERNELS(sse2, "SSE2", 16, 1, SSE_CLEAR, TWO_OPERANDS, "mul", "add", "movaps", "xmm");
KERNELS(avx, "AVX", 32, 1, AVX_CLEAR, THREE_OPERANDS, "mul", "add", "vmovaps", "ymm");
KERNELS(fma, "AVX with FMA", 32, 2, AVX_CLEAR, THREE_OPERANDS, "fmadd231", "fmadd231", "vmovaps", "ymm");
KERNELS(avx512, "AVX-512", 64, 2, AVX_CLEAR, THREE_OPERANDS, "fmadd231", "fmadd231", "vmovaps", "zmm");
/* clang-format on */

static const struct vectors *widest(void)
{
	if (__builtin_cpu_supports("avx512f"))
		return &avx512_vectors;
	if (__builtin_cpu_supports("fma"))
		return &fma_vectors;
	return __builtin_cpu_supports("avx") ? &avx_vectors : &sse2_vectors;
}

const char *vector_name(void)
{
	return widest()->name;
}

double run_arithmetic(enum arithmetic arithmetic, unsigned long turns)
{
	const struct vectors *vectors = widest();
	size_t elements = arithmetic == VECTOR_DOUBLE ? vectors->bytes / sizeof(double) :
			  arithmetic == VECTOR_SINGLE ? vectors->bytes / sizeof(float) :
							1;

	vectors->arithmetic[arithmetic](turns);
	return (double)turns * ACCUMULATORS * vectors->operations * (double)elements;
}

/* Its part of the last level, of which the other busy CPUs there have theirs. */
static size_t cache_share(unsigned int cpu, const struct cpuset *busy)
{
	for (int index = LAST_CACHE_INDEX; index; index--) {
		g_autofree char *list =
			g_strdup_printf("cpu%u/cache/index%d/shared_cpu_list", cpu, index);
		g_autofree char *path =
			g_strdup_printf("/sys/devices/system/cpu/cpu%u/cache/index%d/size", cpu,
					index);
		g_autofree char *kibibytes = NULL;
		struct cpuset sharing;
		unsigned int count = 0;

		if (!g_file_get_contents(path, &kibibytes, NULL, NULL))
			continue;
		cpuset_from_sysfs(&sharing, list);
		for_each_in_cpuset(other, &sharing)
			count += busy && cpuset_has(busy, other);
		return strtoul(kibibytes, NULL, 10) * 1024 / (count ?: 1);
	}
	return 0;
}

bool buffer_open(struct buffer *buffer, unsigned int cpu, const struct cpuset *busy)
{
	size_t size = MAX(CACHE_MULTIPLE * cache_share(cpu, busy), LEAST_BUFFER);

	buffer->size = size - size % BUFFER_UNIT;
	buffer->bytes = mmap(NULL, buffer->size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (buffer->bytes == MAP_FAILED) {
		buffer->bytes = NULL;
		return false;
	}
	madvise(buffer->bytes, buffer->size, MADV_HUGEPAGE);
	/* Some cores do not write back a line of zeros that is still zero. */
	for (size_t at = 0; at < buffer->size; at += LINE_BYTES)
		((char *)buffer->bytes)[at] = 1;
	return true;
}

void buffer_close(struct buffer *buffer)
{
	if (buffer->bytes)
		munmap(buffer->bytes, buffer->size);
}

double run_stream(enum stream stream, const struct buffer *buffer)
{
	widest()->streams[stream](buffer->bytes, (char *)buffer->bytes + buffer->size);
	return (double)buffer->size * (stream == STREAM_UPDATE ? 2 : 1);
}
