// SPDX-License-Identifier: GPL-2.0
/* pprof's format: one protocol buffer, compressed with gzip. Its profile.proto has the fields. */
#include <unistd.h>
#include <zlib.h>

#include "base/varint.h"
#include "util/set.h"
#include "output/text.h"
#include "report/report.h"
#include "symbols/binary.h"

/* clang-format off */
enum { WIRE_NUMBER = 0, WIRE_BYTES = 2, WIRE_BITS = 3 };
enum {
	PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE = 2, PROFILE_MAPPING = 3, PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5, PROFILE_STRING = 6, PROFILE_TIME = 9, PROFILE_DURATION = 10,
	PROFILE_COMMENT = 13, PROFILE_DEFAULT_TYPE = 14,
};
enum { TYPE_NAME = 1, TYPE_UNIT = 2 };
enum { SAMPLE_LOCATION = 1, SAMPLE_VALUE = 2, SAMPLE_LABEL = 3 };
enum { LABEL_KEY = 1, LABEL_TEXT = 2, LABEL_NUMBER = 3 };
enum {
	MAPPING_ID = 1, MAPPING_START = 2, MAPPING_LIMIT = 3, MAPPING_OFFSET = 4, MAPPING_FILE = 5,
	MAPPING_BUILD_ID = 6, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_INLINED = 10,
};
enum { LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_ADDRESS = 3, LOCATION_LINE = 4 };
enum { LINE_FUNCTION = 1, LINE_NUMBER = 2 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_SOURCE = 4 };
/* clang-format on */

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define GZIP_MEMORY_LEVEL 8

/* Something that other messages refer to by its number, and so is written once. */
struct numbered {
	const void *key[2];
	uint64_t number;
};

DEFINE_KEY(numbered, offsetof(struct numbered, number))

struct writer {
	struct profile *profile;
	GByteArray *whole;
	GHashTable *strings, *functions, *locations, *mappings;
};

static void put_tagged(GByteArray *message, unsigned int field, unsigned int wire, uint64_t value)
{
	uint8_t bytes[2 * MAX_VARINT];

	g_byte_array_append(message, bytes,
			    put_varint(put_varint(bytes, field << WIRE_BITS | wire), value) -
				    bytes);
}

static void put_number(GByteArray *message, unsigned int field, uint64_t value)
{
	put_tagged(message, field, WIRE_NUMBER, value);
}

static void put_bytes(GByteArray *message, unsigned int field, const void *bytes, size_t size)
{
	put_tagged(message, field, WIRE_BYTES, size);
	g_byte_array_append(message, bytes, size);
}

static void put_message(GByteArray *message, unsigned int field, const GByteArray *inner)
{
	put_bytes(message, field, inner->data, inner->len);
}

/* Its number, from 1. Returns whether it is new. */
static bool number_of(GHashTable *set, const void *first, const void *second, uint64_t *number)
{
	const void *key[] = { first, second };
	struct numbered *entry = set_intern(set, NULL, key, sizeof(key), sizeof(*entry));
	bool is_new = !entry->number;

	if (is_new)
		entry->number = g_hash_table_size(set);
	*number = entry->number;
	return is_new;
}

/* pprof prints names as they are, and its strings have to be UTF-8. */
static uint64_t string_index(struct writer *writer, const char *text)
{
	uint64_t number;

	if (number_of(writer->strings, g_intern_string(text), NULL, &number)) {
		char *clean = printable(text);

		put_bytes(writer->whole, PROFILE_STRING, clean, strlen(clean));
		free(clean);
	}
	return number - 1;
}

static void put_string(struct writer *writer, GByteArray *message, unsigned int field,
		       const char *text)
{
	put_number(message, field, string_index(writer, text));
}

