// SPDX-License-Identifier: GPL-2.0
/*
 * perf's own file format. A sample becomes one of perf's for each event, with that event's count
 * as its period. Its stack is the one that rawpmc unwound, so every viewer shows the same.
 */
#include <linux/perf_event.h>

#include "output/text.h"
#include "report/perf_data.h"
#include "report/report.h"
#include "symbols/binary.h"
#include "symbols/debug_file.h"

/* perf refuses attributes that are larger than its own. */
#define ATTR_SIZE PERF_ATTR_SIZE_VER5
#define MISC_BUILD_ID_SIZE (1 << 15)
#define BUILD_ID_SIZE 20
#define MAX_TEXT 4096
#define ACCESS_FIELDS (PERF_SAMPLE_ADDR | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC)
#define NO_SKID 2

enum feature {
	FEATURE_BUILD_ID = 2,
	FEATURE_OSRELEASE = 4,
	FEATURE_ARCH = 6,
	FEATURE_NRCPUS = 7,
	FEATURE_CPUDESC = 8,
	FEATURE_CMDLINE = 11,
	FEATURE_EVENT_DESC = 12,
	FEATURE_NUMA_TOPOLOGY = 14,
	FEATURE_MEM_TOPOLOGY = 22,
	NR_FEATURES
};

struct section {
	uint64_t offset, size;
};

struct file_header {
	char magic[8];
	uint64_t size, attr_size;
	struct section attrs, data, unused;
	uint64_t features[4];
};

struct writer {
	const struct profile *profile;
	GString *bytes; /* what is being put together */
	FILE *samples; /* they go after records that only the end of the replay can give */
	size_t nr_mappings[NR_MAPPING_KINDS]; /* that have been written */
	uint64_t last_ns;
};

#define PUT(to, type, ...)                                                      \
	do {                                                                    \
		const type value_ = { __VA_ARGS__ };                            \
		g_string_append_len(to, (const char *)&value_, sizeof(value_)); \
	} while (0)

static void put_padded(GString *to, const char *text)
{
	size_t length = strnlen(text, MAX_TEXT);
	static const char zeros[8];

	g_string_append_len(to, text, (gssize)length);
	g_string_append_len(to, zeros, (gssize)(8 - length % 8));
}

static void put_string(GString *to, const char *text)
{
	PUT(to, uint32_t, strnlen(text, MAX_TEXT) / 8 * 8 + 8);
	put_padded(to, text);
}

/* Returns where it starts, for end_record(). */
static size_t begin_record(GString *to, uint32_t type, uint16_t misc)
{
	PUT(to, struct perf_event_header, type, misc, 0);
	return to->len - sizeof(struct perf_event_header);
}

static void end_record(GString *to, size_t start)
{
	uint16_t size = to->len - start;

	memcpy(to->str + start + offsetof(struct perf_event_header, size), &size, sizeof(size));
}

static void put_mmap(GString *to, uint16_t misc, const struct mapping *mapping, const char *name)
{
	size_t start = begin_record(to, PERF_RECORD_MMAP, misc);

	PUT(to, uint32_t, mapping->pid);
	PUT(to, uint32_t, mapping->pid);
	PUT(to, uint64_t, mapping->start);
	PUT(to, uint64_t, mapping->end - mapping->start);
	PUT(to, uint64_t, mapping->offset);
	put_padded(to, name);
	end_record(to, start);
}

/* perf looks for generated code's names only in what it knows to be anonymous. */
static void put_new_mappings(struct writer *writer, enum mapping_kind kind)
{
	const struct mappings *mappings = &writer->profile->addresses.kinds[kind];
	bool is_data = kind == MAPPING_DATA;

	while (writer->nr_mappings[kind] < mappings->count) {
		const struct mapping *mapping = &mappings->all[writer->nr_mappings[kind]++];
		const char *name = mapping->name ?: "";

		put_mmap(writer->bytes,
			 PERF_RECORD_MISC_USER | (is_data ? PERF_RECORD_MISC_MMAP_DATA : 0),
			 mapping,
			 *name == '/' || (is_data ? *name == '[' : !strcmp(name, VDSO_NAME)) ?
				 name :
				 "//anon");
	}
}

static bool is_in_kernel(const struct location *location)
{
	return location->kind == LOCATION_KERNEL ||
	       (location->label && !strcmp(location->label->file, KERNEL_FILE));
}

