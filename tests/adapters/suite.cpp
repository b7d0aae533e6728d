// SPDX-License-Identifier: GPL-2.0
/* A Google Benchmark suite of known loops. $EXTRA adds turns to one of them. */
#include <benchmark/benchmark.h>
#include <cstdlib>
#include <string>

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

static void Breaks(benchmark::State &state)
{
	const bool breaks = std::getenv("BREAK");

	while (state.KeepRunning())
		if (breaks)
			state.SkipWithError("broken");
}
BENCHMARK(Breaks)->Iterations(100);
BENCHMARK(Breaks)->Iterations(200);

static void overloaded(benchmark::State &state)
{
	run_turns(state, 100);
}

static void overloaded(benchmark::State &state, int turns)
{
	run_turns(state, turns);
}

static void from_text(benchmark::State &state, const char *turns)
{
	overloaded(state, std::atoi(turns));
}

static const bool registered_oddly = [] {
	char turns[] = "100";

	for (; *turns < '3'; ++*turns)
		benchmark::RegisterBenchmark((std::string(300, '-') + turns).c_str(), from_text, turns);
	return benchmark::RegisterBenchmark("Overloaded", overloaded);
}();
