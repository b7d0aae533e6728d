// SPDX-License-Identifier: GPL-2.0
/* The roofline's table and picture, and the totals of the uncore behind them. */
#include "roofline/roofline.h"
#include "scratch.h"
#include "totals/totals.h"

static void show(struct point point)
{
	g_autoptr(GArray) points = g_array_new(false, false, sizeof(point));
	const struct ceilings ceilings = { 1, { 4, 8, 2 }, 10 };
	const struct roofline roofline = {
		"title", TRAFFIC_COUNTED, "", ceilings, ceilings, points
	};
	FILE *out = fopen("shown", "w");

	g_array_append_val(points, point);
	print_roofline(&roofline, &csv_format, out);
	write_roofline_script(&roofline, "svg", out);
	fclose(out);
}

TEST_F(scratch, what_was_not_measured_has_no_figure_and_no_point)
{
	show((struct point){ "solve", 1, 2e9, 1e9, 1 });
	EXPECT_IN("shown", "solve,1.000000,2000000000,1000000000,2.0000,2.000,1.000,1,");
	EXPECT_IN("shown", "with points");
	show((struct point){ "solve", 1, 2e9, NAN, 1 });
	EXPECT_IN("shown", "solve,1.000000,2000000000,,,2.000,,1,,,");
	EXPECT_NOT_IN("shown", "with points");
	show((struct point){ "solve", 1, NAN, 1e9, 1 });
	EXPECT_IN("shown", "solve,1.000000,,1000000000,,,1.000,1,,,");
	EXPECT_NOT_IN("shown", "with points");
}

TEST_F(scratch, no_bytes_are_not_an_intensity_of_zero)
{
	show((struct point){ "solve", 1, 2e9, 0, 1 });
	EXPECT_IN("shown", "solve,1.000000,2000000000,0,,2.000,0.000,1,compute,");
}

TEST(an_estimate_has_no_bound_on_a_socket_either)
{
	static struct experiment experiment;
	static struct row_builder rows;
	struct totals totals = { .experiment = &experiment, .rows = &rows, .uncore = 1 };
	struct quantity quantity = { .estimate = true };
	struct rawpmc_quantity *shown = (struct rawpmc_quantity *)&quantity;

	shown->columns = 1;
	EXPECT_TRUE(isinf(totals_get_socket(&totals, 0, shown)->error));
}

TEST_HARNESS_MAIN
