"""What a tuned kernel hands to the driver, with stand-ins for that and for CuPy."""

import ctypes
import struct
import sys
import types
import unittest
from unittest import mock

import built  # noqa: F401

from gridtune import Launch, _driver
from gridtune._builds import Code
from gridtune._executables import Function
from gridtune._kernel_call import Plan
from gridtune._library import native
from gridtune._repeats import Repeats
from gridtune._rewritten import Rewritten

# The kernel is k(float a, float* x, int n).
PARAMETERS = [
    {"bytes": width, "kind": kind} for width, kind in ((4, "real"), (8, "integer"), (4, "integer"))
]
CODE = Code(b"", b"PTX", "", 0, PARAMETERS, [])
ORIGINAL, REWRITTEN = 100, 200
LAST = struct.pack("4I", 8, 1, 1, 0)
FOLDED_A = {"parameter": 0, "offset": 0, "length": 4, "value": 0x3F000000}
FOLDED_N = {"parameter": 2, "offset": 0, "length": 4, "value": 250}

GetDevice = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)
LaunchKernel = ctypes.CFUNCTYPE(
    ctypes.c_int,
    ctypes.c_void_p,
    *[ctypes.c_uint] * 7,
    ctypes.c_void_p,
    ctypes.POINTER(ctypes.c_void_p),
    ctypes.c_void_p,
)


class Array:
    dtype, shape, strides = "float32", (250,), (4,)

    def __init__(self, address):
        self.data = types.SimpleNamespace(ptr=address)
        self.__cuda_array_interface__ = {"data": (address, False)}


def plan_with(*folded, is_rewritten=True):
    original = Function("k", ORIGINAL, CODE, None)
    asked = Launch((8, 1, 1), (32, 1, 1), 0, "exact", "tuned")
    real = asked._replace(grid=(2, 1, 1), block=(128, 1, 1))
    rewritten = Rewritten(REWRITTEN, real, LAST, list(folded), "")
    return Plan(0, original, CODE, asked, rewritten if is_rewritten else None, [], [], True, None)


class TunedLaunch(unittest.TestCase):
    def setUp(self):
        self.launched = []
        driver = types.SimpleNamespace(
            cuCtxGetDevice=GetDevice(lambda _: 0), cuLaunchKernel=LaunchKernel(self.launch)
        )
        streams = types.SimpleNamespace(get_current_stream=lambda: types.SimpleNamespace(ptr=0))
        cupy = types.SimpleNamespace(ndarray=Array, cuda=streams)
        for patch in (
            mock.patch.object(_driver, "_driver", lambda: driver),
            mock.patch.object(_driver, "require", self.require),
            mock.patch.dict(sys.modules, cupy=cupy),
        ):
            patch.start()
            self.addCleanup(patch.stop)

    def require(self, _name, function, *rest):
        *shape, stream, pointers, _ = rest
        self.launch(
            function.value,
            *shape,
            stream,
            ctypes.cast(pointers, ctypes.POINTER(ctypes.c_void_p)),
            None,
        )

    def launch(self, function, *rest):
        grid, _, _, block, *_, pointers, _ = rest
        forms = ("f", "Q", "i", "16s")[: 4 if function == REWRITTEN else 3]
        values = (
            struct.unpack(form, ctypes.string_at(pointers[i], struct.calcsize(form)))[0]
            for i, form in enumerate(forms)
        )
        self.launched.append((function, grid, block, *values))
        return 0

    def repeated(self, plan, first, second):
        """Whether the second call is launched as a repeat of the first."""
        repeats = Repeats()
        repeats.remember(repeats.launch(first, None), plan, first)
        return repeats.launch(second, None) is plan

    def test_rewritten_code_runs_only_with_its_folded_values(self):
        for a, n in ((0.5, 250), (2.0, 250), (0.5, 249)):
            plan_with(FOLDED_A, FOLDED_N).run(0, [a, Array(512), n])
        self.assertEqual(
            self.launched,
            [
                (REWRITTEN, 2, 128, 0.5, 512, 250, LAST),
                (ORIGINAL, 8, 32, 2.0, 512, 250),
                (ORIGINAL, 8, 32, 0.5, 512, 249),
            ],
        )

    @unittest.skipUnless(native, "the extension was not built")
    def test_a_repeat_takes_its_own_floats_and_addresses(self):
        for plan in (plan_with(is_rewritten=False), plan_with(FOLDED_N)):
            self.assertTrue(self.repeated(plan, (0.5, Array(512), 250), (2.0, Array(1024), 250)))
        self.assertEqual(
            self.launched,
            [(ORIGINAL, 8, 32, 2.0, 1024, 250), (REWRITTEN, 2, 128, 2.0, 1024, 250, LAST)],
        )

    @unittest.skipUnless(native, "the extension was not built")
    def test_no_repeat_has_another_folded_value(self):
        first = (0.5, Array(512), 250)
        self.assertFalse(self.repeated(plan_with(FOLDED_A), first, (2.0, Array(512), 250)))
        self.assertFalse(self.repeated(plan_with(FOLDED_N), first, (0.5, Array(512), 249)))
        self.assertEqual(self.launched, [])


if __name__ == "__main__":
    unittest.main()
