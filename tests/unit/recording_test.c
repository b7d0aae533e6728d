// SPDX-License-Identifier: GPL-2.0
/* Recordings: what goes in comes out, and what is broken says so. */
#include "recording/format.h"
#include "scratch.h"

/* Every kind of record and disturbance, with values of every size. */
static int play_at_random(struct synth *s, long seed, unsigned int nr_records)
{
	struct synth_thread threads[] = { SYNTH_THREAD(0), SYNTH_THREAD(7) };
	uint64_t ns = 0;

	srand48(seed);
	synth_start(s);
	while (nr_records--) {
		unsigned int cpu = lrand48() % s->run.nr_cpus, type = 2 + lrand48() % 10;
		struct rawpmc_site site = { (uint64_t)mrand48() << 20 };
		struct rawpmc_record *next = &s->now[cpu].record;

		ns += lrand48() % MS;
		for (unsigned int i = 0; i < s->run.params.nr_events; i++)
			s->now[cpu].values[i] += (uint64_t)lrand48() << 20 >> lrand48() % 56;
		next->seq += !(lrand48() % 20);
		next->set = lrand48() % s->run.params.nr_sets;
		next->tally.late += !(lrand48() % 20) * (__u32)mrand48();
		next->tally.gap += !(lrand48() % 20);
		next->tally.max_late_ns += !(lrand48() % 20);
		if (type >= RAWPMC_RECORD_MARK && type <= RAWPMC_RECORD_REGION_END)
			synth_mark(s, cpu, type, ns, &threads[lrand48() % 2], "name");
		else if (type == RAWPMC_RECORD_OVERFLOW)
			synth_emit(s, cpu, type, ns, &site, sizeof(site));
		else
			synth_record(s, cpu, type == RAWPMC_RECORD_STOP ? RAWPMC_RECORD_TICK : type,
				     ns);
	}
	s->outcome.status.marks_dropped = 3;
	return stop_and_finish(s, ns + 1);
}

static void make_random(struct synth *s, long seed)
{
	synth_init(s, 1 + seed % SYNTH_CPUS, seed % 3 ? MS : 0);
	if (seed % 2)
		synth_rotate(s);
	add_share(s, "r");
}

TEST_F(scratch, a_report_gives_exactly_the_live_rows_and_summary)
{
	static char *const options[] = { "--rows", "--csv", "--json", "--perf-csv" };
	static const struct format *const formats[] = { &table_format, &csv_format, &json_format,
							&perf_csv_format };

	for (long seed = 0; seed < 12; seed++) {
		make_random(S, seed);
		unlink("run");
		ASSERT_EQ(STATUS_OK, synth_record_to(S, "run"));
		play_at_random(S, seed, 4000);
		for (size_t format = 0; format < ARRAY_SIZE(options); format++) {
			int status = REPORT("run", options[format]);

			rename("err", "reported");
			make_random(S, seed);
			restart_errors();
			synth_print(S, formats[format], "live");
			EXPECT_EQ(status, play_at_random(S, seed, 4000));
			ASSERT_GT(file_size("live"), 40);
			ASSERT_EQ(0, strcmp(slurp("live"), slurp("out")));
			ASSERT_STREQ(slurp("reported"), slurp("err"));
		}
	}
}

static int check_parts(void *context, unsigned int index, const struct rawpmc_record *record)
{
	const struct rawpmc_part *part = NULL;
	uint64_t found = 0;

	while ((part = rawpmc_record_next_part(record, part)))
		found += part->type == 999 && part->size == record->seq % 2000 + 1 &&
			 ((const uint8_t *)rawpmc_part_data(part))[part->size - 1] ==
				 (uint8_t)record->seq;
	return found == (record->type == RAWPMC_RECORD_TICK ? record->seq % 3 : 0) ? STATUS_OK :
										     STATUS_FAILURE;
}

TEST_F(scratch, parts_of_unknown_types_are_kept)
{
	static const struct rawpmc_hooks hooks = { .size = sizeof(hooks), .record = check_parts };
	const struct rawpmc_request request = { sizeof(request), .cpus = "2", .recording = "run" };
	struct snapshot *next = &S->now[0];
	struct rawpmc_session *session;

	start_recording(S, "run");
	for (uint64_t seq = 1; seq <= 3000; seq++) {
		struct rawpmc_part part = { 999, seq % 2000 + 1 };
		char *end = (char *)&next->values[2];

		for (unsigned int i = 0; i < seq % 3; i++, end += RAWPMC_PART_SPACE(part.size))
			memset(mempcpy(end, &part, sizeof(part)), (uint8_t)seq, part.size);
		next->record = (struct rawpmc_record){
			seq,
			SYNTH_START + seq * MS,
			seq,
			RAWPMC_RECORD_TICK,
			offsetof(struct snapshot, values[2]),
			.parts_size = end - (char *)&next->values[2],
		};
		next->values[0]++;
		synth_feed(S, 0, &next->record);
		ASSERT_EQ(STATUS_OK, S->status);
	}
	next->record = (struct rawpmc_record){ .seq = 3001, .tick = 3001 };
	stop_and_finish(S, 3000 * MS);

	ASSERT_EQ(0, rawpmc_session_open(&session, &request));
	EXPECT_EQ(STATUS_OK, replay(session, &hooks, NULL));
	EXPECT_EQ(3000,
		  rawpmc_session_total(session, rawpmc_session_find(session, "a"))->value.count);
	rawpmc_session_close(session);
}

