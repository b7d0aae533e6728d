// SPDX-License-Identifier: MIT
/*
 * Exact counts for each iteration of a Google Benchmark suite. Compile the suite's files with
 *
 *	-include rawpmc-benchmark.hpp
 *
 * The events of $RAWPMC_EVENTS, or instructions:u, become counters of each benchmark, and each is
 * a region for "rawpmc record". librawpmc is loaded at run time, so the suite also runs without it.
 *
 * The harness has no hook at the start and the end of a benchmark's loop. So the four members of
 * State that start and stop its clock get other names here, and call the real ones.
 */
#ifndef RAWPMC_BENCHMARK_HPP
#define RAWPMC_BENCHMARK_HPP

#include <dlfcn.h>
#include <rawpmc.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#define StartKeepRunning RawpmcStartKeepRunning
#define FinishKeepRunning RawpmcFinishKeepRunning
#define PauseTiming RawpmcPauseTiming
#define ResumeTiming RawpmcResumeTiming
#include <benchmark/benchmark.h>

namespace rawpmc_benchmark
{
using benchmark::State;
using benchmark::internal::Benchmark;

void real_start(State *) __asm__("_ZN9benchmark5State16StartKeepRunningEv");
void real_finish(State *) __asm__("_ZN9benchmark5State17FinishKeepRunningEv");
void real_pause(State *) __asm__("_ZN9benchmark5State11PauseTimingEv");
void real_resume(State *) __asm__("_ZN9benchmark5State12ResumeTimingEv");

inline void *library()
{
	static void *const handle = dlopen("librawpmc.so.1", RTLD_NOW);

	return handle;
}

#define RAWPMC_FUNCTION(name)                                                          \
	const decltype(&rawpmc_##name) name = reinterpret_cast<decltype(&rawpmc_##name)>( \
		library() ? dlsym(library(), "rawpmc_" #name) : nullptr)

inline void note_once(const char *problem)
{
	static std::once_flag once;

	std::call_once(once, [=] { std::fprintf(stderr, "rawpmc: no counters: %s\n", problem); });
}

/* What one thread counts in the benchmark that it is running. */
class Meter {
public:
	std::string name;

	~Meter()
	{
		if (counters)
			counters_close(counters);
	}

	void prepare()
	{
		const char *events = std::getenv("RAWPMC_EVENTS");

		/* Names that differ only past the limit still have to be different regions. */
		if (name.size() > RAWPMC_LONG_NAME_SIZE - 32)
			name = name.substr(0, RAWPMC_LONG_NAME_SIZE - 48) + "~" +
			       std::to_string(uint32_t(std::hash<std::string>()(name)));
		/* The iterations are known only at the end, so the parts before it have none. */
		part = name + "\t0";
		if (!library())
			note_once("librawpmc.so.1 is not installed");
		else if (!counters && counters_open(&counters, events && *events ? events : "instructions:u"))
			note_once(last_error());
		sums.assign(counters ? counters_count(counters) : 0, 0);
		before = after = sums;
		exact = true;
		if (counters)
			counters_reset(counters);
	}

	void resume()
	{
		running = library();
		if (running)
			region_begin(part.c_str());
		if (counters)
			exact &= !counters_read(counters, before.data());
	}

	void pause()
	{
		if (!running)
			return;
		if (counters)
			exact &= !counters_read(counters, after.data());
		region_end(part.c_str());
		running = false;
		for (size_t i = 0; i < sums.size(); i++)
			sums[i] += after[i] - before[i];
	}

	void report(State &state)
	{
		const std::string last = name + "\t" + std::to_string(state.iterations());

		/* After an error, the harness still tells the iterations that it had planned. */
		if (state.error_occurred())
			return;
		for (size_t i = 0; i < sums.size(); i++)
			state.counters[counters_name(counters, i)] = benchmark::Counter(
				exact ? double(sums[i]) : NAN, benchmark::Counter::kAvgIterations);
		if (!exact)
			note_once(last_error());
		if (library()) {
			region_begin(last.c_str());
			region_end(last.c_str());
		}
	}

private:
	RAWPMC_FUNCTION(counters_open);
	RAWPMC_FUNCTION(counters_close);
	RAWPMC_FUNCTION(counters_count);
	RAWPMC_FUNCTION(counters_name);
	RAWPMC_FUNCTION(counters_read);
	RAWPMC_FUNCTION(counters_reset);
	RAWPMC_FUNCTION(region_begin);
	RAWPMC_FUNCTION(region_end);
	RAWPMC_FUNCTION(last_error);

	rawpmc_counters *counters = nullptr;
	std::vector<uint64_t> before, after, sums;
	std::string part;
	bool running = false, exact = true;
};

inline Meter &meter()
{
	static thread_local Meter own;

	return own;
}

namespace
{
/* A benchmark's name is private. An explicit instantiation may name a private member. */
template <class Tag, typename Tag::Type member> struct Expose {
	friend typename Tag::Type member_of(Tag)
	{
		return member;
	}
};

struct Name {
	using Type = std::string Benchmark::*;
	friend Type member_of(Name);
};

struct ArgNames {
	using Type = std::vector<std::string> Benchmark::*;
	friend Type member_of(ArgNames);
};

struct Iterations {
	using Type = benchmark::IterationCount Benchmark::*;
	friend Type member_of(Iterations);
};

struct Args {
	using Type = std::vector<int64_t> State::*;
	friend Type member_of(Args);
};

template struct Expose<Name, &Benchmark::name_>;
template struct Expose<ArgNames, &Benchmark::arg_names_>;
template struct Expose<Iterations, &Benchmark::iterations_>;
template struct Expose<Args, &State::range_>;
}

/* As the harness prints it, but without the parts that say how it is timed. */
static inline std::string name_of(const Benchmark &family, const State &state)
{
	const std::vector<std::string> &names = family.*member_of(ArgNames());
	const std::vector<int64_t> &args = state.*member_of(Args());
	std::string name = family.*member_of(Name());

	for (size_t i = 0; i < args.size(); i++)
		name += "/" + (i < names.size() && !names[i].empty() ? names[i] + ":" : "") +
			std::to_string(args[i]);
	if (family.*member_of(Iterations()))
		name += "/iterations:" + std::to_string(family.*member_of(Iterations()));
	return state.threads() > 1 ? name + "/threads:" + std::to_string(state.threads()) : name;
}

template <class Base> struct Named : Base {
	using Base::Base;

	void Run(State &state) override
	{
		meter().name = name_of(*this, state);
		Base::Run(state);
		/* It may have left its loop early. */
		meter().pause();
		meter().name.clear();
	}
};

template <class Function> struct Callable : Benchmark {
	Function function;

	Callable(const char *name, Function given) : Benchmark(name), function(std::move(given))
	{
	}

	void Run(State &state) override
	{
		function(state);
	}
};
}

namespace benchmark
{
inline void State::StartKeepRunning()
{
	rawpmc_benchmark::Meter &meter = rawpmc_benchmark::meter();

	if (meter.name.empty())
		meter.name = "benchmark";
	meter.prepare();
	rawpmc_benchmark::real_start(this);
	if (!error_occurred())
		meter.resume();
}

inline void State::FinishKeepRunning()
{
	rawpmc_benchmark::meter().pause();
	rawpmc_benchmark::real_finish(this);
	rawpmc_benchmark::meter().report(*this);
}

inline void State::PauseTiming()
{
	rawpmc_benchmark::meter().pause();
	rawpmc_benchmark::real_pause(this);
}

inline void State::ResumeTiming()
{
	rawpmc_benchmark::real_resume(this);
	rawpmc_benchmark::meter().resume();
}

template <class Function>
internal::Benchmark *RawpmcRegisterBenchmark(const std::string &name, Function function)
{
	return internal::RegisterBenchmarkInternal(
		new rawpmc_benchmark::Named<rawpmc_benchmark::Callable<Function> >(name.c_str(), std::move(function)));
}

/* A template cannot choose among a function's overloads. */
inline internal::Benchmark *RawpmcRegisterBenchmark(const std::string &name, internal::Function *function)
{
	return RawpmcRegisterBenchmark(name, [=](State &state) { function(state); });
}

/* By reference, so that an array is copied into the closure and does not decay to a pointer. */
template <class Function, class First, class... Rest>
internal::Benchmark *RawpmcRegisterBenchmark(const std::string &name, Function function, First &&first, Rest &&...rest)
{
	return RawpmcRegisterBenchmark(name, [=](State &state) { function(state, first, rest...); });
}

namespace internal
{
using RawpmcFunctionBenchmark = rawpmc_benchmark::Named<FunctionBenchmark>;
}
}

#define FunctionBenchmark RawpmcFunctionBenchmark
#define RegisterBenchmark RawpmcRegisterBenchmark
#undef BENCHMARK_PRIVATE_REGISTER_F
#define BENCHMARK_PRIVATE_REGISTER_F(TestName) \
	BENCHMARK_PRIVATE_DECLARE(TestName) =  \
		::benchmark::internal::RegisterBenchmarkInternal(new ::rawpmc_benchmark::Named<TestName>())
#undef RAWPMC_FUNCTION

#endif /* RAWPMC_BENCHMARK_HPP */