static void put_chain(GString *to, const struct sample *sample)
{
	uint64_t chain[1 + 2 * MAX_LOCATIONS], count = 0, context = 0;

	for (size_t i = 0; i < sample->stack->depth; i++) {
		const struct location *location = sample->stack->locations[i];
		uint64_t its = is_in_kernel(location) ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;

		if (location->kind == LOCATION_LABEL)
			continue;
		if (its != context)
			chain[++count] = context = its;
		chain[++count] = sample->addresses[i];
	}
	*chain = count;
	g_string_append_len(to, (char *)chain, (gssize)((count + 1) * sizeof(*chain)));
}

/* Event 0 is what was sampled on. The columns follow, but for one that counts the same. */
static int column_of(const struct profile *profile, unsigned int event)
{
	int sampled =
		profile->info->params->interval_ns ? -1 : profile->info->scopes[0]->trigger_column;

	if (!event)
		return sampled;
	return (int)event - (sampled < 0 || (int)event <= sampled);
}

/* perf c2c would take a sample of any other event for one more access. */
static unsigned int nr_events(const struct profile *profile)
{
	if (has_accesses(profile->info))
		return 1;
	return profile->info->nr_columns + (column_of(profile, 0) < 0);
}

static void put_sample(struct writer *writer, const struct sample *sample, unsigned int event,
		       uint64_t period)
{
	const struct rawpmc_info *info = writer->profile->info;
	uint16_t mode = is_in_kernel(*sample->stack->locations) ? PERF_RECORD_MISC_KERNEL :
								  PERF_RECORD_MISC_USER;
	bool exact = !event && info->params->flags & RAWPMC_CONFIG_PRECISE;
	GString *to = writer->bytes;
	size_t start = begin_record(to, PERF_RECORD_SAMPLE,
				    mode | (exact ? PERF_RECORD_MISC_EXACT_IP : 0));

	PUT(to, uint64_t, event + 1);
	PUT(to, uint64_t, *sample->addresses);
	PUT(to, uint32_t, sample->stack->thread->pid);
	PUT(to, uint32_t, sample->stack->thread->tid);
	PUT(to, uint64_t, writer->last_ns);
	if (has_accesses(info))
		PUT(to, uint64_t, sample->access ? sample->access->address : 0);
	PUT(to, uint64_t, sample->row->cpu);
	PUT(to, uint64_t, period);
	if (writer->profile->has_callers)
		put_chain(to, sample);
	if (has_accesses(info)) {
		PUT(to, uint64_t, sample->access ? sample->access->latency : 0);
		PUT(to, uint64_t, perf_data_source(sample->access));
	}
	end_record(to, start);
}

static int take_sample(void *context, const struct profile *profile, const struct sample *sample)
{
	struct writer *writer = context;

	writer->profile = profile;
	writer->last_ns = MAX(writer->last_ns, sample->row->time_ns);
	g_string_truncate(writer->bytes, 0);
	put_new_mappings(writer, MAPPING_CODE);
	put_new_mappings(writer, MAPPING_DATA);
	put_sample(writer, sample, 0, round_count(sample->weight->amount));
	for (unsigned int event = 1; event < nr_events(profile); event++) {
		int column = column_of(profile, event);
		uint64_t count = round_count(sample->weight->counts[column]);

		if (count && profile->info->taken & BIT64(column))
			put_sample(writer, sample, event, count);
	}
	if (!fwrite(writer->bytes->str, writer->bytes->len, 1, writer->samples))
		return fail("cannot keep the samples in " P_tmpdir ": %s", strerror(errno));
	return STATUS_OK;
}

static void put_attr(GString *to, const struct profile *profile, unsigned int event)
{
	const struct rawpmc_params *params = profile->info->params;
	bool is_time = !event && params->interval_ns;
	struct perf_event_attr attr = {
		.type = is_time ? PERF_TYPE_SOFTWARE : PERF_TYPE_RAW,
		.size = ATTR_SIZE,
		.config = is_time ? PERF_COUNT_SW_CPU_CLOCK : event,
		.sample_period = params->interval_ns ?: params->period,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD |
			       (profile->has_callers ? PERF_SAMPLE_CALLCHAIN : 0) |
			       (has_accesses(profile->info) ? ACCESS_FIELDS : 0),
		.precise_ip = !event && params->flags & RAWPMC_CONFIG_PRECISE ? NO_SKID : 0,
		.freq = !!(params->flags & RAWPMC_CONFIG_FREQUENCY),
		.mmap = !event,
		.comm = !event,
	};

	g_string_append_len(to, (char *)&attr, ATTR_SIZE);
}

