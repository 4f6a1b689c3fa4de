"""The checks of the code's shape."""

import re
import subprocess
import sys

from support.build import ROOT


def check(folder):
    return subprocess.run([sys.executable, ROOT / "lint/layers.py"], cwd=folder, text=True,
                          capture_output=True, check=False)


def check_file(root, path, included):
    (root / path).parent.mkdir(parents=True)
    (root / path).write_text(f'#include "pfx/{included}"\n')
    return check(root)


def test_the_project_passes():
    assert check(ROOT).stderr == ""


def test_an_include_that_goes_upwards_fails(tmp_path):
    result = check_file(tmp_path, "src/decode/formatters/x.cpp", "formats/text/report.hpp")
    assert result.returncode == 1
    assert "decode/formatters includes formats/text" in result.stderr


def test_a_new_folder_must_be_given_a_place(tmp_path):
    result = check_file(tmp_path, "include/pfx/novel/x.hpp", "base/error.hpp")
    assert result.returncode == 1
    assert "novel is not in LAYERS" in result.stderr


def test_bpf_headers_that_include_each_other_fail(tmp_path):
    (tmp_path / "bpf").mkdir()
    for name, included in ["ab", "bc", "ca", "da"]:
        (tmp_path / f"bpf/{name}.h").write_text(f'#include "{included}.h"\n')
    result = check(tmp_path)
    assert result.returncode == 1
    assert "these include each other: a.h, b.h, c.h\n" in result.stderr


def test_a_type_that_two_folders_define_fails(tmp_path):
    for folder, namespace in ("base", "pfx"), ("plan", "pfx::own"), ("store", "pfx"):
        (tmp_path / "include/pfx" / folder).mkdir(parents=True)
        (tmp_path / "include/pfx" / folder / "x.hpp").write_text(
            f"namespace {namespace} {{\nstruct Twin {{\n")
    assert check(tmp_path).stderr == (
        "include/pfx/store/x.hpp: include/pfx/base/x.hpp defines Twin too\n")


def test_the_manual_lists_every_type_of_record():
    header = (ROOT / "include/pfx/records/numbers.h").read_text()
    listed = set()
    manual = (ROOT / "docs/recording.md").read_text()
    for numbers, names in re.findall(r"^\| ([\d, ]+) \| (`[A-Z_`, ]+) \|", manual, re.MULTILINE):
        listed.update(zip(re.findall(r"\w+", names), numbers.split(", ")))
    assert listed == set(re.findall(r"PFX_RECORD_(\w+) = (\d+)", header))
