"""What libgridtune offers to a linker, and what it asks of one."""

import re

from installation import SOURCE, InstalledTest, dynamic_entries, run


def symbols(*arguments: str) -> set[str]:
    listing = run("nm", "--format=just-symbols", *arguments)
    return {name.split("@")[0] for name in listing.split() if not name.endswith(":")}


def declared_functions() -> set[str]:
    header = (SOURCE / "client/include/gridtune/gridtune.h").read_text()
    return set(re.findall(r"^GRIDTUNE_API [^(]*\b(gridtune_\w+)\(", header, re.MULTILINE))


class Libraries(InstalledTest):
    def test_the_shared_library_exports_the_c_api_alone(self) -> None:
        exported = symbols("--dynamic", "--defined-only", f"{self.lib}/libgridtune.so")
        self.assertEqual(exported - {"GRIDTUNE_0"}, declared_functions())

    def test_the_static_library_exports_the_c_api_alone(self) -> None:
        exported = symbols("--extern-only", "--defined-only", f"{self.lib}/libgridtune.a")
        self.assertEqual(exported, declared_functions())

    def test_the_static_library_has_no_group_for_a_linker_to_drop(self) -> None:
        self.assertNotIn("COMDAT", run("readelf", "--section-groups", self.lib / "libgridtune.a"))

    def test_the_shared_library_is_versioned(self) -> None:
        library = self.lib / "libgridtune.so"
        self.assertEqual(dynamic_entries(library, "SONAME"), ["libgridtune.so.0"])

    def test_the_shared_library_needs_only_the_language_runtimes(self) -> None:
        needed = dynamic_entries(self.lib / "libgridtune.so", "NEEDED")
        self.assertIn("libc.so.6", needed)
        for name in needed:
            self.assertRegex(name, r"^(lib(c|m|gcc_s|stdc\+\+)\.so|ld-linux)")

    def test_neither_library_refers_to_a_third_party(self) -> None:
        for library in ("libgridtune.so", "libgridtune.a"):
            for name in symbols("--undefined-only", f"{self.lib}/{library}"):
                self.assertNotRegex(name, r"boost|sqlite|3fmt|^_*cu(da|pti|[A-Z])")
