import os

import pytest

from nli_onnx.cpus import thread_count


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="no affinity masks")
def test_threads_follow_the_cores_that_the_process_may_use_unless_set():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        assert (thread_count(None), thread_count(5)) == (1, 5)
    finally:
        os.sched_setaffinity(0, cores)
