"""ServedKernel's launches on the fake driver, which knows what CUDA would order after what."""

import ctypes
import sys
from types import SimpleNamespace
from unittest import mock

from built import BUILD
from fake_gpu import DEVICE, FakeGpu

import gridtune

LEGACY, PER_THREAD = 1, 2
MANIFEST = """
source = "k.cu"
kernel = "k"
sizes = [4096]
arguments = [
  { type = "float", role = "in", length = "n" },
  { type = "float", role = "out", length = "n" },
]
contract = { block = 128 }
"""


def setUpModule():
    """Once it is loaded, whoever opens libcuda.so.1 in this process gets the fake."""
    global driver
    driver = ctypes.CDLL(str(BUILD / "tests/fake_driver/libcuda.so.1"))
    driver.fake_add_work.argtypes = driver.fake_begin_capture.argtypes = (ctypes.c_size_t,)


class Array:
    def __init__(self, device=0, **keys):
        self.device = device
        data = ((device << 32) + 4096, False)
        self.__cuda_array_interface__ = {"typestr": "<f4", "shape": (4096,), "data": data} | keys


class Tensor(Array):
    pass


def torch_on(stream):
    def current_stream(device=None):
        return SimpleNamespace(cuda_stream=stream)

    cuda = SimpleNamespace(current_stream=current_stream, is_initialized=lambda: True)
    return mock.patch.dict(sys.modules, torch=SimpleNamespace(Tensor=Tensor, cuda=cuda))


def cupy_on(stream):
    cuda = SimpleNamespace(get_current_stream=lambda: SimpleNamespace(ptr=stream))
    return mock.patch.dict(sys.modules, cupy=SimpleNamespace(ndarray=Tensor, cuda=cuda))


class Streams(FakeGpu):
    def setUp(self):
        super().setUp()
        (self.home / "k.cu").write_text("__global__ void k(float* x, float* y) { *y = *x; }")
        (self.home / "k.toml").write_text(MANIFEST)
        self.daemon.tune(self.home / "k.toml")
        self.kernel = gridtune.ServedKernel("k", device=DEVICE)
        self.a, self.b, self.c = (driver.fake_create_stream(1) for _ in range(3))

    def launch(self, *arguments, stream=None, between=()):
        """Checks that the launch falls between the work on these streams, and returns it."""
        before = [driver.fake_add_work(each) for each in between]
        self.kernel.launch(4096, *arguments, stream=stream)
        launch = driver.fake_last_work()
        self.assertNotIn(launch, before)
        for each, earlier in zip(between, before, strict=True):
            self.assertTrue(driver.fake_follows(launch, earlier), f"it races with stream {each}")
            later = driver.fake_add_work(each)
            self.assertTrue(driver.fake_follows(later, launch), f"stream {each} does not wait")
        self.assertEqual(driver.fake_live_events(), 0)
        return launch

    def test_the_launch_is_ordered_with_each_arrays_stream_and_the_given_one(self):
        streams = [LEGACY, PER_THREAD, driver.fake_create_stream(0), self.a, self.b]
        for x, y, given in ((x, y, g) for x in streams for y in streams for g in [None, *streams]):
            with self.subTest(x=x, y=y, given=given):
                used = [x, y, given or x]
                launch = self.launch(Array(stream=x), Array(stream=y), stream=given, between=used)
                self.assertIn(driver.fake_stream_of(launch), [given] if given else used)

    def test_a_launch_does_not_wait_for_streams_that_it_has_nothing_to_do_with(self):
        first, second = driver.fake_create_stream(0), driver.fake_create_stream(0)
        unrelated = driver.fake_add_work(first)
        launch = self.launch(Array(stream=None), Array(stream=LEGACY), stream=second)
        self.assertFalse(driver.fake_follows(launch, unrelated))

    def test_a_library_that_names_no_stream_is_asked_for_its_current_one(self):
        for library in (torch_on, cupy_on):
            with library(self.a):
                launch = self.launch(Tensor(), Tensor(), between=[self.a])
                self.assertEqual(driver.fake_stream_of(launch), self.a)
                self.launch(Tensor(), Array(stream=self.b), between=[self.a, self.b])
                self.launch(Tensor(), Tensor(), stream=self.c, between=[self.a, self.c])
            with library(0):
                self.launch(Tensor(), Tensor(), stream=self.c, between=[LEGACY, self.c])

    def test_memory_of_unknown_origin_is_ordered_with_every_current_stream(self):
        self.assertEqual(driver.fake_stream_of(self.launch(4096, None)), LEGACY)
        self.launch(Array(stream=None), Array(), stream=self.c, between=[LEGACY, self.c])
        with torch_on(self.a), cupy_on(self.b):
            self.launch(4096, Array(stream=self.c), between=[LEGACY, self.a, self.b, self.c])
            self.launch(Array(stream=None), None, between=[LEGACY, self.a, self.b])

    def test_a_stream_is_given_in_any_librarys_form(self):
        for stream in (
            SimpleNamespace(__cuda_stream__=lambda: (0, self.a)),
            SimpleNamespace(ptr=self.a),
            SimpleNamespace(cuda_stream=self.a),
        ):
            self.assertEqual(driver.fake_stream_of(self.launch(4096, 4096, stream=stream)), self.a)
        self.launch(Array(stream=self.a), None, stream=0, between=[LEGACY, self.a])

    def test_a_capture_takes_the_launch_and_stays_valid(self):
        for non_blocking in (0, 1):
            for x, y, given in [
                ("own", "own", None),
                (LEGACY, "own", None),
                (self.a, "own", None),
                (LEGACY, self.a, "own"),
                ("own", LEGACY, self.b),
            ]:
                own = driver.fake_create_stream(non_blocking)
                first, second, stream = (own if each == "own" else each for each in (x, y, given))
                with self.subTest(non_blocking=non_blocking, x=x, y=y, given=given):
                    driver.fake_begin_capture(own)
                    arrays = Array(stream=first), Array(stream=second)
                    launch = self.launch(*arrays, stream=stream, between=[own])
                    self.assertFalse(driver.fake_is_captured(driver.fake_add_work(self.a)))
                    self.assertTrue(driver.fake_end_capture())
                    self.assertTrue(driver.fake_is_captured(launch))

    def test_the_legacy_stream_is_refused_during_a_capture_without_ending_it(self):
        driver.fake_begin_capture(self.a)
        with self.assertRaisesRegex(ValueError, "captured"):
            self.launch(Array(stream=self.a), None, stream=0)
        self.assertTrue(driver.fake_end_capture())

    def test_a_variable_is_set_after_the_launches_that_read_its_old_value(self):
        launch = self.launch(Array(stream=self.a), None)
        self.kernel.set_variable("offset", b"abcd")
        self.assertTrue(driver.fake_follows(driver.fake_last_work(), launch))

    def test_an_array_of_another_device_is_refused(self):
        last = driver.fake_last_work()
        with self.assertRaisesRegex(ValueError, "argument 2 is on device 1, and the kernel on 0"):
            self.launch(Array(), Array(device=1))
        self.assertEqual(driver.fake_last_work(), last)
