"""Each kernel's verifier has faults of its own. One that warns fails the guest."""

import pytest

from live.test_loading import check_loading, combinations
from vm.test_kernel import BUILD, TRACERS


@pytest.mark.parametrize("tracer", TRACERS)
@pytest.mark.parametrize("options", combinations())
def test_the_programs_load(options, tracer, cgroup):
    check_loading(options, cgroup, tracer=BUILD / tracer)