/* The name is what every viewer shows, so the flags go there. */
static char *event_name(const struct profile *profile, unsigned int event)
{
	const struct rawpmc_info *info = profile->info;
	int column = column_of(profile, event);
	g_autofree char *name = printable(column >= 0 ? info->quantities[column]->name :
					  info->params->interval_ns ? "cpu-clock" :
								      profile->amount_name);

	if (!info->summary->flags)
		return g_strdup(name);
	return g_strdup_printf("%s [flags: %s]", name, flags_text(info->summary->flags).text);
}

static void put_build_id(GString *to, uint16_t misc, const char *hex, const char *path)
{
	uint8_t id[BUILD_ID_SIZE + 4] = {};
	size_t start, size = build_id_bytes(hex, id, BUILD_ID_SIZE);

	if (!size)
		return;
	id[BUILD_ID_SIZE] = size;
	start = begin_record(to, 0, misc | MISC_BUILD_ID_SIZE);
	PUT(to, int32_t, -1);
	g_string_append_len(to, (char *)id, sizeof(id));
	put_padded(to, path);
	end_record(to, start);
}

static void put_build_ids(GString *to, const struct profile *profile, const char *kernel_id)
{
	g_autoptr(GPtrArray) binaries = symbols_binaries(profile->symbols);

	put_build_id(to, PERF_RECORD_MISC_KERNEL, kernel_id ?: "", PERF_KERNEL_NAME);
	for (size_t i = 0; i < binaries->len; i++) {
		const struct binary *binary = binaries->pdata[i];

		put_build_id(to, PERF_RECORD_MISC_USER, binary->build_id, binary->path);
		share_binary(binary);
	}
}

/* perf c2c needs nodes, and a recording does not have them, so all CPUs are in one. */
static void put_one_node(GString *features[NR_FEATURES], uint32_t nr_cpus)
{
	g_autofree char *cpus = g_strdup_printf("0-%u", nr_cpus - 1);
	const struct {
		uint32_t nr_nodes, node;
		uint64_t memory, free_memory;
	} numa = { .nr_nodes = 1 };
	const struct {
		uint64_t version, block_size, nr_nodes, node, nr_blocks, nr_bits, bits;
	} memory = { 1, 1, 1, 0, 1, 1, 1 };

	g_string_append_len(features[FEATURE_NUMA_TOPOLOGY], (const char *)&numa, sizeof(numa));
	put_string(features[FEATURE_NUMA_TOPOLOGY], cpus);
	g_string_append_len(features[FEATURE_MEM_TOPOLOGY], (const char *)&memory, sizeof(memory));
}

static void describe(GString *features[NR_FEATURES], const struct profile *profile)
{
	const struct rawpmc_info *info = profile->info;
	uint32_t nr_cpus = info->scopes[info->nr_cpus - 1]->cpu + 1;
	g_auto(GStrv) system = g_strsplit(info->kernel, " ", 3);
	bool is_known = g_strv_length(system) == 3;

	put_string(features[FEATURE_OSRELEASE], is_known ? system[1] : "");
	put_string(features[FEATURE_ARCH], is_known ? system[2] : "x86_64");
	PUT(features[FEATURE_NRCPUS], uint32_t, nr_cpus);
	PUT(features[FEATURE_NRCPUS], uint32_t, nr_cpus);
	put_string(features[FEATURE_CPUDESC], info->cpu_name);
	if (has_accesses(info))
		put_one_node(features, nr_cpus);
	if (info->command)
		PUT(features[FEATURE_CMDLINE], uint32_t, g_strv_length((char **)info->command));
	for (char *const *word = info->command; word && *word; word++)
		put_string(features[FEATURE_CMDLINE], *word);
	PUT(features[FEATURE_EVENT_DESC], uint32_t, nr_events(profile));
	PUT(features[FEATURE_EVENT_DESC], uint32_t, ATTR_SIZE);
	for (unsigned int event = 0; event < nr_events(profile); event++) {
		g_autofree char *name = event_name(profile, event);

		put_attr(features[FEATURE_EVENT_DESC], profile, event);
		PUT(features[FEATURE_EVENT_DESC], uint32_t, 1);
		put_string(features[FEATURE_EVENT_DESC], name);
		PUT(features[FEATURE_EVENT_DESC], uint64_t, event + 1);
	}
}

