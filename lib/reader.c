// SPDX-License-Identifier: MIT
/* Reading a ring, by the protocol that <linux/rawpmc.h> draws. */
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "internal.h"

struct rawpmc_reader {
	const struct rawpmc_ring_header *ring;
	const char *slots;
	uint32_t slot_size;
	uint32_t nr_slots;
	uint32_t position; /* of the next record, modulo 2^32 like the head */
	bool has_read;
	uint64_t next_seq;
	uint64_t missed;
	int fd;
	size_t map_size;
	size_t name_size; /* of the pieces so far, for the record to come */
	char name[RAWPMC_LONG_NAME_SIZE];
	struct rawpmc_record copy[];
};

/* (B) Pairs with the writer's store-release. */
static uint32_t load_head(const struct rawpmc_reader *reader)
{
	return __atomic_load_n(&reader->ring->head, __ATOMIC_ACQUIRE);
}

static void read_barrier(void)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
}

static uint64_t load_seq(const struct rawpmc_record *slot)
{
	return *(const volatile __u64 *)&slot->seq;
}

int rawpmc_reader_from_memory(struct rawpmc_reader **reader, const struct rawpmc_ring_header *ring)
{
	uint32_t nr_slots = ring->params.nr_slots;

	*reader = NULL;
	if (ring->size < RAWPMC_RING_HEADER_SIZE_V1 ||
	    ring->slot_size < sizeof(struct rawpmc_record) || nr_slots < RAWPMC_MIN_SLOTS ||
	    (nr_slots & (nr_slots - 1)))
		return -EPROTO;
	*reader = calloc(1, sizeof(**reader) + ring->slot_size +
				    RAWPMC_PART_SPACE(RAWPMC_LONG_NAME_SIZE));
	if (!*reader)
		return -ENOMEM;

	(*reader)->ring = ring;
	(*reader)->slots = (const char *)ring + ring->slots_offset;
	(*reader)->slot_size = ring->slot_size;
	(*reader)->nr_slots = nr_slots;
	(*reader)->fd = -1;
	rawpmc_reader_seek_oldest(*reader);
	return 0;
}

int rawpmc_reader_open_one(struct rawpmc_reader **reader, unsigned int cpu, uint64_t id, pid_t pid)
{
	struct rawpmc_join join = { .size = sizeof(join), .cpu = cpu, .id = id, .pid = pid };
	int fd = open(RAWPMC_DEVICE, O_RDONLY | O_CLOEXEC);
	void *ring;
	int err;

	*reader = NULL;
	if (fd < 0)
		return -errno;
	err = rawpmc_ioctl(fd, RAWPMC_IOC_JOIN, &join);
	if (err)
		goto close_fd;
	ring = mmap(NULL, join.map_size, PROT_READ, MAP_SHARED, fd, 0);
	if (ring == MAP_FAILED) {
		err = -errno;
		goto close_fd;
	}
	err = rawpmc_reader_from_memory(reader, ring);
	if (err)
		goto unmap;

	(*reader)->fd = fd;
	(*reader)->map_size = join.map_size;
	return 0;

unmap:
	munmap(ring, join.map_size);
close_fd:
	close(fd);
	return err;
}

int rawpmc_reader_open(struct rawpmc_reader **reader, unsigned int cpu)
{
	return rawpmc_reader_open_one(reader, cpu, 0, 0);
}

void rawpmc_reader_close(struct rawpmc_reader *reader)
{
	if (reader && reader->fd >= 0) {
		munmap((void *)reader->ring, reader->map_size);
		close(reader->fd);
	}
	free(reader);
}

const struct rawpmc_ring_header *rawpmc_reader_header(const struct rawpmc_reader *reader)
{
	return reader->ring;
}

const struct rawpmc_event *rawpmc_reader_events(const struct rawpmc_reader *reader)
{
	return (const void *)((const char *)reader->ring + reader->ring->events_offset);
}

static int copy_section(const struct rawpmc_reader *reader, const struct rawpmc_section *section,
			unsigned int index, void *to, size_t size, size_t min_size)
{
	const char *first = (const char *)reader->ring + section->offset;

	if (size < min_size)
		return -EINVAL;
	rawpmc_copy_sized(to, size, first + (size_t)index * section->size, section->size);
	return section->size ? 0 : -EOPNOTSUPP;
}

int rawpmc_reader_get_config(const struct rawpmc_reader *reader, struct rawpmc_config *config,
			     size_t size)
{
	int err =
		copy_section(reader, &reader->ring->config, 0, config, size, RAWPMC_CONFIG_SIZE_V1);

	if (!err)
		config->size = size;
	return err;
}