/* Addresses are the file's own, so the mapping is its segment of code, where that says. */
static uint64_t mapping_id(struct writer *writer, const struct location *location)
{
	const char *file = location->frames->function->file;
	struct binary *binary = location->kind == LOCATION_FILE ? location->binary : NULL;
	g_autoptr(GByteArray) mapping = g_byte_array_new();
	uint64_t id;

	if (!number_of(writer->mappings, file, binary, &id))
		return id;
	put_number(mapping, MAPPING_ID, id);
	if (binary && binary_holds(binary, location->address)) {
		put_number(mapping, MAPPING_START, binary->segment.p_vaddr);
		put_number(mapping, MAPPING_LIMIT,
			   binary->segment.p_vaddr + binary->segment.p_memsz);
		put_number(mapping, MAPPING_OFFSET, binary->segment.p_offset);
		put_string(writer, mapping, MAPPING_BUILD_ID, binary->build_id);
	}
	put_string(writer, mapping, MAPPING_FILE, file);
	for (unsigned int field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINED; field++)
		put_number(mapping, field, true);
	put_message(writer->whole, PROFILE_MAPPING, mapping);
	return id;
}

static uint64_t function_id(struct writer *writer, const struct frame *frame)
{
	g_autoptr(GByteArray) function = g_byte_array_new();
	uint64_t id;

	if (!number_of(writer->functions, frame->function->name, frame->source, &id))
		return id;
	put_number(function, FUNCTION_ID, id);
	put_string(writer, function, FUNCTION_NAME, frame->function->name);
	put_string(writer, function, FUNCTION_SOURCE, frame->source ?: "");
	put_message(writer->whole, PROFILE_FUNCTION, function);
	return id;
}

static uint64_t location_id(struct writer *writer, const struct location *location)
{
	unsigned int first = writer->profile->request.with_inlined ? 0 : location->nr_frames - 1;
	g_autoptr(GByteArray) message = g_byte_array_new();
	uint64_t id;

	if (!number_of(writer->locations, location, NULL, &id))
		return id;
	put_number(message, LOCATION_ID, id);
	put_number(message, LOCATION_MAPPING, mapping_id(writer, location));
	put_number(message, LOCATION_ADDRESS, location->address);
	for (unsigned int i = first; i < location->nr_frames; i++) {
		g_autoptr(GByteArray) line = g_byte_array_new();

		put_number(line, LINE_FUNCTION, function_id(writer, &location->frames[i]));
		put_number(line, LINE_NUMBER, location->frames[i].line);
		put_message(message, LOCATION_LINE, line);
	}
	put_message(writer->whole, PROFILE_LOCATION, message);
	return id;
}

static void put_label(struct writer *writer, GByteArray *sample, const char *key,
		      unsigned int field, uint64_t value)
{
	g_autoptr(GByteArray) label = g_byte_array_new();

	put_string(writer, label, LABEL_KEY, key);
	put_number(label, field, value);
	put_message(sample, SAMPLE_LABEL, label);
}

/* If the trigger has a column, that would be a second type of the same name. */
static bool is_written(const struct profile *profile, unsigned int weight)
{
	return weight != WEIGHT_AMOUNT ||
	       !rawpmc_session_find(profile->session, profile->amount_name);
}

static void put_sample(struct writer *writer, const struct stack *stack)
{
	struct profile *profile = writer->profile;
	const struct frame **frames;
	size_t count = profile_frames(profile, stack, &frames);
	g_autoptr(GByteArray) sample = g_byte_array_new();

	for (size_t i = 0; i < count; i++)
		if (!frames[i]->function->inlined)
			put_number(sample, SAMPLE_LOCATION,
				   location_id(writer, frames[i]->location));
	for (unsigned int i = 0; i < profile->nr_weights; i++)
		if (is_written(profile, i))
			put_number(sample, SAMPLE_VALUE, round_count(stack_weights(stack)[i]));
	put_label(writer, sample, "thread", LABEL_TEXT, string_index(writer, stack->thread->name));
	put_label(writer, sample, "tid", LABEL_NUMBER, stack->thread->tid);
	put_message(writer->whole, PROFILE_SAMPLE, sample);
}

