"""`gridtune run` under Open MPI, on a program whose fake driver prints its launches."""

import unittest

from machine import BUILD, GRIDTUNE, MachineTest, needs

SERVING = BUILD / "tests/serving"
PROGRAM = BUILD / "tests/bin/gridtune-opening-program"
COMMAND = (PROGRAM, "load bounds.ptx in_chunks", "launch 33 32 0 1050")
MPIRUN = ("mpirun", "--allow-run-as-root", "--host", "localhost:2", "-n", "2")
# The ranks stay on this machine, and so does what they say to each other.
LOCAL_ONLY = {
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
}
AS_ASKED = "in_chunks 33 32\n"
AS_TUNED = "in_chunks 5 256\n"


@needs("mpirun", "ompi_info")
@unittest.skipUnless(PROGRAM.exists(), "needs a build with the CUDA toolkit")
class Mpi(MachineTest):
    def setUp(self):
        super().setUp()
        (self.folder / "bounds.ptx").symlink_to(SERVING / "bounds.ptx")
        self.environment.update(
            LOCAL_ONLY,
            CUDA_VISIBLE_DEVICES="0",
            GRIDTUNE_TABLE=str(SERVING / "table"),
            LD_LIBRARY_PATH=str(SERVING),
            TMPDIR=str(self.folder),
        )

    def launches(self, *command):
        return self.run_program(*command, *COMMAND, stdin="").stdout

    def test_each_rank_is_served_with_the_variables_of_run(self):
        self.assertEqual(self.launches(*MPIRUN), 2 * AS_ASKED)
        variables = self.gridtune("run", "--env").stdout.splitlines()
        exported = [word for variable in variables for word in ("-x", variable)]
        self.assertEqual(self.launches(*MPIRUN, *exported), 2 * AS_TUNED)

    def test_each_rank_is_served_under_its_own_run(self):
        self.assertEqual(self.launches(*MPIRUN, GRIDTUNE, "run", "--"), 2 * AS_TUNED)

    def test_local_ranks_are_served_when_mpirun_is_under_run(self):
        self.assertEqual(self.launches(GRIDTUNE, "run", "--", *MPIRUN), 2 * AS_TUNED)
