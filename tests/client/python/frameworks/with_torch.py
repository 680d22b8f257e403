import unittest

import torch
from races import N, Races


def ready(tensor):
    torch.cuda.synchronize()
    return tensor


class Torch(Races, unittest.TestCase):
    def new_stream(self):
        return torch.cuda.Stream()

    def full(self, value):
        return ready(torch.full((N,), value, dtype=torch.float32, device="cuda"))

    def zero_weights(self):
        return ready(torch.zeros(N, dtype=torch.bfloat16, device="cuda"))

    def spin(self, stream, cycles):
        with torch.cuda.stream(stream):
            torch.cuda._sleep(cycles)

    def copy(self, stream, to, source):
        with torch.cuda.stream(stream):
            to.copy_(source)

    def launch(self, own, x, y, **options):
        with torch.cuda.stream(own):
            self.kernel.launch(N, x, self.weights, y, 2.0, N, **options)

    def values(self, tensor):
        return set(ready(tensor).tolist())

    def test_addresses_follow_the_current_stream(self):
        self.feed_slowly(self.side)
        addresses = (each.data_ptr() for each in (self.x, self.weights, self.y))
        with torch.cuda.stream(self.side):
            self.kernel.launch(N, *addresses, 2.0, N)
        self.assertEqual(self.values(self.y), {6})

    def test_a_given_stream_waits_for_the_default_stream(self):
        self.feed_slowly(torch.cuda.default_stream())
        self.kernel.launch(N, self.x, self.weights, self.y, 2.0, N, stream=self.other)
        self.assertEqual(self.values(self.y), {6})

    def test_bfloat16_is_told_from_half(self):
        self.kernel.launch(N, self.x, self.threes.bfloat16(), self.y, 1.0, N)
        self.assertEqual(self.values(self.y), {4})
        with self.assertRaisesRegex(TypeError, "it holds <f2"):
            self.kernel.launch(N, self.x, self.threes.half(), self.y, 1.0, N)

    def test_a_tensor_on_the_host_is_refused(self):
        with self.assertRaisesRegex(TypeError, "host's memory"):
            self.kernel.launch(N, torch.tensor([1]), self.weights, self.y, 1.0, N)

    def test_a_graph_takes_even_a_kernels_first_launch(self):
        for options in ({}, {"stream": self.other}):
            kernel = type(self.kernel)("mix")
            x, y = self.full(1), self.full(0)
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph):
                x.copy_(self.threes)
                kernel.launch(N, x, self.weights, y, 2.0, N, **options)
            self.assertEqual(self.values(y), {0})
            graph.replay()
            self.assertEqual(self.values(y), {6})


if __name__ == "__main__":
    unittest.main()
