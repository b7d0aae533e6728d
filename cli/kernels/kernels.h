/* SPDX-License-Identifier: GPL-2.0 */
/* Loops of known operations and bytes, in the widest vectors that this CPU has. */
#ifndef CLI_KERNELS_H
#define CLI_KERNELS_H

#include "util/util.h"

#define LINE_BYTES 64

enum arithmetic {
	VECTOR_DOUBLE,
	VECTOR_SINGLE,
	SCALAR_DOUBLE,
	NR_ARITHMETICS
};

enum stream {
	STREAM_READ,
	STREAM_UPDATE, /* each line is read, and written back */
	NR_STREAMS
};

/* Memory that the caches cannot hold. */
struct buffer {
	void *bytes; /* or NULL */
	size_t size;
};

/* Such as "AVX with FMA". */
const char *vector_name(void);

/* Multiplications and additions that wait for nothing. Returns the number of operations. */
double run_arithmetic(enum arithmetic arithmetic, unsigned long turns);

/*
 * For this thread, which is bound to @cpu, while each of @busy has one too. That is NULL if no
 * other CPU has. Returns false without memory.
 */
bool buffer_open(struct buffer *buffer, unsigned int cpu, const struct cpuset *busy);
void buffer_close(struct buffer *buffer);

/* One pass. Returns the bytes that it moves to and from memory. */
double run_stream(enum stream stream, const struct buffer *buffer);

#endif /* CLI_KERNELS_H */