static void record_ticks(struct synth *s, const char *path, unsigned int count)
{
	synth_init(s, 1, MS);
	start_recording(s, path);
	for (unsigned int i = 1; i <= count; i++)
		synth_tick(s, 0, 1000 * i, i);
	stop_and_finish(s, count * MS + 1);
}

/* The length of the rows before the last, which has to be the one that is flagged. */
static size_t whole_rows(const char *csv)
{
	const char *flag = strstr(csv, ",truncated,");

	if (!flag || strchr(flag, '\n')[1])
		abort();
	return (const char *)memrchr(csv, '\n', flag - csv) + 1 - csv;
}

TEST_F(scratch, a_file_cut_anywhere_gives_its_whole_records_and_a_warning)
{
	size_t size, length, longest = 0, steps = 0;
	char *whole, *rows;

	record_ticks(S, "run", 10);
	REPORT("run", "--csv");
	rows = g_strdup(slurp("out"));
	size = file_size("run");
	whole = memcpy(g_malloc0_n(size + 4096, 1), slurp("run"), size);
	for (size_t cut = 0; cut < size; cut++) {
		spill("cut", whole, cut);
		if (REPORT("cut", "--csv") != STATUS_COMPROMISED) {
			ASSERT_EQ(0, longest);
			continue;
		}
		EXPECT_IN("err", "is cut short");
		length = whole_rows(slurp("out"));
		ASSERT_GE(length, longest);
		ASSERT_EQ(0, memcmp(rows, slurp("out"), length));
		steps += length > longest;
		longest = length;
	}
	EXPECT_EQ(strstr(rows, "1010000001,") - rows, longest);
	EXPECT_EQ(11, steps);

	/* As a crash can leave it. */
	memset(whole + size - sizeof(struct chunk_header), 0, sizeof(struct chunk_header));
	spill("cut", whole, size + 4096);
	EXPECT_EQ(STATUS_COMPROMISED, REPORT("cut", "--csv"));
	EXPECT_EQ(longest, whole_rows(slurp("out")));
	EXPECT_IN("out", "\n1010000001,2,1,truncated,0,0,11\n");
	free(whole);
	free(rows);
}

TEST_F(scratch, damage_to_any_byte_is_an_error_and_spares_the_output)
{
	size_t size;
	char *bytes;

	record_ticks(S, "run", 10);
	size = file_size("run");
	bytes = memcpy(g_malloc0_n(size, 1), slurp("run"), size);
	spill("out", "precious", 8);
	for (size_t i = 0; i < size; i++) {
		bytes[i] ^= 1 << i % 8;
		spill("bad", bytes, size);
		bytes[i] ^= 1 << i % 8;
		ASSERT_EQ(STATUS_USAGE, REPORT("bad", "--csv"));
		EXPECT_IN("err", i < strlen(RAWPMC_RECORDING_MAGIC) ? "is not a recording" :
								      "is damaged at byte");
	}
	EXPECT_STREQ("precious", slurp("out"));
	free(bytes);
}

/* The same file as the first release would have written it. Returns how many it had. */
static unsigned int drop_checkpoints(const char *from, const char *to)
{
	size_t size = file_size(from), kept = sizeof(struct file_header);
	struct chunk_header chunk;
	char *bytes = slurp(from);
	unsigned int count = 0;

	for (size_t next = kept; next < size; next += sizeof(chunk) + chunk.size) {
		memcpy(&chunk, bytes + next, sizeof(chunk));
		count += chunk.type == CHUNK_CHECKPOINT;
		if (chunk.type == CHUNK_CHECKPOINT)
			continue;
		memmove(bytes + kept, bytes + next, sizeof(chunk) + chunk.size);
		kept += sizeof(chunk) + chunk.size;
	}
	spill(to, bytes, kept);
	return count;
}

TEST_F(scratch, checkpoints_change_no_window)
{
	for (long seed = 0; seed < 6; seed++) {
		make_random(S, 3 * seed);
		S->run.params.period = 1000;
		unlink("new");
		ASSERT_EQ(STATUS_OK, synth_record_to(S, "new"));
		play_at_random(S, seed, 30000);
		ASSERT_GE(drop_checkpoints("new", "old"), 1);
		for (int i = 0; i < 4; i++) {
			long ms = lrand48() % 15000;
			char from[32], to[32];
			int status;

			sprintf(from, "%ldms", ms);
			sprintf(to, "%ldms", ms + 20 + lrand48() % 2000);
			status = REPORT("old", "--csv", "--from", from, "--to", to);
			rename("out", "expected");
			EXPECT_EQ(status, REPORT("new", "--csv", "--from", from, "--to", to));
			ASSERT_GT(file_size("out"), 200);
			ASSERT_EQ(0, strcmp(slurp("expected"), slurp("out")));
		}
	}
}