/* Returns the kernel's build ID, as share_kernel_symbols() does. */
static char *put_kernel(GString *to, const struct profile *profile)
{
	const struct mappings *functions = &profile->addresses.kinds[MAPPING_KERNEL];
	struct mapping kernel = { .pid = -1, .start = UINT64_MAX };

	for (size_t i = 0; i < functions->count; i++) {
		kernel.start = kernel.offset = MIN(kernel.start, functions->all[i].start - 1);
		kernel.end = MAX(kernel.end, functions->all[i].end);
	}
	if (functions->count)
		put_mmap(to, PERF_RECORD_MISC_KERNEL, &kernel, PERF_KERNEL_NAME "_text");
	return share_kernel_symbols(functions, kernel.start);
}

static void put_threads(GString *to, const struct profile *profile)
{
	for (size_t i = 0; i < profile->threads->len; i++) {
		const struct sampled_thread *thread = profile->threads->pdata[i];
		g_autofree char *name = printable(thread->name);
		size_t start = begin_record(to, PERF_RECORD_COMM, 0);

		PUT(to, uint32_t, thread->pid);
		PUT(to, uint32_t, thread->tid);
		put_padded(to, name);
		end_record(to, start);
	}
}

/* The header, the events and the records before the samples. */
static void put_head(GString *to, const struct profile *profile, const GString *records,
		     uint64_t samples_size, uint64_t features)
{
	uint64_t count = nr_events(profile), attr_size = ATTR_SIZE + sizeof(struct section);
	uint64_t ids = sizeof(struct file_header), attrs = ids + count * sizeof(uint64_t);

	PUT(to, struct file_header, { 'P', 'E', 'R', 'F', 'I', 'L', 'E', '2' }, ids, attr_size,
	    { attrs, count * attr_size },
	    { attrs + count * attr_size, records->len + samples_size }, .features = { features });
	for (uint64_t event = 0; event < count; event++)
		PUT(to, uint64_t, event + 1);
	for (uint64_t event = 0; event < count; event++) {
		put_attr(to, profile, event);
		PUT(to, struct section, ids + event * sizeof(uint64_t), sizeof(uint64_t));
	}
	g_string_append_len(to, records->str, (gssize)records->len);
}

/* The table of the features, which is at @offset, and their contents. It frees them. */
static void put_tail(GString *to, GString *features[NR_FEATURES], uint64_t present, uint64_t offset)
{
	offset += __builtin_popcountll(present) * sizeof(struct section);
	for_each_bit(feature, present) {
		PUT(to, struct section, offset, features[feature]->len);
		offset += features[feature]->len;
	}
	for (int feature = 0; feature < NR_FEATURES; feature++) {
		g_string_append_len(to, features[feature]->str, (gssize)features[feature]->len);
		g_string_free(features[feature], true);
	}
}

static void write_file(struct writer *writer, struct output *output)
{
	g_autoptr(GString) records = g_string_new(NULL);
	g_autoptr(GString) head = g_string_new(NULL);
	g_autofree char *kernel_id = put_kernel(records, writer->profile);
	uint64_t samples_size = ftello(writer->samples), present = 0;
	GString *features[NR_FEATURES];

	put_threads(records, writer->profile);
	for (int feature = 0; feature < NR_FEATURES; feature++)
		features[feature] = g_string_new(NULL);
	put_build_ids(features[FEATURE_BUILD_ID], writer->profile, kernel_id);
	describe(features, writer->profile);
	for (int feature = 0; feature < NR_FEATURES; feature++)
		present |= features[feature]->len ? BIT64(feature) : 0;
	put_head(head, writer->profile, records, samples_size, present);
	put_tail(g_string_truncate(writer->bytes, 0), features, present, head->len + samples_size);

	output_write(output, head->str, head->len);
	output_copy(output, writer->samples);
	output_write(output, writer->bytes->str, writer->bytes->len);
}

int report_perf_data(struct request *request)
{
	struct profile_request wanted = chosen_profile(request->options, false);
	g_autoptr(GString) bytes = g_string_new(NULL);
	g_autoptr(FILE) samples = tmpfile();
	struct writer writer = { .bytes = bytes, .samples = samples };
	struct profile *profile;
	int status;

	if (!samples)
		return fail("cannot make a file in " P_tmpdir ": %s", strerror(errno));
	wanted.take_sample = take_sample;
	wanted.context = &writer;
	status = profile_load(&profile, request->sessions[0], &wanted);
	if (!has_failed(status) && fflush(samples))
		status = fail("cannot keep the samples in " P_tmpdir ": %s", strerror(errno));
	writer.profile = profile;
	if (!has_failed(status) && !output_commit(&request->output, false)) {
		write_file(&writer, &request->output);
		print_profile_warnings(profile, stderr);
	}
	profile_free(profile);
	return status;
}
