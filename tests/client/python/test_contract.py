"""The builder and the ctypes structs, against what a C++ compiler makes of the headers."""

import ctypes
import dataclasses
import pickle
import re
import tempfile
import unittest
from pathlib import Path

from built import ROOT, compile_cpp

import gridtune
from gridtune import _abi
from gridtune._contract import to_struct

# Each is C++, and Python too once its braces and "::" are respelled.
CHAINS = [
    "",
    ".grid_stride()",
    ".grid_stride().work(per_thread(4), per_warp(2), unmapped())",
    ".work(per_block_row(2).grid_stride(), per_block(32).block_divides()).work(per_thread())",
    ".work(per_thread().at_least(4).at_most(5000000000).multiple_of(4)).index(Index::wide)",
    ".block_x(32, 512, 32).block_y(1, 8).block_z(2, 4, 2).threads(64, 512)",
    ".whole_warps().powers_of_two().bit_exact().max_blocks(4096).index(Index::uint32)",
    ".blocks({64, 128, 256}).blocks({{32, 8}, {8, 8, 4}}).index(Index::int32)",
    ".default_block({32, 4}).default_cap(100, 2, 3)",
    ".default_cap(7).default_cap_per_sm(0.5).default_block(128)",
    ".default_grid(10, 20)",
    ".default_grid_per_sm(4)",
    ".shared_bytes(4 * block_threads).shared_bytes(1024)",
    ".shared_bytes(4 * (block_x + 2) * (block_y + 2) * (2 + block_z))",
    ".shared_bytes(8 + block_warps * 4 + size_x * size_x + size_y + 0 * block_x + size_z + 1)",
    ".shared_bytes((block_x + block_y) * (block_y + block_x))",
    ".shared_bytes(4000000000 * block_x + 4000000000 * block_x + block_x)",
]


def in_python(chain):
    spelled = chain.replace("::", ".").replace("{", "[").replace("}", "]")
    return eval(f'contract("k"){spelled}', dict(vars(gridtune)))


def layout_assertions():
    for name, value in vars(_abi).items():
        if name.isupper() and isinstance(value, int):
            yield f"GRIDTUNE_{name} == {value}"
        elif isinstance(value, type) and hasattr(value, "_fields_"):
            struct = f"gridtune_{name.lower()}"
            yield f"sizeof({struct}) == {ctypes.sizeof(value)}"
            for field, _ in value._fields_:
                yield f"offsetof({struct}, {field}) == {getattr(value, field).offset}"
                yield f"sizeof({struct}::{field}) == {getattr(value, field).size}"


class AgainstCpp(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.source = Path(folder.name, "probe.cpp")

    def test_structs_and_constants_are_those_of_the_c_header(self):
        checks = [f"static_assert({check});" for check in layout_assertions()]
        self.assertIn("static_assert(offsetof(gridtune_options, struct_size) == 0);", checks)
        includes = ["#include <stddef.h>", "#include <gridtune/gridtune.h>"]
        self.source.write_text("\n".join(includes + checks))
        compile_cpp("-fsyntax-only", self.source)

    def test_the_same_calls_give_the_same_hash(self):
        contracts = ", ".join(f'contract("k"){chain}' for chain in CHAINS)
        self.source.write_text(f"""
            #include <gridtune/contract.hpp>
            #include "client/model/keys/contract_hash.cpp"
            using namespace gridtune;
            const Contract all[] = {{{contracts}}};
            extern "C" uint64_t hash_at(int i) {{ return contract_hash(all[i]); }}
            extern "C" uint64_t hash_of(gridtune_contract* c) {{ return contract_hash(*c); }}
        """)
        path = self.source.with_suffix(".so")
        compile_cpp("-shared", "-fPIC", f"-I{ROOT}", self.source, "-o", path)
        probe = ctypes.CDLL(str(path))
        probe.hash_at.restype = probe.hash_of.restype = ctypes.c_uint64
        self.assertEqual(len({probe.hash_at(i) for i in range(len(CHAINS))}), len(CHAINS))
        for i, chain in enumerate(CHAINS):
            with self.subTest(chain):
                ours = to_struct(in_python(chain))
                self.assertEqual(probe.hash_of(ctypes.byref(ours)), probe.hash_at(i))

    def test_every_call_of_the_cpp_builder_is_compared(self):
        header = (ROOT / "client/include/gridtune/contract.hpp").read_text()
        calls = set(re.findall(r"constexpr (?:Axis|Contract) (?!with|contract)(\w+)\(", header))
        self.assertIn("default_cap", calls)
        self.assertEqual(calls - set(re.findall(r"(\w+)\(", " ".join(CHAINS))), set())


class Builder(unittest.TestCase):
    def test_a_contract_is_an_immutable_value(self):
        plain = gridtune.contract("k")
        strided = plain.grid_stride()
        self.assertEqual(len({plain, gridtune.contract("k"), strided}), 2)
        self.assertEqual(pickle.loads(pickle.dumps(strided)), strided)
        with self.assertRaises(dataclasses.FrozenInstanceError):
            plain.name = "other"

    def test_what_c_would_cut_or_misread_is_refused(self):
        for chain, cause in [
            (".max_blocks(2**32)", "at most 4294967295"),
            (".threads(-1, 64)", "negative"),
            (".block_x(32.0, 64)", "float"),
            (".work()", "one to three axes"),
            (".blocks(range(1, 34))", "at most 32 blocks"),
            (".blocks([0])", "at least 1"),
            (".index(7)", "Index"),
            (".default_cap_per_sm(float('nan'))", "finite"),
            (".shared_bytes(0.5 * block_x)", "float"),
            (".shared_bytes(65536 * block_x * 65536)", "below 2"),
        ]:
            with self.subTest(chain), self.assertRaisesRegex((TypeError, ValueError), cause):
                in_python(chain)
        for name in ("", "a\0b"):
            self.assertRaises(ValueError, gridtune.contract, name)
