"""Goroutines on arm64, where return addresses pass through the link register."""

from support import built, wait_for
from support.goroutines import check_churn, check_waits, goroutines, start_go


def test_every_kind_of_wait():
    check_waits(start_go(built("tests/programs/go/goroutines-stripped"), "waits"))


def test_preempted_goroutines():
    child = start_go(built("tests/programs/go/goroutines"), "churn", env={"GOMAXPROCS": "1"})
    wait_for(lambda: "spinning" in check_churn(goroutines("-p", child.pid)))
