// SPDX-License-Identifier: MIT
/* Saying who has the CPU or the thread that a measurement wanted. */
#include <fcntl.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "live/live.h"

#define COMMAND_SIZE 80

static struct short_text user_name(uid_t uid)
{
	struct passwd entry, *found = NULL;
	struct short_text name;
	char buffer[1024];

	if (!getpwuid_r(uid, &entry, buffer, sizeof(buffer), &found) && found)
		snprintf(name.text, sizeof(name.text), "%s", found->pw_name);
	else
		snprintf(name.text, sizeof(name.text), "user %u", uid);
	return name;
}

/* It is another user's text, and goes to a terminal. */
static struct long_text command_of(const struct rawpmc_holder *holder)
{
	struct long_text command = {};
	ssize_t length = 0;
	char path[32];
	int fd;

	snprintf(path, sizeof(path), "/proc/%u/cmdline", holder->pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd >= 0) {
		length = read(fd, command.text, COMMAND_SIZE);
		close(fd);
	}
	if (length <= 0)
		length = snprintf(command.text, sizeof(holder->name), "%.15s", holder->name);
	for (ssize_t i = 0; i < length; i++) {
		unsigned char byte = command.text[i];

		if (byte < ' ' || byte > '~')
			command.text[i] = byte ? '?' : i + 1 < length ? ' ' : '\0';
	}
	if (length == COMMAND_SIZE)
		memcpy(command.text + length, "...", sizeof("..."));
	return command;
}

static struct long_text name_of(const struct rawpmc_holder *holder)
{
	struct long_text name = { "another rawpmc measurement" };

	if (holder->pid)
		snprintf(name.text, sizeof(name.text), "'%.*s' (PID %u, run by %s)",
			 COMMAND_SIZE + 3, command_of(holder).text, holder->pid,
			 user_name(holder->uid).text);
	return name;
}

/* A thread that counts itself has no rows, and another user's may be closed to us. */
static bool can_follow(const struct rawpmc_holder *holder, int cpu)
{
	struct rawpmc_reader *reader;

	if (rawpmc_reader_open_one(&reader, cpu, 0, (pid_t)holder->pid))
		return false;
	rawpmc_reader_close(reader);
	return true;
}

int explain_cpu_holder(const struct rawpmc_holder *holder, int cpu)
{
	if (can_follow(holder, cpu))
		return failure(
			-EBUSY,
			"CPU %d is being measured by %s; read along with 'rawpmc follow %s %d', or wait for it to end",
			cpu, name_of(holder).text, SETTING(cpus), cpu);
	return failure(-EBUSY, "CPU %d is being measured by %s; wait for it to end", cpu,
		       name_of(holder).text);
}

int explain_perf_holder(const struct rawpmc_holder *holder, int cpu)
{
	if (cpu < 0)
		return failure(
			-EBUSY,
			"this run needs the whole machine, and perf is using the counters, or a KVM guest or another measurement is; wait for it to end");
	return failure(-EBUSY, "CPU %d is held by %s%s; count on other CPUs, or wait for it to end",
		       cpu, holder->pid ? "a pinned perf event of " : "perf or a KVM guest",
		       holder->pid ? name_of(holder).text : "");
}

int explain_thread_holder(const struct rawpmc_holder *holder, bool own)
{
	if (own && holder->pid == (uint32_t)getpid())
		return failure(
			-EBUSY,
			"this thread is already being counted by its own program, which leaves too few counters; close those first, or name all the events in one call");
	if (own)
		return failure(
			-EBUSY,
			"this program is already being counted by %s, which has counters that it needs; count fewer events in either, or run it outside that one",
			name_of(holder).text);
	return failure(
		-EBUSY,
		"the process is already being counted by %s, which has counters that this run needs; wait for it to end",
		name_of(holder).text);
}
