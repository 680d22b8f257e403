"""Kernel, over the build's libgridtune, the daemon's table and a fake driver."""

import ctypes
import json
import os
import sys
import types
from concurrent.futures import ThreadPoolExecutor

from built import BUILD, PACKAGE, run
from fake_gpu import DEVICE, LARGE, FakeGpu

import gridtune
from gridtune import Kernel, Launch

STRIDED = gridtune.contract("k").grid_stride()
WINNER = Launch((64, 1, 1), (128, 1, 1), 0, "grid-stride", "tuned")
DEFAULT = Launch((4096, 1, 1), (256, 1, 1), 0, "exact", "default")


def setUpModule():
    """Once it is loaded, whoever opens libcuda.so.1 in this process gets the fake."""
    global driver
    driver = ctypes.CDLL(str(BUILD / "tests/fake_driver/libcuda.so.1"))


class Function(ctypes.Structure):
    """The fake driver's CUfunction, with the face of a RawKernel."""

    _fields_ = (("name", ctypes.c_char_p), ("attributes", ctypes.c_int * 9))

    def __init__(self, name=b"k", threads=1024, static_bytes=0, registers=24):
        super().__init__(name, (threads, static_bytes, 0, 0, registers))

    @property
    def kernel(self):
        return types.SimpleNamespace(ptr=ctypes.addressof(self))


class Integer:
    """Like NumPy's integers, it is an index but no int."""

    def __index__(self):
        return LARGE


class Sizes(FakeGpu):
    def test_an_untuned_kernel_gets_its_default_and_a_reason(self):
        kernel = Kernel(STRIDED)
        for size in (LARGE, Integer(), [LARGE], (LARGE, 1, 1)):
            self.assertEqual(kernel.query(size), DEFAULT)
        self.assertIs(type(kernel.query(1).grid), tuple)
        self.assertNotEqual(kernel.explain(), "")
        self.assertTrue(kernel.query(0).empty)
        self.assertEqual(kernel.query(2**33).blocks, 2**25)

    def test_a_bad_size_names_its_fault(self):
        kernel = Kernel(gridtune.contract("k"))
        for size, error, cause in [
            (-1, ValueError, "negative"),
            (2**63, ValueError, "at most"),
            (10**5000, ValueError, "at most"),
            (True, TypeError, "bool"),
            (1e6, TypeError, "float"),
            ("12", TypeError, "str"),
            ((1, 1, 1, 1), ValueError, "one to three"),
            ((8, 2), gridtune.RefusedError, "k: no launch"),
            (2**62, gridtune.RefusedError, "k: no launch"),
        ]:
            for call in (kernel.query, kernel.max_grid):
                with self.subTest(cause), self.assertRaisesRegex(error, cause):
                    call(size)

    def test_two_axes_and_a_formula(self):
        tiled = gridtune.contract("k").work(gridtune.per_thread(), gridtune.per_thread())
        kernel = Kernel(tiled.shared_bytes(4 * (gridtune.block_x + 2) * (gridtune.block_y + 2)))
        self.assertEqual(kernel.query((1920, 1080))[:3], ((120, 68, 1), (16, 16, 1), 4 * 18 * 18))
        self.assertRaisesRegex(ValueError, "2 axes", kernel.query, 1920)

    def test_an_impossible_contract_is_an_error(self):
        kernel = Kernel(STRIDED.threads(512, 64))
        self.assertRaisesRegex(gridtune.ContractError, "impossible", kernel.query, 1)

    def test_require_makes_an_untuned_kernel_an_error(self):
        os.environ["GRIDTUNE_REQUIRE"] = "1"
        self.assertRaises(gridtune.NotTunedError, Kernel(STRIDED).query, 1)


