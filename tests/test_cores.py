from concurrent.futures import ThreadPoolExecutor

from iats_d2.engine.cores import Cores, own_cores, torch_threads


def test_photos_that_are_read_together_share_the_cores():
    with torch_threads(4):
        cores = Cores()

    def claimed():
        with cores.claim():
            return own_cores.get()

    with ThreadPoolExecutor(1) as other_thread:
        with cores.claim() as first:
            assert (first, other_thread.submit(claimed).result(), own_cores.get()) == (4, 2, 4)
        assert (other_thread.submit(claimed).result(), own_cores.get()) == (4, None)
