/* SPDX-License-Identifier: GPL-2.0 */
/* Recordings of made-up call stacks. Their functions are letters, which a JIT map names. */
#ifndef TESTS_LETTERS_H
#define TESTS_LETTERS_H

#include "scratch.h"
#include "sampling.h"

#define CODE 0x100000
#define HOSTILE "=<b>&\"x\";\033[2J\xff"

static inline const char *map_path(void)
{
	static char path[32];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	return path;
}

/* With all that an editor may do to it, and a line that a later one overrides. */
static inline void write_map(void)
{
	FILE *map = fopen(map_path(), "w");

	fprintf(map, "\xef\xbb\xbf%x 10 main\r\n\nrubbish\n%x 10 old\n", CODE + 16 * 'm',
		CODE + 16 * 'a');
	for (const char *letter = "abcdefgijkl"; *letter; letter++)
		fprintf(map, "0x%x  0x10 %c\n", CODE + 16 * *letter, *letter);
	fprintf(map, "%x 10 " HOSTILE, CODE + 16 * 'h');
	fclose(map);
}

static inline void start(struct synth *s, const char *path)
{
	synth_init(s, 1, MS);
	add_share(s, "share");
	start_sampling(s, path, RAWPMC_CONFIG_STACK);
	tracker_add_mapping(s->tracker, &(struct mapping){ getpid(), CODE, 2 * CODE, .name = "" },
			    0, -1);
}

static inline void stop(struct synth *s)
{
	write_map();
	stop_sampling(s);
	unlink(map_path());
}

/* The sampled function comes first. A '.' ends a stack early, and '?' is no code. */
static inline void samples(struct synth *s, int count, const char *letters, uint64_t a, uint64_t b)
{
	struct rawpmc_callchain chain = { .nr_user = strcspn(letters, ".") };
	uint64_t addresses[16];

	if (letters[chain.nr_user])
		chain.flags = RAWPMC_CALLCHAIN_USER_TRUNCATED;
	/* A return address lies just past the end of its function. */
	for (int i = 0; i < chain.nr_user; i++)
		addresses[i] = letters[i] == '?' ? 1 : CODE + 16 * letters[i] + (i ? 16 : 0);
	while (count--) {
		synth_count(s, 0, a, b);
		sample_chain(s, (struct rawpmc_site){ *addresses, getpid(), getpid() }, chain,
			     addresses, chain.nr_user);
	}
}

#endif /* TESTS_LETTERS_H */
