"""The start-up hook of `gridtune record`, on stand-ins for CuPy and Numba."""

import os
import sys
import tempfile
import unittest
from pathlib import Path

from built import BUILD, run

HOOK = BUILD / "lib/gridtune/python"


@unittest.skipUnless(HOOK.is_dir(), "built without the GPU parts")
class KeepingPtx(unittest.TestCase):
    def python(self, files, script):
        with tempfile.TemporaryDirectory() as folder:
            for name, text in files.items():
                Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
                Path(folder, name).write_text(text)
            env = os.environ | {"PYTHONPATH": f"{HOOK}:{folder}"}
            return run(sys.executable, "-B", "-c", script, env=env).strip()

    def test_cupy_compiles_with_line_information_once(self):
        compiler = "def _compile_with_cache_cuda(source, options, arch=None): return options"
        script = "from cupy.cuda.compiler import _compile_with_cache_cuda as c\n"
        script += "print(c('', ('-O3',)), c('', options=('-G',)))"
        printed = self.python({"cupy/__init__.py": "", "cupy/cuda/compiler.py": compiler}, script)
        self.assertEqual(printed, "('-O3', '-lineinfo') ('-G',)")

    def test_numba_links_with_line_information(self):
        driver = "class _Linker:\n def __init__(self, cc, lineinfo=False): print(cc, lineinfo)"
        files = {"numba/__init__.py": "", "numba/cuda/cudadrv/driver.py": driver}
        script = "from numba.cuda.cudadrv.driver import _Linker; _Linker(9)"
        self.assertEqual(self.python(files, script), "9 True")

    def test_a_release_without_those_functions_is_left_alone(self):
        files = {"cupy/__init__.py": "", "cupy/cuda/compiler.py": "print('imported')"}
        self.assertEqual(self.python(files, "import cupy.cuda.compiler"), "imported")

    def test_the_programs_own_sitecustomize_runs_and_its_path_is_as_it_was(self):
        script = f"import sys, sitecustomize; print(sitecustomize.OWN, {str(HOOK)!r} in sys.path)"
        self.assertEqual(self.python({"sitecustomize.py": "OWN = 7"}, script), "7 False")
