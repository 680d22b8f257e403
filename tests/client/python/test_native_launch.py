"""The native launcher of Triton kernels, with stand-ins for tensors and for Triton's launcher."""

import sys
import types
import unittest

import built  # noqa: F401

from gridtune._library import native


class Tensor:
    is_cuda = True

    def __init__(self, address, dtype="float32"):
        self.address, self.dtype = address, dtype

    def data_ptr(self):
        return self.address


@unittest.skipUnless(native, "the extension was not built")
class NativeLaunch(unittest.TestCase):
    """The kernel is k(x, n, key, BLOCK), and its key is `key`."""

    def setUp(self):
        self.launched, self.misses, self.guards, self.attributes = [], 0, [], {}
        self.device, self.routes = 0, {}
        self.table = (
            {"x": 0, "n": 1, "key": 2, "BLOCK": 3},
            bytes([0, 0, 1, 1]),
            self.routes,
            {},
            (Tensor, Tensor),
            lambda pair: pair[0].dtype,
            lambda: self.device,
            lambda device: f"stream {device}",
            self.attributes,
            self.miss,
        )

    def miss(self, signature, grid, /, *args, **kwargs):
        self.misses += 1
        bound = {"x": None, "n": 0, "key": 0, "BLOCK": 64}
        if signature is not None:
            route = (bound, tuple(bound.values()), self.launcher, ("function",), False, "k", "best")
            self.routes[signature] = (tuple(self.guards), route)

    def launcher(self, *arguments):
        self.launched.append(arguments)

    def is_repeated(self, *args, **kwargs):
        before = self.misses
        native.launch(self.table, (1,), *args, **kwargs)
        return self.misses == before

    def test_a_like_call_goes_straight_to_the_launcher(self):
        self.is_repeated(Tensor(256), 1000, 7)
        kernel = native.launch(
            self.table, lambda meta: (meta["n"] // meta["BLOCK"], 2), Tensor(512), key=7, n=641
        )
        self.assertEqual(self.launched, [(10, 2, 1, "stream 0", "function", 512, 641, 7, 64)])
        self.assertEqual((kernel, self.attributes), ("k", {"best_config": "best"}))

    def test_all_that_triton_specialises_on_makes_another_route(self):
        for x, n, key, options in (
            (Tensor(256), 1000, 7, {}),
            (Tensor(260), 1000, 7, {}),
            (Tensor(256, "float16"), 1000, 7, {}),
            (None, 1000, 7, {}),
            *(((Tensor(256, dtype), 1), 1000, 7, {}) for dtype in ("float32", "float16")),
            *((Tensor(256), n, 7, {}) for n in (1, 1024, 2**31 + 1, 1.0, True)),
            *((Tensor(256), 1000, key, {}) for key in (8, 7.0, "7", "8", (7, 1), (7, 2))),
            (Tensor(256), 1000, 7, {"num_warps": 8}),
            (Tensor(256), 1000, 7, {"num_stages": 8}),
        ):
            self.assertFalse(self.is_repeated(x, n, key, **options), (n, key, options))
            self.assertTrue(self.is_repeated(x, n, key, **options), (n, key, options))
        self.device = 1
        self.assertFalse(self.is_repeated(Tensor(256), 1000, 7))

    def test_an_unusual_call_is_always_left_to_triton(self):
        on_host = Tensor(256)
        on_host.is_cuda = False
        for args, kwargs in (
            ((on_host, 1, 7), {}),
            ((object(), 1, 7), {}),
            ((None, 1, Tensor(256)), {}),
            ((None, 1, (Tensor(256),)), {}),
            ((Tensor(256), 2**64, 7), {}),
            ((Tensor(256), 1, []), {}),
            ((Tensor(256), 1, 7), {"n": 1}),
            ((Tensor(256), 1, 7, 64, 5), {}),
        ) * 2:
            self.assertFalse(self.is_repeated(*args, **kwargs), args)

    def test_a_route_may_be_a_function(self):
        self.is_repeated(None, 1, 7)
        (signature,) = self.routes
        self.routes[signature] = ((), lambda *args, **kwargs: (args, kwargs))
        handed = native.launch(self.table, (3,), None, 1, key=7)
        self.assertEqual(handed, ((signature, (3,), None, 1), {"key": 7}))

    def test_a_broken_guard_ends_its_route(self):
        cache = {(7, "float32"): print}
        scope, knobs, hooks = {"SCALE": 1}, types.SimpleNamespace(debug=False), []
        for guard, change in (
            ((scope, "SCALE", 1), scope.clear),
            ((cache, (7, "float32"), print), lambda: cache.update({(7, "float32"): len})),
            ((knobs, "debug", False), lambda: setattr(knobs, "debug", True)),
            ((hooks, None, 0), lambda: hooks.append(print)),
        ):
            self.guards[:] = [guard]
            self.routes.clear()
            self.is_repeated(None, 1, 7)
            self.assertTrue(self.is_repeated(None, 1, 7))
            change()
            self.assertFalse(self.is_repeated(None, 1, 7))

    def test_no_reference_is_kept_or_lost(self):
        x = Tensor(1 << 40)
        self.is_repeated(x, 1000, 7)
        before = sys.getrefcount(x), sys.getrefcount(x.address)
        for _ in range(10):
            self.is_repeated(x, 1000, 7)
            with self.assertRaises(ZeroDivisionError):
                native.launch(self.table, lambda _: 1 / 0, x, 1000, 7)
        self.launched.clear()
        self.assertEqual((sys.getrefcount(x), sys.getrefcount(x.address)), before)
