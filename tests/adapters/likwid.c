// SPDX-License-Identifier: GPL-2.0
/* with-likwid TURNS: a loop in a region of each of two OpenMP threads, and an empty region. */
#include <likwid-marker.h>
#include <stdlib.h>

#include "spin.h"

int main(int argc, char **argv)
{
	unsigned long turns = strtoul(argv[1], NULL, 10);
	int nr_events = 1, calls;
	double event, seconds;

	LIKWID_MARKER_INIT;
#pragma omp parallel num_threads(2)
	{
		LIKWID_MARKER_THREADINIT;
		LIKWID_MARKER_REGISTER("loop");
		for (int i = 0; i < 3; i++) {
			LIKWID_MARKER_START("loop");
			spin(turns);
			LIKWID_MARKER_STOP("loop");
			LIKWID_MARKER_START("empty");
			LIKWID_MARKER_STOP("empty");
		}
	}
	for (int i = 0; i < 2 && argc > 2; i++)
		LIKWID_MARKER_GET("loop", &nr_events, &event, &seconds, &calls);
	LIKWID_MARKER_CLOSE;
	return 0;
}
