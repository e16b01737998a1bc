import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from tfstyle.fast import parallel


def test_work_taken_back_from_a_stalled_thread_holds_no_arrays(monkeypatch):
    def total(array):
        return sum(parallel.share(lambda part: array[part].sum(), len(array), array.size))

    may_go_on = threading.Event()
    with ThreadPoolExecutor(1) as stalled:
        stalled.submit(may_go_on.wait)
        monkeypatch.setattr(parallel, "_pool", lambda: stalled)
        monkeypatch.setattr(parallel, "thread_count", lambda: 2)
        try:
            ones = np.ones(2 * parallel.WORTH_A_THREAD)
            remains = weakref.ref(ones)
            assert total(ones) == ones.size
            del ones
            assert remains() is None
        finally:
            may_go_on.set()