TEST_F(scratch, a_window_reads_only_the_records_near_it)
{
	size_t size;
	char *bytes;

	record_ticks(S, "run", 50000);
	EXPECT_EQ(STATUS_USAGE, REPORT("run", "--from", "25000100us", "--to", "25000200us"));
	EXPECT_IN("err", "its last is at 50");

	size = file_size("run");
	bytes = slurp("run");
	bytes[size / 10] ^= 1;
	bytes[size - size / 10] ^= 1;
	spill("run", bytes, size);
	EXPECT_EQ(STATUS_OK, REPORT("run", "--csv", "--from", "25s", "--to", "25010ms"));
	EXPECT_NOT_IN("out", ",25000000,25000,");
	EXPECT_IN("out", ",25001000,25001,");
	EXPECT_IN("out", ",25010000,25010,");
	EXPECT_EQ(STATUS_USAGE, REPORT("run", "--csv", "--from", "25s"));
	EXPECT_IN("err", "is damaged at byte");
	EXPECT_EQ(STATUS_USAGE, REPORT("run", "--csv", "--to", "25s"));
	EXPECT_IN("err", "is damaged at byte");
}

TEST_F(scratch, a_newer_version_is_named)
{
	struct file_header header = { RAWPMC_RECORDING_MAGIC, FILE_VERSION + 1 };

	header.crc = header_crc(&header);
	spill("new", &header, sizeof(header));
	EXPECT_EQ(STATUS_USAGE, REPORT("new"));
	EXPECT_IN("err", "has format version 2");
}

TEST_F(scratch, an_unknown_chunk_is_skipped)
{
	struct chunk_header unknown = { .type = 1000 };
	size_t size;
	char *bytes;

	record_ticks(S, "run", 3);
	size = file_size("run");
	bytes = memcpy(g_malloc0_n(size + sizeof(unknown), 1), slurp("run"), size);
	unknown.crc = header_crc(&unknown);
	memcpy(bytes + size, bytes + size - sizeof(unknown), sizeof(unknown));
	memcpy(bytes + size - sizeof(unknown), &unknown, sizeof(unknown));
	spill("run", bytes, size + sizeof(unknown));
	EXPECT_EQ(STATUS_OK, REPORT("run"));
	EXPECT_STREQ("", slurp("err"));
	EXPECT_IN("out", "a 6,000\n");
	free(bytes);
}

TEST_F(scratch, no_output_overwrites_a_recording)
{
	record_ticks(S, "run", 1);
	record_ticks(S, "run", 2);
	EXPECT_IN("err", "kept the earlier 'run' as 'run.old'");
	EXPECT_EQ(STATUS_USAGE, REPORT("run", "--csv", "-o", "./run"));
	EXPECT_EQ(STATUS_OK, REPORT("run.old", "--csv", "-o", "run"));
	EXPECT_IN("run", "time_ns");
	REPORT("run.old");
	EXPECT_IN("out", "a 1,000\n");
	REPORT("run.old.2");
	EXPECT_IN("out", "a 3,000\n");
}

TEST_F(scratch, a_dump_stays_in_place_until_the_next_has_records)
{
	record_ticks(S, "run", 1);
	synth_record_to(S, "run");
	synth_begin(S);
	synth_idle(S);
	EXPECT_EQ(STATUS_OK, REPORT("run"));
	EXPECT_IN("out", "a 1,000\n");
	synth_finish(S);
	EXPECT_NE(0, access("run.old", F_OK));
}

TEST_F(scratch, a_tick_of_two_events_takes_few_bytes)
{
	record_ticks(S, "run", 10000);
	EXPECT_LT(file_size("run"), 10000 * 14);
}

TEST_F(scratch, only_its_owner_can_read_a_recording_with_addresses)
{
	struct stat file;

	umask(022);
	for (int addresses = 0; addresses < 2; addresses++) {
		synth_init(S, 1, MS);
		S->run.params.flags = addresses ? RAWPMC_CONFIG_IP : 0;
		unlink("run");
		start_recording(S, "run");
		ASSERT_EQ(0, stat("run", &file));
		EXPECT_TRUE(!addresses || !(file.st_mode & 0077));
		stop_and_finish(S, MS);
		ASSERT_EQ(0, stat("run", &file));
		EXPECT_EQ(addresses ? 0600 : 0644, file.st_mode & 0777);
	}
}

TEST_HARNESS_MAIN
