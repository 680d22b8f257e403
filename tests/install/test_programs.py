"""The installed programs, which have to work once the source and build folders are gone."""

import json
import unittest
from pathlib import Path
from typing import Any

from installation import BUILD, NVCC, SOURCE, InstalledTest, dynamic_entries, run


class Programs(InstalledTest):
    def gridtune(self, *arguments: str, program: Path | None = None) -> Any:
        return json.loads(run(program or self.bin / "gridtune", "--json", *arguments))

    def tearDown(self) -> None:
        self.gridtune("stop")

    def test_no_file_leads_back_to_the_source_or_the_build(self) -> None:
        for file in filter(Path.is_file, self.prefix.rglob("*")):
            content = file.read_bytes()
            if content.startswith(b"\x7fELF"):
                paths = dynamic_entries(file, "RPATH") + dynamic_entries(file, "RUNPATH")
                self.assertEqual(paths, [], file)
            elif file.suffix in (".cmake", ".pc"):
                for folder in (SOURCE, BUILD, self.scratch):
                    self.assertNotIn(f"{folder}/", content.decode(), file)

    def test_a_link_to_the_cli_starts_the_installed_daemon(self) -> None:
        link = self.scratch / "link"
        link.symlink_to(self.bin / "gridtune")
        self.gridtune("jobs", program=link)
        daemon = Path(f"/proc/{self.gridtune('status')['pid']}/exe")
        self.assertEqual(daemon.readlink(), self.bin / "gridtuned")

    @unittest.skipUnless(NVCC, "built without CUDA")
    def test_the_bundled_plugins_are_found_and_answer_queries(self) -> None:
        added = self.gridtune("plugin", "add", "--bundled")["plugins"]
        bundled = {file.parent.name for file in SOURCE.glob("plugins/kernels/*/plugin.cu")}
        self.assertEqual({plugin["name"] for plugin in added}, bundled)
        for plugin in added:
            self.assertEqual(Path(plugin["path"]).parent, self.prefix / "lib/gridtune/plugins")

        answer = self.gridtune("query", "vector_add", "--size", "1000")
        self.assertEqual((answer["grid"], answer["block"]), ([4, 1, 1], [256, 1, 1]))