class Functions(FakeGpu):
    def test_no_block_exceeds_the_functions_limit(self):
        self.daemon.tune(self.plugin())
        for match in ("function", "contract"):
            kernel = Kernel(STRIDED, Function(threads=64), match=match, max_threads=512)
            self.assertEqual(kernel.query(LARGE).block, (64, 1, 1))
        self.assertEqual(Kernel(STRIDED, max_threads=64).query(LARGE).block, (64, 1, 1))

    def test_another_build_gets_winners_only_if_it_asks(self):
        self.daemon.tune(self.plugin())
        same = Function()
        self.assertEqual(Kernel(STRIDED, same).query(LARGE), WINNER)
        self.assertEqual(Kernel(STRIDED, same.kernel.ptr).query(LARGE), WINNER)
        for other, cause in [(Function(b"jit"), "is jit"), (Function(registers=30), "30 reg")]:
            strict = Kernel(STRIDED, other)
            self.assertEqual(strict.query(LARGE), DEFAULT)
            self.assertIn(cause, strict.explain())
            self.assertEqual(Kernel(STRIDED, other, match="contract").query(LARGE), WINNER)

    def test_a_function_is_opted_in_to_the_shared_memory_that_is_left(self):
        left = DEVICE.max_shared_bytes - 1024
        for match in ("function", "contract"):
            function = Function(static_bytes=1024)
            kernel = Kernel(STRIDED.shared_bytes(gridtune.size_x), function, match=match)
            self.assertEqual(kernel.query(left).shared_bytes, left)
            self.assertEqual(function.attributes[8], left)
            self.assertRaises(gridtune.RefusedError, kernel.query, left + 1)

    def test_without_a_function_no_opt_in_is_assumed(self):
        hungry = STRIDED.shared_bytes(50_000)
        with self.assertRaisesRegex(gridtune.Error, "shared"):
            Kernel(hungry).query(1)
        self.assertEqual(Kernel(hungry, max_shared_bytes=65536).query(1).shared_bytes, 50_000)

    def test_what_is_no_function_is_refused(self):
        self.assertRaisesRegex(TypeError, "Numba", Kernel, STRIDED, print)
        self.assertRaises(ValueError, Kernel, STRIDED, 0)
        self.assertRaises(gridtune.CudaError, Kernel(STRIDED, Function(None)).query, 1)


class Winners(FakeGpu):
    def test_a_new_winner_arrives_unless_the_kernel_is_frozen(self):
        live, frozen = Kernel(STRIDED), Kernel(STRIDED)
        frozen.freeze()
        most = live.max_grid(LARGE)
        self.daemon.tune(self.plugin())
        self.eventually(lambda: live.query(LARGE) == WINNER)
        self.assertEqual((live.explain(), live.max_grid(LARGE)), ("", most))
        self.assertEqual(live.query(LARGE - 1).origin, "nearest")
        self.assertEqual(frozen.query(LARGE), DEFAULT)
        frozen.freeze(False)
        self.eventually(lambda: frozen.query(LARGE) == WINNER)

    def test_another_contract_gets_the_default(self):
        self.daemon.tune(self.plugin())
        kernel = Kernel(STRIDED.whole_warps())
        self.assertEqual(kernel.query(LARGE), DEFAULT)
        self.assertIn("another contract", kernel.explain())

    def test_each_device_gets_its_own_models_answer(self):
        self.daemon.tune(self.plugin())
        function = Function()
        kernel, bound = Kernel(STRIDED), Kernel(STRIDED, function.kernel.ptr)
        self.assertEqual((kernel.query(LARGE), bound.query(LARGE)), (WINNER, WINNER))
        self.addCleanup(driver.fake_set_device, 0)
        driver.fake_set_device(1)
        self.assertEqual(kernel.query(LARGE), DEFAULT)
        self.assertIn("Other GPU", kernel.explain())
        self.assertRaisesRegex(gridtune.CudaError, "one device", bound.query, LARGE)
        named = Kernel(STRIDED, device=DEVICE, table=self.home / "table")
        self.assertEqual(named.query(LARGE), WINNER)

    def test_closing_does_not_disturb_other_threads(self):
        self.daemon.tune(self.plugin())
        kernel = Kernel(STRIDED)

        def use(i):
            if i % 10 == 0:
                kernel.close()
            return kernel.query(LARGE)

        with ThreadPoolExecutor(8) as pool:
            self.assertEqual(set(pool.map(use, range(1000))), {WINNER})

    def test_a_script_reports_its_launches_as_it_exits(self):
        self.daemon.tune(self.plugin())
        script = (
            "import atexit; from gridtune import *\n"
            f"kernel = Kernel(contract('k').grid_stride(), device={DEVICE!r})\n"
            f"atexit.register(kernel.query, {LARGE})\n"
            f"for _ in range(20): kernel.query({LARGE})\n"
            "import ctypes; ctypes.pythonapi.Py_IncRef(ctypes.py_object(kernel))  # never freed"
        )
        run(sys.executable, "-Bc", script, cwd=PACKAGE)
        (demand,) = json.loads(run(BUILD / "bin/gridtune", "list", "--json"))["demand"]
        self.assertEqual((demand["launches"], demand["default_launches"]), (21, 0))
