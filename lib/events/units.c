// SPDX-License-Identifier: MIT
/* The uncore's units, as perf and the vendors name them. The module knows where they are. */
#include "events/uncore.h"

#define READS "Lines of 64 bytes read from the socket's memory"
#define WRITES "Lines of 64 bytes written to the socket's memory"
#define ON_SUB_CHANNEL(n) ", on sub-channel " #n

/* clang-format off */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#define EVENT(bits) { "event", "EventCode", bits }
#define UMASK(bits) { "umask", "UMask", bits }

static const struct uncore_field plain_fields[] = { EVENT(0xff), UMASK(0xff00), {} };
static const struct uncore_field imc_fields[] = {
	EVENT(0xff), UMASK(0xff00), { "edge", "EdgeDetect", 1 << 18 }, { "inv", "Invert", 1 << 23 },
	{ "thresh", "CounterMask", 0xff000000 }, {},
};
static const struct uncore_field zen_l3_fields[] = {
	EVENT(0xff), UMASK(0xff00), { "slicemask", "SliceMask", 0xfULL << 48 },
	{ "threadmask", "ThreadMask", 0xffULL << 56 }, {},
};
static const struct uncore_field zen3_l3_fields[] = {
	EVENT(0xff), UMASK(0xff00), { "coreid", "CoreId", 7ULL << 42 },
	{ "enallslices", "EnAllSlices", BIT64(46) }, { "enallcores", "EnAllCores", BIT64(47) },
	{ "sliceid", "SliceId", 7ULL << 48 }, { "threadmask", "ThreadMask", 3ULL << 56 }, {},
};
static const struct uncore_field zen_df_fields[] = {
	EVENT(0x1800000f000000ff), UMASK(0xff00), {},
};
static const struct uncore_field zen4_df_fields[] = { EVENT(0x3f000000ff), UMASK(0x0f00ff00), {} };
static const struct uncore_field umc_fields[] = {
	EVENT(0xff), { "rdwrmask", "RdWrMask", 0x300 }, {},
};

static const struct uncore_name snb_names[] = {
	{ "data_reads", 0x01, READS, "memory-reads" },
	{ "data_writes", 0x02, WRITES, "memory-writes" }, {},
};
static const struct uncore_name tgl_names[] = {
	{ "data_read", 0x20ff, READS, "memory-reads" },
	{ "data_write", 0x30ff, WRITES, "memory-writes" },
	{ "data_total", 0x10ff, "Requests for 64 bytes of the socket's memory" }, {},
};
static const struct uncore_name icx_free_running_names[] = {
	{ "read", 0x20ff, READS, "memory-reads" },
	{ "write", 0x21ff, WRITES, "memory-writes" }, {},
};

#define CAS_READ(config, generic) { "cas_count_read", config, READS, generic, "unc_m_cas_count.rd" }
#define CAS_WRITE(config, generic) { "cas_count_write", config, WRITES, generic, "unc_m_cas_count.wr" }
#define CLOCKTICKS(config) { "clockticks", config, "Clock cycles of all memory channels" }

static const struct uncore_name skx_names[] = {
	CAS_READ(0x0304, "memory-reads"), CAS_WRITE(0x0c04, "memory-writes"), CLOCKTICKS(0), {},
};
static const struct uncore_name icx_names[] = {
	CAS_READ(0x0f04, NULL), CAS_WRITE(0x3004, NULL), CLOCKTICKS(0), {},
};
static const struct uncore_name spr_names[] = {
	CAS_READ(0xcf05, "memory-reads"), CAS_WRITE(0xf005, "memory-writes"), CLOCKTICKS(1), {},
};
static const struct uncore_name gnr_names[] = {
	{ "cas_count_read_sch0", 0xcf05, READS ON_SUB_CHANNEL(0), NULL, "unc_m_cas_count_sch0.rd" },
	{ "cas_count_read_sch1", 0xcf06, READS ON_SUB_CHANNEL(1), NULL, "unc_m_cas_count_sch1.rd" },
	{ "cas_count_write_sch0", 0xf005, WRITES ON_SUB_CHANNEL(0), NULL, "unc_m_cas_count_sch0.wr" },
	{ "cas_count_write_sch1", 0xf006, WRITES ON_SUB_CHANNEL(1), NULL, "unc_m_cas_count_sch1.wr" },
	CLOCKTICKS(1), {},
};