const struct rawpmc_cgroup *rawpmc_reader_get_cgroup(const struct rawpmc_reader *reader,
						     unsigned int index)
{
	const struct rawpmc_section *section = &reader->ring->cgroups;
	struct rawpmc_config config;

	if (rawpmc_reader_get_config(reader, &config, sizeof(config)) || index >= config.nr_cgroups)
		return NULL;
	return (const void *)((const char *)reader->ring + section->offset +
			      (size_t)index * section->size);
}

int rawpmc_reader_get_cpu(const struct rawpmc_reader *reader, struct rawpmc_cpu_config_ext *cpu,
			  size_t size)
{
	return copy_section(reader, &reader->ring->cpu_ext, 0, cpu, size, sizeof(cpu->base));
}

int rawpmc_reader_get_pmu(const struct rawpmc_reader *reader, struct rawpmc_pmu_info_ext *info,
			  size_t size)
{
	int err = copy_section(reader, &reader->ring->pmu_ext, 0, info, size, sizeof(info->base));

	if (!err)
		info->base.size = size;
	return err;
}

int rawpmc_reader_get_event(const struct rawpmc_reader *reader, unsigned int index,
			    struct rawpmc_event_ext *event, size_t size)
{
	if (index >= reader->ring->params.nr_events)
		return -ENOENT;
	return copy_section(reader, &reader->ring->events_ext, index, event, size,
			    sizeof(event->base));
}

static int ask_status(const struct rawpmc_reader *reader, unsigned long command, void *status)
{
	return reader->fd < 0 ? -EOPNOTSUPP : rawpmc_ioctl(reader->fd, command, status);
}

int rawpmc_reader_get_status(const struct rawpmc_reader *reader, struct rawpmc_status *status,
			     size_t size)
{
	int err = rawpmc_init_sized(status, size, RAWPMC_STATUS_SIZE_V1);

	return err ?: ask_status(reader, RAWPMC_IOC_READER_STATUS, status);
}

int rawpmc_reader_get_thread_status(const struct rawpmc_reader *reader, unsigned int index,
				    struct rawpmc_thread_status *status, size_t size)
{
	int err = rawpmc_init_sized(status, size, RAWPMC_THREAD_STATUS_SIZE_V1);

	if (err)
		return err;
	status->index = index;
	return ask_status(reader, RAWPMC_IOC_THREAD_STATUS, status);
}

static const struct rawpmc_record *slot_at(const struct rawpmc_reader *reader, uint32_t position)
{
	size_t index = position & (reader->nr_slots - 1);

	return (const void *)(reader->slots + index * reader->slot_size);
}

static bool in_reach(const struct rawpmc_reader *reader)
{
	return load_head(reader) - reader->position - 1 < reader->nr_slots - 1;
}

static bool copy_record(struct rawpmc_reader *reader)
{
	const struct rawpmc_record *slot = slot_at(reader, reader->position);
	uint64_t seq = load_seq(slot);
	uint32_t size;

	read_barrier();
	if (!in_reach(reader))
		return false;
	/* The sizes themselves may be torn. */
	size = *(const volatile __u16 *)&slot->size + *(const volatile __u16 *)&slot->parts_size;
	memcpy(reader->copy, slot, size < reader->slot_size ? size : reader->slot_size);
	/* (A) Pairs with the writer's barrier before it fills a slot. */
	read_barrier();
	return in_reach(reader) && load_seq(slot) == seq;
}

static bool copy_next(struct rawpmc_reader *reader)
{
	uint32_t keep = reader->nr_slots - 1;

	for (;;) {
		uint32_t head = load_head(reader);

		if (head == reader->position)
			return false;
		if (head - reader->position > keep)
			reader->position = head - keep;
		if (copy_record(reader))
			break;
		/* Lapped in the middle of a copy: get further ahead of the writer. */
		keep = reader->nr_slots / 2;
	}
	reader->position++;
	return true;
}

/* Returns false if pieces before this one are missing. */
static bool take_piece(struct rawpmc_reader *reader)
{
	const struct rawpmc_part *part =
		rawpmc_record_find_part(reader->copy, RAWPMC_PART_NAME_PIECE);
	const uint8_t *piece = part ? rawpmc_part_data(part) : NULL;

	if (!piece || !part->size || piece[0] != reader->name_size ||
	    reader->name_size + part->size - 1 > sizeof(reader->name))
		return false;
	memcpy(reader->name + reader->name_size, piece + 1, part->size - 1U);
	reader->name_size += part->size - 1U;
	/* So that nobody who keeps records keeps the name twice. */
	reader->copy->parts_size = 0;
	return true;
}

static void add_name(struct rawpmc_reader *reader)
{
	struct rawpmc_record *record = reader->copy;
	struct rawpmc_part *part = (void *)((char *)record + rawpmc_record_size(record));

	memset(part, 0, RAWPMC_PART_SPACE(reader->name_size));
	*part = (struct rawpmc_part){ .type = RAWPMC_PART_NAME, .size = reader->name_size };
	memcpy(part + 1, reader->name, reader->name_size);
	record->parts_size += RAWPMC_PART_SPACE(reader->name_size);
	reader->name_size = 0;
}

