"""Races that a served kernel loses unless its launch is in order with its arrays' streams.

The kernel is tests/gpu/client/mix, which sets y to scale * x + weights + offset. Every stream is
non-blocking, so the legacy stream hides nothing.
"""

import struct

import gridtune

N = 4096
# A spinning kernel ends after this many cycles, or about 0.3 s.
SLOW = 500_000_000


class Races:
    """A library's test case derives from this, and gives it these:

    new_stream()             a non-blocking stream
    full(value)              N float32, ready on every stream
    zero_weights()           N bfloat16, likewise
    spin(stream, cycles)     keeps the stream busy
    copy(stream, to, source)
    launch(stream, x, y, **options)  with arrays that are in use on `stream`
    values(array)            the set of its values, once the device is idle
    """

    def setUp(self):
        self.kernel = gridtune.ServedKernel("mix")
        self.side, self.other = self.new_stream(), self.new_stream()
        self.weights = self.zero_weights()
        self.x, self.y, self.seen, self.threes = (self.full(value) for value in (1, 0, 0, 3))
        # Loading a kernel may wait for the whole device, so each runs once beforehand.
        self.spin(self.side, 1)
        self.copy(self.side, self.seen, self.y)
        self.launch(self.side, self.x, self.seen)
        self.values(self.seen)

    def feed_slowly(self, stream):
        self.spin(stream, SLOW)
        self.copy(stream, self.x, self.threes)

    def test_the_launch_follows_the_work_on_the_arrays_stream(self):
        self.feed_slowly(self.side)
        self.launch(self.side, self.x, self.y)
        self.copy(self.side, self.seen, self.y)
        self.assertEqual(self.values(self.seen), {6})

    def test_a_given_stream_waits_for_the_arrays_stream(self):
        self.feed_slowly(self.side)
        self.launch(self.side, self.x, self.y, stream=self.other)
        self.assertEqual(self.values(self.y), {6})

    def test_later_work_on_the_arrays_stream_sees_the_result(self):
        self.feed_slowly(self.other)
        self.launch(self.side, self.x, self.y, stream=self.other)
        self.copy(self.side, self.seen, self.y)
        self.assertEqual(self.values(self.seen), {6})

    def test_a_variable_keeps_its_value_for_an_earlier_launch(self):
        self.feed_slowly(self.side)
        self.launch(self.side, self.x, self.y)
        self.kernel.set_variable("offset", struct.pack("f", 100))
        self.launch(self.side, self.x, self.seen)
        self.assertEqual((self.values(self.y), self.values(self.seen)), ({6}, {106}))

    def test_a_plain_number_is_rounded_to_bfloat16(self):
        self.kernel.launch(N, self.x, self.weights, self.y, 1.01, N)
        self.assertEqual(self.values(self.y), {1 + 2**-7})

    def test_a_float32_array_is_refused_for_bfloat16(self):
        with self.assertRaisesRegex(TypeError, r"must be bfloat16\*, but it holds <f4"):
            self.kernel.launch(N, self.x, self.x, self.y, 1.0, N)