static const struct uncore_name no_names[] = { {} };
static const struct uncore_name l3_names[] = {
	{ "misses", 0x0104, "Requests that missed the L3 cache of a core complex" }, {},
};
static const struct uncore_name dram_names[] = {
	{ "dram_half_time", 0, "Lines of 64 bytes read or written, with each memory channel counted for half of the time" },
	{},
};
static const struct uncore_name umc_names[] = {
	{ "cas_count_read", 0x10a, READS, "memory-reads", "umc_cas_cmd.rd" },
	{ "cas_count_write", 0x20a, WRITES, "memory-writes", "umc_cas_cmd.wr" }, {},
};

#define FREE_RUNNING(name, list) \
	name, "imc_free_running", plain_fields, list, .kind = RAWPMC_EVENT_IMC_FREE_RUNNING
#define IMC(list) "imc", "imc", imc_fields, list, .kind = RAWPMC_EVENT_IMC

const struct uncore_unit uncore_units[] = {
	{ FREE_RUNNING("imc", snb_names),
	  .models = { 0x2a, 0x3a, 0x3c, 0x45, 0x46, 0x3d, 0x47, 0x4e, 0x5e, 0x8e, 0x9e, 0xa5, 0xa6,
		      0x7d, 0x7e, 0x9d, 0xa7 } },
	{ FREE_RUNNING("imc_free_running", tgl_names),
	  .models = { 0x8c, 0x8d, 0x97, 0x9a, 0xb7, 0xba, 0xbf, 0xbe, 0xaa, 0xac, 0xb5, 0xc5, 0xc6,
		      0xbd } },
	{ FREE_RUNNING("imc_free_running", icx_free_running_names), .models = { 0x6a, 0x6c } },
	{ IMC(skx_names), .models = { 0x55 } },
	{ IMC(icx_names), .models = { 0x6a, 0x6c } },
	{ IMC(spr_names), .models = { 0x8f, 0xcf } },
	{ IMC(gnr_names), .models = { 0xad, 0xae, 0xaf, 0xdd, 0xb6 } },

	{ "amd_l3", "l3pmc", zen_l3_fields, l3_names, ZEN1 | ZEN2, .kind = RAWPMC_EVENT_AMD_L3,
	  .defaults = { { 0xfULL << 48, 0xfULL << 48 }, { 0xffULL << 56, 0xffULL << 56 } } },
	{ "amd_l3", "l3pmc", zen3_l3_fields, l3_names, UARCHS(ZEN3, ZEN6),
	  .kind = RAWPMC_EVENT_AMD_L3, .defaults = { { 3ULL << 56, 3ULL << 56 | 3ULL << 46 } } },
	{ "amd_df", "dfpmc", zen_df_fields, no_names, UARCHS(ZEN1, ZEN3), .kind = RAWPMC_EVENT_AMD_DF },
	{ "amd_df", "dfpmc", zen4_df_fields, no_names, UARCHS(ZEN4, ZEN6), .kind = RAWPMC_EVENT_AMD_DF },
	{ "amd_df", "", NULL, dram_names, ZEN2 | ZEN3, .kind = RAWPMC_EVENT_AMD_DRAM },
	{ "amd_umc", "umcpmc", umc_fields, umc_names, UARCHS(ZEN4, ZEN6), .kind = RAWPMC_EVENT_AMD_UMC },
	{},
};
/* clang-format on */
