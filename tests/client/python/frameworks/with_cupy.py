import unittest

import cupy
import numpy
from races import N, Races

SPIN = cupy.RawKernel(
    """extern "C" __global__ void spin(long long cycles) {
      for (long long start = clock64(); clock64() - start < cycles;) {}
    }""",
    "spin",
)


def ready(array):
    cupy.cuda.runtime.deviceSynchronize()
    return array


class Cupy(Races, unittest.TestCase):
    def new_stream(self):
        return cupy.cuda.Stream(non_blocking=True)

    def full(self, value):
        return ready(cupy.asarray(numpy.full(N, value, numpy.float32)))

    def zero_weights(self):
        return ready(cupy.zeros(N, cupy.uint16))

    def spin(self, stream, cycles):
        with stream:
            SPIN((1,), (1,), (numpy.int64(cycles),))

    def copy(self, stream, to, source):
        with stream:
            cupy.negative(source, out=to)
            cupy.negative(to, out=to)

    def launch(self, own, x, y, **options):
        with own:
            self.kernel.launch(N, x, self.weights, y, 2.0, N, **options)

    def values(self, array):
        return set(ready(array).get().tolist())

    def test_a_half_is_converted_and_an_array_of_them_refused(self):
        self.kernel.launch(N, self.x, self.weights, self.y, numpy.float16(1), N)
        self.assertEqual(self.values(self.y), {1})
        with self.assertRaisesRegex(TypeError, "it holds <f2"):
            self.kernel.launch(N, self.x, cupy.zeros(N, cupy.float16), self.y, 1.0, N)

    def test_a_capture_takes_the_launch_whichever_stream_is_given(self):
        for options in ({}, {"stream": self.other}):
            x, y = self.full(1), self.full(0)
            self.side.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
            try:
                self.copy(self.side, x, self.threes)
                self.launch(self.side, x, y, **options)
            finally:
                graph = self.side.end_capture()
            self.assertEqual(self.values(y), {0})
            graph.launch(self.side)
            self.assertEqual(self.values(y), {6})

    def test_a_capture_on_a_given_stream_leaves_the_null_stream_alone(self):
        blocking = cupy.cuda.Stream()
        blocking.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
        try:
            self.kernel.launch(N, self.x, self.weights, self.y, 2.0, N, stream=blocking)
        finally:
            graph = blocking.end_capture()
        self.assertEqual(self.values(self.y), {0})
        graph.launch(blocking)
        self.assertEqual(self.values(self.y), {2})


if __name__ == "__main__":
    unittest.main()
