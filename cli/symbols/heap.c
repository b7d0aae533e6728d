// SPDX-License-Identifier: GPL-2.0
/* The program can write or cut the file as it likes, so it is never mapped here. */
#include <fcntl.h>
#include <unistd.h>

#include "symbols/heap.h"

#define BATCH 256
/* After this long, an entry's writer is taken to have been killed. */
#define PATIENCE_NS NS_PER_SEC

struct heap_reader {
	int fd;
	char *path, *setting;
	uint64_t tail;
	uint64_t stuck_ns; /* since when the entry at the tail has been unfinished, or 0 */
	bool was_read, abandoned;
	bool taken[HEAP_RING_ENTRIES]; /* of those after the tail */
};

int heap_open(struct heap_reader **result)
{
	struct heap_reader *reader = g_new0(struct heap_reader, 1);
	int err;

	*result = reader;
	reader->path = g_strdup("/dev/shm/rawpmc-heap.XXXXXX");
	reader->fd = mkostemp(reader->path, O_CLOEXEC);
	/* A page that could not be had later would kill the program. */
	err = reader->fd < 0 ? errno : posix_fallocate(reader->fd, 0, sizeof(struct heap_ring));
	reader->setting = g_strconcat(HEAP_RING_VARIABLE "=", reader->path, NULL);
	return err ? fail("--heap needs %zu MiB in /dev/shm: %s", sizeof(struct heap_ring) >> 20,
			  strerror(err)) :
		     STATUS_OK;
}

void heap_close(struct heap_reader *reader)
{
	if (!reader)
		return;
	if (reader->abandoned)
		print_error(
			"warning: the allocator hook waited too long for rawpmc and stopped, so later blocks have no names");
	else if (reader->was_read && !reader->tail)
		note("--heap saw no allocation; the program has to be linked dynamically, and to use malloc()");
	if (reader->fd >= 0) {
		/* A process that outlives the run must not wait for room. */
		pwrite(reader->fd, &(__u64){ true }, sizeof(__u64),
		       offsetof(struct heap_ring, header.abandoned));
		unlink(reader->path);
		close(reader->fd);
	}
	free(reader->setting);
	free(reader->path);
	free(reader);
}

char *heap_setting(const struct heap_reader *reader)
{
	return reader ? reader->setting : NULL;
}

static void read_batch(struct heap_reader *reader, uint64_t position, size_t count,
		       void (*found)(void *context, const struct heap_entry *entry), void *context)
{
	struct heap_entry entries[BATCH];
	size_t first = position % HEAP_RING_ENTRIES, size = count * sizeof(*entries);

	if (pread(reader->fd, entries, size,
		  (off_t)(offsetof(struct heap_ring, entries) + first * sizeof(*entries))) !=
	    (ssize_t)size)
		return;
	for (size_t i = 0; i < count; i++) {
		if (reader->taken[first + i] ||
		    entries[i].checksum != heap_checksum(&entries[i], position + i))
			continue;
		reader->taken[first + i] = true;
		found(context, &entries[i]);
	}
}

static void move_tail(struct heap_reader *reader, uint64_t head)
{
	bool skip = reader->stuck_ns && monotonic_ns() - reader->stuck_ns > PATIENCE_NS;

	while (reader->tail < head && (skip || reader->taken[reader->tail % HEAP_RING_ENTRIES])) {
		reader->taken[reader->tail++ % HEAP_RING_ENTRIES] = false;
		reader->stuck_ns = 0;
		skip = false;
	}
	if (reader->tail < head && !reader->stuck_ns)
		reader->stuck_ns = monotonic_ns();
	pwrite(reader->fd, &reader->tail, sizeof(reader->tail),
	       offsetof(struct heap_ring, header.tail));
}

bool heap_read(struct heap_reader *reader,
	       void (*found)(void *context, const struct heap_entry *entry), void *context)
{
	struct heap_ring_header header = { .abandoned = true };
	uint64_t head;

	if (reader->abandoned || pread(reader->fd, &header, sizeof(header), 0) < 0)
		return false;
	reader->was_read = true;
	head = MIN(header.head, reader->tail + HEAP_RING_ENTRIES);
	for (uint64_t position = reader->tail, end; position < head; position = end) {
		end = MIN(head, position - position % BATCH + BATCH);
		read_batch(reader, position, end - position, found, context);
	}
	if (reader->tail < head)
		move_tail(reader, head);
	reader->abandoned = header.abandoned;
	return !reader->abandoned;
}
