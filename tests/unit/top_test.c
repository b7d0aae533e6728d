// SPDX-License-Identifier: GPL-2.0
/* The live view, on a pseudo-terminal. */
#include <curses.h>
#include <poll.h>
#include <pty.h>

#include "scratch.h"
#include "top/top.h"

/* What curses believes the screen shows, in the file "screen". */
static void photograph(void)
{
	FILE *file = fopen("screen", "w");
	char line[256];

	for (int y = 0; y < LINES; y++) {
		int length = mvinnstr(y, 0, line, sizeof(line) - 1);

		while (length > 0 && line[length - 1] == ' ')
			length--;
		fprintf(file, "%.*s\n", length, line);
	}
	fclose(file);
}

static int press(struct synth *s, int terminal, const char *key)
{
	if (write(terminal, key, 1) != 1)
		abort();
	/* The kernel hands the byte on in its own time. */
	poll(&(struct pollfd){ .fd = STDIN_FILENO, .events = POLLIN }, 1, 5000);
	return synth_idle(s);
}

TEST_F(scratch, top_shows_rates_scrolls_resizes_and_restores_the_terminal)
{
	struct winsize size = { .ws_row = 24, .ws_col = 80 };
	int terminal, device, log = dup(STDOUT_FILENO);
	struct termios before, after;

	ASSERT_EQ(0, openpty(&terminal, &device, NULL, NULL, &size));
	setenv("TERM", "xterm", 1);
	setenv("LC_ALL", "C", 1);
	unsetenv("LINES");
	unsetenv("COLUMNS");
	tcgetattr(device, &before);
	fflush(stdout);
	dup2(device, STDIN_FILENO);
	dup2(device, STDOUT_FILENO);

	synth_init(S, 2, 250 * MS);
	add_share(S, "m");
	S->status = top_sink_open(&S->sink, synth_session(S, 0));
	synth_start(S);
	synth_tick(S, 0, 2000, 0);
	synth_tick(S, 0, 1000, 0);
	synth_idle(S);
	photograph();
	rename("screen", "large");
	ioctl(terminal, TIOCSWINSZ, &(struct winsize){ .ws_row = 5, .ws_col = 30 });
	raise(SIGWINCH);
	synth_idle(S);
	press(S, terminal, " ");
	photograph();
	S->status = press(S, terminal, "q");
	synth_finish(S);
	tcgetattr(device, &after);
	dup2(log, STDOUT_FILENO);

	EXPECT_EQ(SINK_ENOUGH, S->status);
	EXPECT_IN("large", "CPU 2 a 4k 8k 3k #+\nb 0 0 0 __\nm 0.0% 0.0% __\nCPU 3 a - -\n");
	EXPECT_IN("screen", "peak\nCPU 2 m 0.0% 0.0%\nCPU 3 a - -\nq quits; arrows");
	EXPECT_EQ(before.c_lflag, after.c_lflag);
	EXPECT_IN("err", "a 3,000\n");
}

TEST_F(scratch, top_needs_a_terminal)
{
	ASSERT_TRUE(freopen("/dev/null", "r", stdin));
	EXPECT_EQ(STATUS_USAGE, top_sink_open(&S->sink, synth_session(S, 0)));
	EXPECT_IN("err", "top needs a terminal");
	rawpmc_session_close(S->session);
}

TEST_HARNESS_MAIN
