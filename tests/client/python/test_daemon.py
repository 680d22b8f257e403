"""Daemon, over the real programs and the fake worker."""

import pickle
import signal
import threading

from fake_gpu import LARGE, SMALL, FakeGpu

import gridtune


class Sweeps(FakeGpu):
    def gated(self):
        """Its second size waits for the file `gate`."""
        return self.plugin(gate=str(self.home / "gate"), gate_elements=LARGE)

    def test_a_sweep_returns_what_results_and_show_read_later(self):
        sweep = self.daemon.tune(self.plugin(), counters=True, cold=True, budget=600)
        self.assertEqual((sweep.job.state, sweep.device, sweep.failures), ("done", "Fake GPU", ()))
        self.assertCountEqual(self.daemon.results("k"), sweep.results)
        self.assertEqual(self.daemon.results("other"), [])
        details = self.daemon.show("k", SMALL, device="Fake GPU")
        best = details.result
        self.assertEqual((best.size, best.block, best.cache), ((SMALL, 1, 1), (128, 1, 1), "cold"))
        self.assertEqual((best.pinned, best.stale, best.disturbed), (False, False, False))
        self.assertGreater(best.speedup, 1.5)
        self.assertEqual(best.counters.dram_throughput, 90)
        self.assertIn(best.block, [each.launch.block for each in details.measurements])

    def test_sizes_are_numbers_or_text(self):
        (plugin,) = self.daemon.add_plugins(self.plugin())
        sweep = self.daemon.tune(*plugin.kernels, sizes=[4096, "2^14"], exhaustive=True)
        self.assertCountEqual([result.size[0] for result in sweep.results], [4096, 16384])
        self.assertRaisesRegex(TypeError, "list of sizes", self.daemon.tune, sizes="4096")
        self.assertRaisesRegex(ValueError, "negative", self.daemon.tune, sizes=[-1])

    def test_a_detached_job_can_be_awaited(self):
        job = self.daemon.tune(self.gated(), detach=True).job
        self.assertRaises(TimeoutError, self.daemon.wait, job, timeout=0)
        (self.home / "gate").touch()
        self.assertEqual(self.daemon.wait(job).state, "done")
        self.assertEqual(len(self.daemon.results()), 2)
        self.assertRaisesRegex(gridtune.CommandError, "no job 99", self.daemon.wait, 99)

    def test_a_detached_job_can_be_cancelled(self):
        job = self.daemon.tune(self.gated(), detach=True).job
        self.daemon.cancel(job)
        self.assertEqual(self.daemon.wait(job.id).state, "cancelled")

    def test_an_interrupt_cancels_the_job(self):
        def interrupt():
            self.eventually((self.home / "gate.reached").exists)
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        previous = signal.signal(signal.SIGINT, signal.default_int_handler)
        self.addCleanup(signal.signal, signal.SIGINT, previous)
        threading.Thread(target=interrupt).start()
        self.assertRaises(KeyboardInterrupt, self.daemon.tune, self.gated())
        self.assertEqual(self.daemon.wait(self.daemon.jobs()[0], timeout=60).state, "cancelled")

    def test_a_failed_sweep_raises_with_its_failures(self):
        with self.assertRaises(gridtune.SweepError) as raised:
            self.daemon.tune(self.plugin(mischief="wrong-output", mischief_threads=256))
        error = pickle.loads(pickle.dumps(raised.exception))
        self.assertEqual(error.sweep.failures[0].kernel, "k")

    def test_text_stays_an_argument(self):
        self.daemon.add_plugins(self.plugin("--detach"))
        self.assertEqual(self.daemon.tune("--detach").results[0].kernel, "--detach")
        self.assertEqual(self.daemon.show("--detach").result.kernel, "--detach")
        for name in ("--help", "stop", "two words; $HOME"):
            with self.subTest(name), self.assertRaises(gridtune.CommandError) as raised:
                self.daemon.tune(name)
            self.assertIn(f'unknown kernel "{name}"', str(raised.exception))
        self.assertRaisesRegex(gridtune.CommandError, "--cold", self.daemon.tune, budget="--cold")
        self.assertRaises(ValueError, self.daemon.tune, device="")

    def test_a_missing_or_wrong_program_is_named(self):
        absent = gridtune.Daemon(self.home / "absent")
        self.assertRaisesRegex(gridtune.CommandError, "cannot run.*absent", absent.jobs)
        self.assertRaisesRegex(gridtune.CommandError, "no JSON", gridtune.Daemon("false").jobs)
