// SPDX-License-Identifier: MIT
/* LIKWID's marker calls as regions. "rawpmc --markers likwid" preloads this. */
#include <errno.h>
#include <rawpmc.h>
#include <string.h>

#include "../adapter.h"

/* Regions are found fastest by the address of their name, so each Fortran name gets its own. */
#define NR_NAMES 16

EXPORT void likwid_markerInit(void)
{
}

typeof(likwid_markerInit) likwid_markerThreadInit SAME_AS(likwid_markerInit);
typeof(likwid_markerInit) likwid_markerNextGroup SAME_AS(likwid_markerInit);
typeof(likwid_markerInit) likwid_markerClose SAME_AS(likwid_markerInit);
typeof(likwid_markerInit) likwid_markerinit_ SAME_AS(likwid_markerInit);
typeof(likwid_markerInit) likwid_markerthreadinit_ SAME_AS(likwid_markerInit);
typeof(likwid_markerInit) likwid_markernextgroup_ SAME_AS(likwid_markerInit);
typeof(likwid_markerInit) likwid_markerclose_ SAME_AS(likwid_markerInit);

EXPORT int likwid_markerRegisterRegion(const char *tag)
{
	return 0;
}

typeof(likwid_markerRegisterRegion) likwid_markerregisterregion_
	SAME_AS(likwid_markerRegisterRegion);

/* Both libraries return 0 or a negative errno. */
EXPORT int likwid_markerStartRegion(const char *tag)
{
	return rawpmc_region_begin(tag);
}

EXPORT int likwid_markerStopRegion(const char *tag)
{
	return rawpmc_region_end(tag);
}

EXPORT int likwid_markerResetRegion(const char *tag)
{
	NOTE_ONCE("%s() is not served, so the earlier calls stay in the region", __func__);
	return -EFAULT;
}

typeof(likwid_markerResetRegion) likwid_markerresetregion_ SAME_AS(likwid_markerResetRegion);

EXPORT int likwid_markerWriteFile(const char *path)
{
	NOTE_ONCE("%s() is not served; 'rawpmc record' keeps the regions", __func__);
	return -EFAULT;
}

/* LIKWID answers in the same way when it is not measuring. */
EXPORT void likwid_markerGetRegion(const char *tag, int *nr_events, double *events, double *seconds,
				   int *calls)
{
	NOTE_ONCE("%s() is not served, and gives no events; rawpmc reports the regions", __func__);
	if (nr_events)
		*nr_events = 0;
	if (seconds)
		*seconds = 0;
	if (calls)
		*calls = 0;
}

typeof(likwid_markerGetRegion) likwid_markergetregion_ SAME_AS(likwid_markerGetRegion);

/* Fortran pads a name with blanks, and passes its length after the arguments. */
static const char *from_fortran(const char *tag, size_t length)
{
	static __thread __attribute__((
		tls_model("initial-exec"))) char names[NR_NAMES][RAWPMC_LONG_NAME_SIZE + 1];
	char *name = names[((uintptr_t)tag / 4 + length) % NR_NAMES];

	while (length && tag[length - 1] == ' ')
		length--;
	/* One that is too long stays so, to be refused and reported. */
	if (length > RAWPMC_LONG_NAME_SIZE)
		length = RAWPMC_LONG_NAME_SIZE;
	name[length] = '\0';
	return memcpy(name, tag, length);
}

EXPORT int likwid_markerstartregion_(const char *tag, size_t length)
{
	return rawpmc_region_begin(from_fortran(tag, length));
}

EXPORT int likwid_markerstopregion_(const char *tag, size_t length)
{
	return rawpmc_region_end(from_fortran(tag, length));
}
