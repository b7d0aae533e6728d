// SPDX-License-Identifier: GPL-2.0
/* A Google Benchmark suite of known loops. $EXTRA adds turns to one of them. */
#include <benchmark/benchmark.h>
#include <cstdlib>

#include "spin.h"

static void Spin(benchmark::State &state)
{
	const long turns = state.range(0) + std::atol(std::getenv("EXTRA") ?: "0");

	spin(100000);
	for (auto _ : state)
		spin(turns);
}
BENCHMARK(Spin)->ArgName("turns")->Arg(1000)->Arg(2000);

static void Threads(benchmark::State &state)
{
	while (state.KeepRunning())
		spin(1000);
}
BENCHMARK(Threads)->Threads(2);

static void Paused(benchmark::State &state)
{
	for (auto _ : state) {
		state.PauseTiming();
		spin(50000);
		state.ResumeTiming();
		spin(100000);
	}
}
BENCHMARK(Paused);

class Prepared : public benchmark::Fixture {
public:
	void SetUp(benchmark::State &) override
	{
		spin(100000);
	}
};

BENCHMARK_F(Prepared, Spin)(benchmark::State &state)
{
	for (auto _ : state)
		spin(1000);
}

static void run_turns(benchmark::State &state, long turns)
{
	for (auto _ : state)
		spin(turns);
}

static const bool registered = !std::getenv("MORE") || benchmark::RegisterBenchmark("Late", run_turns, 500);
