from types import SimpleNamespace

from fake_gpu import DEVICE, FakeGpu

import gridtune

MANIFEST = """
source = "k.cu"
kernel = "k"
sizes = [4096]
arguments = [{ type = "float", role = "out", length = "n" }, { type = "int", value = "n" }]
parameters = { COST = [2.5, 0.5], FLAG = [true], TYPE = ["half"], THREADS = [128] }
contract = { block = "THREADS" }
"""


def array(typestr="<f4", strides=None):
    interface = {"typestr": typestr, "shape": (4, 2), "strides": strides, "data": (4096, False)}
    return SimpleNamespace(__cuda_array_interface__=interface)


class Served(FakeGpu):
    def tuned(self):
        (self.home / "k.cu").write_text("__global__ void k(float* y, int n) { *y = COST; }")
        (self.home / "k.toml").write_text(MANIFEST)
        (result,) = self.daemon.tune(self.home / "k.toml").results
        return result, gridtune.ServedKernel("k", device=DEVICE)

    def test_the_winning_values_keep_their_types(self):
        with self.assertRaisesRegex(gridtune.NotTunedError, "gridtune tune"):
            gridtune.ServedKernel("k", device=DEVICE)
        result, kernel = self.tuned()
        choice = kernel.query(4096)
        self.assertEqual(
            choice.parameters, {"COST": 0.5, "FLAG": True, "TYPE": "half", "THREADS": 128}
        )
        self.assertEqual(choice.parameters, result.parameters)
        self.assertEqual((choice.launch.grid, choice.launch.origin), ((32, 1, 1), "tuned"))
        self.assertEqual(kernel.query(5).parameters["COST"], 2.5)

    def test_an_argument_that_does_not_suit_is_refused(self):
        _, kernel = self.tuned()
        self.assertTrue(kernel.launch(0, array(strides=(8, 4)), 1).launch.empty)
        for arguments, cause in [
            ((array(),), "takes 2 arguments"),
            ((array("<f8"), 1), "argument 1 must be float\\*, but it holds <f8"),
            ((array(strides=(4, 16)), 1), "not contiguous"),
            ((array(), 1.5), "argument 2 must be int32"),
            ((array(), 2**31), "argument 2 must be int32"),
        ]:
            with self.subTest(cause), self.assertRaisesRegex(TypeError, cause):
                kernel.launch(0, *arguments)