/*
 * Give a record the long name that came before it. Returns false for a record that has to
 * be passed over, as a part of its name was overwritten and it could be taken for another's.
 */
static bool complete_name(struct rawpmc_reader *reader, bool follows)
{
	const struct rawpmc_record *record = reader->copy;
	const char *name;

	if (!follows)
		reader->name_size = 0;
	if (record->type == RAWPMC_RECORD_NAME)
		return take_piece(reader);
	if (follows) {
		add_name(reader);
		return true;
	}
	name = rawpmc_record_name(record, reader->ring->params.nr_events);
	return !name || strlen(name) < RAWPMC_MARK_NAME_SIZE - 1;
}

const struct rawpmc_record *rawpmc_reader_next(struct rawpmc_reader *reader)
{
	const struct rawpmc_record *record = reader->copy;
	bool follows;

	do {
		if (!copy_next(reader))
			return NULL;
		follows = reader->has_read && record->seq == reader->next_seq;
		if (follows && !reader->name_size && record->type != RAWPMC_RECORD_NAME)
			break;
	} while (!complete_name(reader, follows));

	if (reader->has_read)
		reader->missed += record->seq - reader->next_seq;
	reader->has_read = true;
	reader->next_seq = record->seq + 1;
	return record;
}

const char *rawpmc_record_name(const struct rawpmc_record *record, unsigned int nr_events)
{
	const struct rawpmc_mark_data *mark = rawpmc_record_mark(record, nr_events);
	const struct rawpmc_part *part;
	const struct rawpmc_calls *calls;

	if (!mark && record->type != RAWPMC_RECORD_CALLS)
		return NULL;
	part = rawpmc_record_find_part(record, RAWPMC_PART_NAME);
	if (part && part->size <= RAWPMC_LONG_NAME_SIZE &&
	    memchr(rawpmc_part_data(part), 0, part->size))
		return rawpmc_part_data(part);
	if (mark)
		return mark->name;
	part = rawpmc_record_find_part(record, RAWPMC_PART_CALLS);
	calls = part && part->size >= sizeof(*calls) ? rawpmc_part_data(part) : NULL;
	return calls && memchr(calls->name, 0, sizeof(calls->name)) ? calls->name : NULL;
}

const struct rawpmc_part *rawpmc_record_next_part(const struct rawpmc_record *record,
						  const struct rawpmc_part *part)
{
	const char *start = (const char *)record;
	size_t end = rawpmc_record_size(record), offset = record->size;

	if (part)
		offset = (const char *)part - start + RAWPMC_PART_SPACE(part->size);
	if (offset + sizeof(*part) > end)
		return NULL;
	part = (const void *)(start + offset);
	return offset + RAWPMC_PART_SPACE(part->size) <= end ? part : NULL;
}

int rawpmc_reader_done(const struct rawpmc_reader *reader)
{
	return __atomic_load_n(&reader->ring->complete, __ATOMIC_ACQUIRE) &&
	       load_head(reader) == reader->position;
}

uint64_t rawpmc_reader_missed(const struct rawpmc_reader *reader)
{
	return reader->missed;
}

/* A small head is a young ring, unless it has wrapped and record 0 is long gone. */
static void seek_back(struct rawpmc_reader *reader, uint32_t records)
{
	uint32_t head = load_head(reader);
	bool young = head < records && (!head || !load_seq(slot_at(reader, 0)));

	reader->position = young ? 0 : head - records;
	reader->has_read = false;
}

void rawpmc_reader_seek_oldest(struct rawpmc_reader *reader)
{
	seek_back(reader, reader->nr_slots - 1);
}

void rawpmc_reader_seek_newest(struct rawpmc_reader *reader)
{
	uint32_t records = 1;

	/* A record with a long name starts at the first of its pieces. */
	while (records < reader->nr_slots / 2 &&
	       slot_at(reader, load_head(reader) - records - 1)->type == RAWPMC_RECORD_NAME)
		records++;
	seek_back(reader, records);
}

int rawpmc_reader_wait(struct rawpmc_reader *reader, int timeout_ms)
{
	struct pollfd wait = { .fd = reader->fd, .events = POLLIN };
	uint32_t head;
	int ready;

	if (read(reader->fd, &head, sizeof(head)) < 0)
		return -errno;
	if (head != reader->position)
		return 1;
	ready = poll(&wait, 1, timeout_ms);
	return ready < 0 ? -errno : ready;
}

int rawpmc_reader_fd(const struct rawpmc_reader *reader)
{
	return reader->fd;
}

int rawpmc_reader_mark(struct rawpmc_reader *reader, const char *name)
{
	return *name ? rawpmc_ioctl(reader->fd, RAWPMC_IOC_MARK_ALL, name) : -EINVAL;
}
