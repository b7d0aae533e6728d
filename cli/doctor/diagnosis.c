// SPDX-License-Identifier: GPL-2.0
/* The doctor's findings, as text or JSON. */
#include <cpuid.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "doctor/doctor.h"

#define CPUID_HYPERVISOR 0x40000000
#define LINE "%-4s  %-11s "

static const char *const verdict_names[NR_VERDICTS] = { "pass", "note", "skip", "fail" };

static void append(struct diagnosis *diagnosis, const char *list, json_t *item)
{
	json_array_append_new(json_object_get(diagnosis->json, list), item);
}

/* The hypervisor's signature, such as KVMKVMKVM, or null. */
static json_t *hypervisor(void)
{
	unsigned int unused, name[4] = {};

	if (!(rawpmc_identify(NULL)->pmu->features & RAWPMC_PMU_HYPERVISOR))
		return json_null();
	__cpuid(CPUID_HYPERVISOR, unused, name[0], name[1], name[2]);
	return json_string((const char *)name) ?: json_string("unknown");
}

static json_t *setting(const char *path)
{
	struct long_text value = read_setting(path);

	return *value.text ? json_stringn(value.text, strcspn(value.text, "\n")) : json_null();
}

/* People attach this to public reports, so it has no name of a host, user or file. */
void diagnosis_begin(struct diagnosis *diagnosis, bool as_text)
{
	struct utsname system = { 0 };

	uname(&system);
	*diagnosis = (struct diagnosis){ .as_text = as_text };
	diagnosis->json =
		json_pack("{s:s, s:o?, s:s, s:s, s:o?, s:o?, s:o, s:[], s:[], s:[]}", "rawpmc",
			  RAWPMC_VERSION, "module", setting("/sys/module/rawpmc/version"), "kernel",
			  system.release, "machine", system.machine, "processor",
			  json_string(cpu_brand().text), "microcode",
			  setting("/sys/devices/system/cpu/cpu0/microcode/version"), "hypervisor",
			  hypervisor(), "checks", "pmus", "counters");
	if (!as_text)
		return;
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("rawpmc %s on Linux %s, %s\n", RAWPMC_VERSION, system.release, system.machine);
}

void diagnose(struct diagnosis *diagnosis, enum verdict verdict, const char *check, const char *fix,
	      const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);

	diagnosis->verdicts[verdict]++;
	append(diagnosis, "checks",
	       json_pack("{s:s, s:s, s:s, s:s*}", "check", check, "result", verdict_names[verdict],
			 "detail", text, "fix", fix));
	if (!diagnosis->as_text)
		return;
	printf(LINE "%s\n", verdict_names[verdict], check, text);
	if (fix)
		printf(LINE "fix: %s\n", "", "", fix);
}

static json_t *numbers_in(uint32_t mask)
{
	json_t *numbers = json_array();

	for_each_bit(number, mask)
		json_array_append_new(numbers, json_integer(number));
	return numbers;
}

void diagnose_pmu(struct diagnosis *diagnosis, const struct rawpmc_pmu_info *pmu)
{
	static const char *const kinds[] = {
		[RAWPMC_PMU_P6] = "P6",
		[RAWPMC_PMU_INTEL] = "Intel architectural",
		[RAWPMC_PMU_AMD_K7] = "AMD K7-style",
		[RAWPMC_PMU_AMD_CORE] = "AMD PerfCtrExtCore",
		[RAWPMC_PMU_AMD_V2] = "AMD PerfMonV2",
	};
	const char *kind = pmu->kind < ARRAY_SIZE(kinds) ? kinds[pmu->kind] : "unknown";
	const char *core = rawpmc_identify(pmu)->name;

	append(diagnosis, "pmus",
	       json_pack("{s:i, s:s, s:i, s:i, s:i, s:s, s:i, s:o, s:o, s:i, s:i, s:i, s:I}", "cpu",
			 pmu->cpu, "core", core, "family", pmu->family, "model", pmu->model,
			 "stepping", pmu->stepping, "pmu", kind, "version", pmu->version, "general",
			 numbers_in(pmu->general), "fixed", numbers_in(pmu->fixed), "general_width",
			 pmu->general_width, "fixed_width", pmu->fixed_width, "features",
			 pmu->features, "select_mask", (json_int_t)pmu->select_mask));
	if (!diagnosis->as_text)
		return;
	printf("\nCPU %u: %s, %s PMU", pmu->cpu, core, kind);
	if (pmu->version)
		printf(" version %u", pmu->version);
	printf(", %u bits\n", pmu->general_width);
}

void diagnose_trial(struct diagnosis *diagnosis, unsigned int cpu, const struct trial *trial)
{
	enum verdict verdict = trial_passed(trial) ? VERDICT_PASS : VERDICT_FAIL;
	struct long_text counter = counters_text(1ULL << trial->counter);

	diagnosis->verdicts[verdict]++;
	diagnosis->counters_passed += verdict == VERDICT_PASS;
	append(diagnosis, "counters",
	       json_pack("{s:i, s:s, s:s, s:s, s:o, s:I, s:I, s:s*}", "cpu", cpu, "counter",
			 counter.text, "event", trial->event, "result", verdict_names[verdict],
			 "count", trial->flaw ? json_null() : json_integer(trial->count), "least",
			 (json_int_t)trial->least, "most", (json_int_t)trial->most, "detail",
			 trial->flaw));
	if (!diagnosis->as_text)
		return;
	printf(LINE, verdict_names[verdict], counter.text);
	if (trial->flaw)
		printf("%s", trial->flaw);
	else
		printf("%9" PRIu64 " %s", trial->count, trial->event);
	if (!trial->flaw && verdict == VERDICT_FAIL)
		printf(", not %" PRIu64 " to %" PRIu64, trial->least, trial->most);
	putchar('\n');
}

int diagnosis_end(struct diagnosis *diagnosis)
{
	unsigned int failed = diagnosis->verdicts[VERDICT_FAIL];
	bool healthy = !failed && diagnosis->counters_passed;

	json_object_set_new(diagnosis->json, "result", json_string(healthy ? "pass" : "fail"));
	if (diagnosis->as_text)
		printf("\n%u passed, %u failed, %u skipped\n", diagnosis->verdicts[VERDICT_PASS],
		       failed, diagnosis->verdicts[VERDICT_SKIP]);
	return healthy ? STATUS_OK : STATUS_FAILURE;
}

void diagnosis_write(const struct diagnosis *diagnosis, FILE *out)
{
	json_dumpf(diagnosis->json, out, JSON_INDENT(2));
	fputc('\n', out);
}