static void put_type(struct writer *writer, const char *name, const char *unit)
{
	g_autoptr(GByteArray) type = g_byte_array_new();

	put_string(writer, type, TYPE_NAME, name);
	put_string(writer, type, TYPE_UNIT, unit);
	put_message(writer->whole, PROFILE_SAMPLE_TYPE, type);
}

static void put_heading(struct writer *writer)
{
	const struct profile *profile = writer->profile;
	const struct rawpmc_info *info = profile->info;
	bool timed = info->params->interval_ns;
	const char *amount = timed ? "time" : profile->amount_name;
	char *flags = g_strdup_printf("flags: %s", flags_text(info->summary->flags).text);

	string_index(writer, "");
	put_type(writer, "samples", "count");
	if (is_written(profile, WEIGHT_AMOUNT))
		put_type(writer, amount, timed ? "nanoseconds" : "count");
	for (unsigned int i = 0; i < info->nr_columns; i++)
		put_type(writer, info->quantities[i]->name, "count");
	put_string(writer, writer->whole, PROFILE_DEFAULT_TYPE, amount);
	put_number(writer->whole, PROFILE_TIME, info->realtime_ns);
	if (info->summary->nr_runs == 1)
		put_number(writer->whole, PROFILE_DURATION,
			   info->summary->last_ns - info->summary->first_ns);
	if (info->summary->flags)
		put_string(writer, writer->whole, PROFILE_COMMENT, flags);
	free(flags);
}

/* pprof takes the first mapping for the program's. */
static void put_program(struct writer *writer)
{
	const GPtrArray *stacks = writer->profile->stacks;
	const struct location *best = NULL;
	double most = 0;

	for (size_t i = 0; i < stacks->len; i++) {
		const struct stack *stack = stacks->pdata[i];
		double amount = stack_weights(stack)[WEIGHT_AMOUNT];

		for (size_t j = 0; amount > most && j < stack->depth; j++) {
			const char *file = stack->locations[j]->frames->function->file;

			if (*file != '/' || strstr(basename(file), ".so"))
				continue;
			best = stack->locations[j];
			most = amount;
		}
	}
	if (best)
		mapping_id(writer, best);
}

static void write_compressed(const GByteArray *message, struct output *output)
{
	z_stream stream = { .next_in = message->data, .avail_in = message->len };
	uint8_t buffer[BUFSIZ];
	int result = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
				  GZIP_MEMORY_LEVEL, Z_DEFAULT_STRATEGY);

	if (result)
		exit(fail("out of memory"));
	while (result == Z_OK) {
		stream.next_out = buffer;
		stream.avail_out = sizeof(buffer);
		result = deflate(&stream, Z_FINISH);
		output_write(output, buffer, sizeof(buffer) - stream.avail_out);
	}
	deflateEnd(&stream);
}

static GHashTable *new_numbers(void)
{
	return g_hash_table_new_full(numbered_hash, numbered_equal, free, NULL);
}

static void write_profile(struct profile *profile, struct output *output)
{
	struct writer writer = { profile,	g_byte_array_new(), new_numbers(),
				 new_numbers(), new_numbers(),	    new_numbers() };

	put_heading(&writer);
	put_program(&writer);
	for (size_t i = 0; i < profile->stacks->len; i++)
		put_sample(&writer, profile->stacks->pdata[i]);
	write_compressed(writer.whole, output);
	g_byte_array_unref(writer.whole);
	g_hash_table_unref(writer.strings);
	g_hash_table_unref(writer.functions);
	g_hash_table_unref(writer.locations);
	g_hash_table_unref(writer.mappings);
}

int report_pprof(struct request *request)
{
	struct profile_request wanted = chosen_profile(request->options, true);
	struct profile *profile;
	int status;

	if (isatty(fileno(request->output.file)))
		return bad_usage("--pprof is not text; add -o FILE");
	status = profile_load(&profile, request->sessions[0], &wanted);
	if (!has_failed(status) && !output_commit(&request->output, false)) {
		write_profile(profile, &request->output);
		print_profile_warnings(profile, stderr);
	}
	profile_free(profile);
	return status;
}
