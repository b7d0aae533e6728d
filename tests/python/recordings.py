# SPDX-License-Identifier: GPL-2.0
"""What needs no counters, on the host. tests/host/python_test.sh runs it."""

import ctypes
import json
import os
import pathlib
import re
import subprocess
import warnings

import pandas
import rawpmc
import tap

TOP = pathlib.Path(__file__).parents[2]
SAMPLES = TOP / "tests/samples"


def test_a_data_frame_has_the_rows_of_the_released_csv():
    for name in "v1-i386", "v1-x86_64":
        ours = pandas.DataFrame(rawpmc.read(SAMPLES / f"{name}.rpmc"))
        theirs = pandas.read_csv(SAMPLES / f"{name}.csv")
        assert list(ours["flags"]) == list(theirs.pop("flags").fillna(""))
        pandas.testing.assert_frame_equal(ours.drop(columns="flags"), theirs, check_dtype=False)


def test_the_columns_and_values_are_the_commands():
    cases = (
        ({}, []),
        ({"regions": True}, ["--regions"]),
        ({"cpus": [2], "start": "2ms"}, ["-c", "2", "--from", "2ms"]),
        ({"interval": "10ms"}, ["-i", "10ms"]),
    )
    compared = 0
    for path in sorted(SAMPLES.glob("*.rpmc")):
        for arguments, options in cases:
            command = [os.environ["RAWPMC"], "report", path, "--json", *options]
            run = subprocess.run(command, capture_output=True, text=True)
            if run.returncode == 2:
                with tap.raises(rawpmc.Error, path.name):
                    rawpmc.read(path, **arguments)
                continue
            columns = rawpmc.read(path, **arguments)
            ours = [list(zip(columns, line)) for line in zip(*columns.values())]
            assert ours == [list(json.loads(x).items()) for x in run.stdout.splitlines()], command
            compared += 1
    assert compared > len(cases)


def test_regions_and_windows():
    path = SAMPLES / "v1-i386.rpmc"
    regions = pandas.DataFrame(rawpmc.read(path, regions=True)).set_index(["region", "event"])
    assert regions.total["work", "instructions:u"] == 16000416
    whole, part = rawpmc.read(path), rawpmc.read(path, start="work", end="work")
    assert 0 < sum(part["instructions:u"]) < sum(whole["instructions:u"]) / 3


def test_a_cut_file_warns_and_its_name_stays_text():
    path = pathlib.Path("--csv; cut")
    path.write_bytes((SAMPLES / "v1-x86_64.rpmc").read_bytes()[:-200])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert len(rawpmc.read(path)["tick"]) > 100
    assert any("cut short" in str(warning.message) for warning in caught)


def test_errors_name_the_cause():
    with tap.raises(FileNotFoundError, "absent.rpmc"):
        rawpmc.read("absent.rpmc")
    with tap.raises(rawpmc.Error, "is not a recording"):
        rawpmc.read(__file__)
    with tap.raises(rawpmc.Error, "no mark 'nowhere'"):
        rawpmc.read(SAMPLES / "v1-i386.rpmc", start="nowhere")
    with tap.raises(rawpmc.Error, "end= must be later than start="):
        rawpmc.read(SAMPLES / "v1-i386.rpmc", start="2ms", end="1ms")
    with tap.raises(rawpmc.Error, "soon"):
        rawpmc.read(SAMPLES / "v1-i386.rpmc", interval="soon")


def test_the_structures_and_flags_are_the_headers():
    c = rawpmc._structures
    facts = [f"RAWPMC_{'ROW' if x < 64 else 'RUN'}_{x.name} == {x.value}" for x in rawpmc.Flag]
    for name in "COMPROMISED", "INCOMPLETE":
        facts.append(f"RAWPMC_RUN_{name} == {getattr(rawpmc._source, name).value}")
    for name, value in vars(c).items():
        if isinstance(value, int):
            facts.append(f"RAWPMC_{name} == {value}ULL")
        elif isinstance(value, type) and ctypes.Structure in value.__bases__:
            struct = "struct rawpmc" + re.sub("[A-Z]", r"_\g<0>", name).lower()
            for field, kind in value._fields_:
                offset = getattr(value, field).offset
                facts.append(f"__builtin_offsetof({struct}, {field}) == {offset}")
                facts.append(f"sizeof((({struct} *)0)->{field}) == {ctypes.sizeof(kind)}")
    source = "#include <rawpmc.h>\n" + "".join(f'_Static_assert({x}, "{x}");\n' for x in facts)
    compiler = ["cc", "-fsyntax-only", f"-I{TOP}/lib", f"-I{TOP}/uapi", "-xc", "-"]
    subprocess.run(compiler, input=source, text=True, check=True)


tap.main(globals())
