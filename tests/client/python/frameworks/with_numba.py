import ctypes
import unittest

import numpy
from numba import cuda
from races import N, Races

DRIVER = ctypes.CDLL("libcuda.so.1")


@cuda.jit("void(int64, uint32[::1])")
def spin(cycles, out):
    # A step is a chain of dependent instructions, which takes at least 8 cycles.
    state = out[0]
    for _ in range(cycles // 16):
        state = numpy.uint32((state * 1664525 + 1013904223) ^ (state >> 7))
    out[0] = state


@cuda.jit("void(float32[::1], float32[::1])")
def copy(to, source):
    to[cuda.grid(1)] = source[cuda.grid(1)]


def ready(array):
    cuda.synchronize()
    return array


class Numba(Races, unittest.TestCase):
    def setUp(self):
        self.scratch = ready(cuda.to_device(numpy.ones(1, numpy.uint32)))
        super().setUp()

    def new_stream(self):
        # Numba's own streams are blocking.
        handle = ctypes.c_void_p()
        self.assertEqual(DRIVER.cuStreamCreate(ctypes.byref(handle), 1), 0)
        return cuda.external_stream(handle.value)

    def full(self, value):
        return ready(cuda.to_device(numpy.full(N, value, numpy.float32)))

    def zero_weights(self):
        return ready(cuda.to_device(numpy.zeros(N, numpy.uint16)))

    def spin(self, stream, cycles):
        spin[1, 1, stream](cycles, self.scratch)

    def copy(self, stream, to, source):
        copy[N // 32, 32, stream](to, source)

    def launch(self, own, x, y, **options):
        self.kernel.launch(N, x.bind(own), self.weights.bind(own), y.bind(own), 2.0, N, **options)

    def values(self, array):
        return set(ready(array).copy_to_host().tolist())

    def test_arrays_on_different_streams_are_each_waited_for(self):
        for slow, idle in ((self.side, self.other), (self.other, self.side)):
            self.x, self.y, self.seen = self.full(1), self.full(0), self.full(0)
            self.feed_slowly(slow)
            arrays = self.x.bind(slow), self.weights, self.y.bind(idle)
            self.kernel.launch(N, *arrays, 2.0, N)
            self.copy(idle, self.seen, self.y)
            self.assertEqual(self.values(self.seen), {6})

    def test_an_array_with_no_stream_is_on_the_default_stream(self):
        self.feed_slowly(0)
        self.kernel.launch(N, self.x, self.weights, self.y, 2.0, N, stream=self.other)
        self.assertEqual(self.values(self.y), {6})


if __name__ == "__main__":
    unittest.main()
