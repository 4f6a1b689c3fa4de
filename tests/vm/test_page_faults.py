"""Major page faults. A guest's own files are in memory, so this maps one of its root's."""

from pathlib import Path

import pytest

from live.test_page_faults import check_faults, check_time_report

UNUSED_FILE = "/usr/bin/strace"


@pytest.fixture(autouse=True)
def cold():
    Path("cold.bin").symlink_to(UNUSED_FILE)


@pytest.mark.parametrize("bits", [64, 32])
def test_each_fault_has_its_address_file_offset_and_stack(bits):
    check_faults(UNUSED_FILE, bits)


def test_the_time_report_counts_each_threads_faults():
    check_time_report(UNUSED_FILE)
