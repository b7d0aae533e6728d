// SPDX-License-Identifier: MIT
/* Records in a recording: an ordinary tick of two events takes about twelve bytes. */
#include <stdlib.h>
#include <string.h>

#include "recording/format.h"

/* A record starts with a tag: its type, above these bits. */
#define TAG_IRREGULAR 1U
#define TAG_SITE 2U
#define TAG_BITS 2

/* All but the count of interrupts, which changes every time. */
#define RARE_TALLIES (offsetof(struct rawpmc_tally, interrupts) / sizeof(__u32))

int record_coder_start(struct record_coder *coder, const struct run *run)
{
	record_coder_free(coder);
	coder->latest = calloc(run->nr_cpus, sizeof(*coder->latest));
	coder->latest_ip = calloc(run->nr_cpus, sizeof(*coder->latest_ip));
	if (!coder->latest || !coder->latest_ip)
		return out_of_memory();
	coder->nr_cpus = run->nr_cpus;
	coder->nr_events = run->params.nr_events;
	return 0;
}

void record_coder_free(struct record_coder *coder)
{
	free(coder->latest);
	free(coder->latest_ip);
	*coder = (struct record_coder){};
}

static uint8_t *encode_irregular(uint8_t *to, const struct rawpmc_record *record,
				 const struct rawpmc_record *latest)
{
	__u32 now[RARE_TALLIES], before[RARE_TALLIES];

	memcpy(now, &record->tally, sizeof(now));
	memcpy(before, &latest->tally, sizeof(before));
	to = put_varint(to, record->seq - latest->seq);
	to = put_varint(to, record->set);
	for (size_t i = 0; i < RARE_TALLIES; i++)
		to = put_varint(to, now[i] - before[i]);
	return to;
}

static void decode_irregular(const uint8_t **from, struct rawpmc_record *record)
{
	__u32 tallies[RARE_TALLIES];

	memcpy(tallies, &record->tally, sizeof(tallies));
	record->seq += take_varint(from);
	record->set = take_varint(from);
	for (size_t i = 0; i < RARE_TALLIES; i++)
		tallies[i] += take_varint(from);
	memcpy(&record->tally, tallies, sizeof(tallies));
}

static uint8_t *encode_mark(uint8_t *to, const struct rawpmc_mark_data *mark,
			    unsigned int nr_events)
{
	const __u64 *values = rawpmc_mark_values(mark);
	size_t length = strnlen(mark->name, sizeof(mark->name) - 1);

	to = put_varint(to, mark->pid);
	to = put_varint(to, mark->tid);
	to = put_varint(to, mark->seq);
	to = mempcpy(put_varint(to, length), mark->name, length);
	for (unsigned int i = 0; values && i < nr_events; i++)
		to = put_varint(to, values[i]);
	return to;
}

/* Returns the size of the mark, or 0. */
static size_t decode_mark(const uint8_t **from, struct rawpmc_mark_data *mark,
			  unsigned int nr_events)
{
	__u64 *values = (__u64 *)(mark + 1);
	uint64_t length;

	memset(mark, 0, sizeof(*mark));
	mark->pid = take_varint(from);
	mark->tid = take_varint(from);
	mark->seq = take_varint(from);
	length = take_varint(from);
	if (length >= sizeof(mark->name))
		return 0;
	memcpy(mark->name, *from, length);
	*from += length;
	if (!mark->tid)
		return sizeof(*mark);
	for (unsigned int i = 0; i < nr_events; i++)
		values[i] = take_varint(from);
	return sizeof(*mark) + nr_events * sizeof(*values);
}

static uint8_t *encode_site(uint8_t *to, const struct rawpmc_site *site, uint64_t *latest_ip)
{
	to = put_varint(to, zigzag((int64_t)(site->ip - *latest_ip)));
	*latest_ip = site->ip;
	to = put_varint(to, site->pid);
	to = put_varint(to, site->tid);
	return put_varint(to, site->flags);
}

static size_t decode_site(const uint8_t **from, struct rawpmc_site *site, uint64_t *latest_ip)
{
	*latest_ip += unzigzag(take_varint(from));
	site->ip = *latest_ip;
	site->pid = take_varint(from);
	site->tid = take_varint(from);
	site->flags = take_varint(from);
	site->reserved = 0;
	return sizeof(*site);
}

uint8_t *encode_record(struct record_coder *coder, uint8_t *to, unsigned int index,
		       const struct rawpmc_record *record)
{
	struct snapshot *latest = &coder->latest[index];
	const struct rawpmc_mark_data *mark = rawpmc_record_mark(record, coder->nr_events);
	const struct rawpmc_site *site = rawpmc_record_site(record, coder->nr_events);
	const __u64 *values = rawpmc_record_values(record);
	bool irregular =
		record->seq != latest->record.seq + 1 || record->set != latest->record.set ||
		memcmp(&record->tally, &latest->record.tally, RARE_TALLIES * sizeof(__u32)) != 0;

	to = put_varint(to, record->type << TAG_BITS | (irregular ? TAG_IRREGULAR : 0) |
				    (site ? TAG_SITE : 0));
	to = put_varint(to, index);
	to = put_varint(to, record->time_ns - latest->record.time_ns);
	to = put_varint(to, record->tick - latest->record.tick);
	to = put_varint(to, record->tally.interrupts - latest->record.tally.interrupts);
	if (irregular)
		to = encode_irregular(to, record, &latest->record);
	latest->record = *record;
	for (unsigned int i = 0; i < coder->nr_events; i++) {
		to = put_varint(to, values[i] - latest->values[i]);
		latest->values[i] = values[i];
	}
	if (mark)
		return encode_mark(to, mark, coder->nr_events);
	return site ? encode_site(to, site, &coder->latest_ip[index]) : to;
}

struct rawpmc_record *decode_record(struct record_coder *coder, const uint8_t **from,
				    unsigned int *index)
{
	const uint8_t *next = *from;
	uint64_t tag = take_varint(&next), cpu = take_varint(&next);
	struct rawpmc_record *record;
	size_t tail_size = 0;
	__u64 *values;

	*from = next;
	if (cpu >= coder->nr_cpus || !(tag >> TAG_BITS) || tag >> TAG_BITS > UINT16_MAX)
		return NULL;
	*index = cpu;
	record = &coder->latest[cpu].record;
	values = (__u64 *)rawpmc_record_values(record);
	record->type = tag >> TAG_BITS;
	record->time_ns += take_varint(&next);
	record->tick += take_varint(&next);
	record->tally.interrupts += take_varint(&next);
	if (tag & TAG_IRREGULAR)
		decode_irregular(&next, record);
	else
		record->seq++;
	for (unsigned int i = 0; i < coder->nr_events; i++)
		*values++ += take_varint(&next);

	if (rawpmc_record_is_mark(record))
		tail_size = decode_mark(&next, (void *)values, coder->nr_events);
	else if (tag & TAG_SITE)
		tail_size = decode_site(&next, (void *)values, &coder->latest_ip[cpu]);
	*from = next;
	record->parts_size = 0;
	record->size = sizeof(*record) + coder->nr_events * sizeof(*values) + tail_size;
	return tail_size || !rawpmc_record_is_mark(record) ? record : NULL;
}
