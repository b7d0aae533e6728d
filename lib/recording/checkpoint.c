// SPDX-License-Identifier: MIT
/* Checkpoints: the places in a run from which its records can be decoded. */
#include <string.h>
#include <sys/param.h>

#include "recording/format.h"

static uint64_t time_of(const struct run *run, const struct rawpmc_record *record)
{
	return record->time_ns > run->start_ns ? record->time_ns - run->start_ns : 0;
}

uint64_t position_of(const struct run *run, const struct rawpmc_record *record)
{
	if (record->type == RAWPMC_RECORD_TICK && run->params.interval_ns)
		return record->tick * run->params.interval_ns;
	return time_of(run, record);
}

/* As a difference from nothing. Encoding it makes it the latest again. */
static void encode_latest(struct codec *codec, struct record_coder *coder, unsigned int index)
{
	size_t size = sizeof(struct rawpmc_record) + coder->nr_events * sizeof(__u64);
	uint8_t bytes[MAX_ENCODED_RECORD], *end = put_varint(bytes, coder->latest_ip[index]);
	struct snapshot latest;

	memcpy(&latest, &coder->latest[index], size);
	memset(&coder->latest[index], 0, size);
	latest.record.size = size;
	latest.record.parts_size = 0;
	end = encode_record(coder, end, index, &latest.record);
	codec_append(codec, bytes, end - bytes);
}

bool encode_checkpoint(struct codec *codec, struct record_coder *coder, const struct run *run)
{
	struct span span = { .from_ns = UINT64_MAX };

	for (unsigned int i = 0; i < coder->nr_cpus; i++) {
		const struct rawpmc_record *latest = &coder->latest[i].record;
		uint64_t position = position_of(run, latest);

		if (!ends_row(latest))
			return false;
		span.from_ns = MIN(span.from_ns, position);
		span.to_ns = MAX(span.to_ns, MAX(position, time_of(run, latest)));
	}
	code_span(codec, &span);
	for (unsigned int i = 0; i < coder->nr_cpus; i++)
		encode_latest(codec, coder, i);
	return true;
}

void decode_checkpoint(struct codec *codec, struct record_coder *coder)
{
	const uint8_t *next = codec->bytes + codec->position, *end = codec->bytes + codec->size;

	memset(coder->latest, 0, coder->nr_cpus * sizeof(*coder->latest));
	for (unsigned int i = 0; i < coder->nr_cpus && !codec->failed; i++) {
		unsigned int index;

		coder->latest_ip[i] = take_varint(&next);
		codec->failed = next > end || !decode_record(coder, &next, &index) || next > end ||
				index != i;
	}
}
