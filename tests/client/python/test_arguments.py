"""Python's values as the bytes of a manifest's types."""

import array
import ctypes
import math
import random
import struct
import unittest

import built  # noqa: F401

from gridtune._arguments import packer

TYPESTRS = ["|b1", "|i1", "|u1", "<i2", "<u2", "<f2", "<V2", "<i4", "<u4", "<f4", ">f4", "<c8"]
REFUSALS = (TypeError, OverflowError, struct.error)


def packed(name, value, size=0):
    return packer(name, size)(value, None)


def bfloat16(value):
    return int.from_bytes(packed("bfloat16", value), "little")


def value_of(bits):
    return struct.unpack("<f", struct.pack("<I", bits << 16))[0]


def interface(typestr="<f4", **more):
    return {"typestr": typestr, "shape": (4, 2), "data": (4096, False)} | more


class Arguments(unittest.TestCase):
    def test_values_become_the_bytes_of_their_types(self):
        self.assertEqual(packed("half", 1.0), b"\x00\x3c")
        self.assertEqual(packed("bfloat16", 1.0), b"\x80\x3f")
        self.assertEqual(packed("half2", (1, -2)), b"\x00\x3c\x00\xc0")
        self.assertEqual(packed("bfloat162", (1, -2)), b"\x80\x3f\x00\xc0")
        self.assertEqual(packed("uint2", (1, 2)), struct.pack("II", 1, 2))
        self.assertEqual(packed("float*", 4096), struct.pack("Q", 4096))
        self.assertEqual(packed("float*", None), bytes(8))
        self.assertEqual(packed("struct", b"ab", 2), b"ab")

    def test_bfloat16_is_rounded_once_to_the_nearest_and_ties_go_to_even(self):
        for bits in [0, 1, 0x7F, 0x80, 0x7F7E, *random.Random(1).sample(range(0x7F7F), 2000)]:
            halfway = (value_of(bits) + value_of(bits + 1)) / 2
            self.assertEqual(bfloat16(value_of(bits)), bits)
            self.assertEqual(bfloat16(math.nextafter(halfway, -1)), bits)
            self.assertEqual(bfloat16(halfway), bits + bits % 2)
            self.assertEqual(bfloat16(-math.nextafter(halfway, math.inf)), 0x8001 + bits)
        self.assertEqual([bfloat16(v) for v in (-0.0, -1e-60, math.inf)], [0x8000, 0x8000, 0x7F80])
        self.assertTrue(math.isnan(value_of(bfloat16(math.nan))))

    def test_only_bytes_and_unsigned_integers_are_taken_for_the_bits_of_a_bfloat16(self):
        self.assertEqual(bfloat16(b"\x80\x3f"), 0x3F80)
        self.assertEqual(bfloat16(ctypes.c_uint16(0x3F80)), 0x3F80)
        self.assertEqual(packed("bfloat162", array.array("H", [1, 2])), b"\x01\x00\x02\x00")
        self.assertEqual(packed("bfloat162", array.array("h", [1, 2])), b"\x80\x3f\x00\x40")

    def test_a_value_that_its_type_cannot_hold_is_refused(self):
        for name, value in [
            ("bfloat16", 3.4e38),
            ("bfloat16", "1"),
            ("bfloat162", (1, 2, 3)),
            ("half", 65520),
            ("float", 1e39),
            ("float2", (0, -1e39)),
            ("uint32", -1),
            ("int8", 128),
            ("int64", 2**63),
            ("int32", 1.0),
            ("float*", -1),
        ]:
            with self.subTest(name=name, value=value), self.assertRaises(REFUSALS):
                packed(name, value)

    def test_an_array_must_hold_the_declared_type(self):
        def suits(name, typestr):
            try:
                return packer(name, 8)(None, interface(typestr)) == struct.pack("Q", 4096)
            except TypeError:
                return False

        for name, expected in {
            "half*": ["<f2"],
            "half2*": ["<f2"],
            "bfloat16*": ["<u2", "<V2"],
            "bfloat162*": ["<u2", "<V2", "<u4"],
            "float8_e4m3*": ["|u1"],
            "int8*": ["|b1", "|i1"],
            "uint8*": ["|b1", "|u1"],
            "int32*": ["<i4"],
            "uint4*": ["<u4"],
            "float*": ["<f4"],
            "float2*": ["<f4", "<c8"],
        }.items():
            self.assertEqual([each for each in TYPESTRS if suits(name, each)], expected, name)

    def test_an_array_must_be_plain_memory_on_the_device(self):
        class HostTensor(list):
            dtype = "int64"

            def __index__(self):
                return 7

        pack = packer("float*", 8)
        self.assertRaisesRegex(TypeError, "host's memory", pack, HostTensor(), None)
        self.assertRaisesRegex(TypeError, "contiguous", pack, None, interface(strides=(16, 8)))
        self.assertRaisesRegex(TypeError, "mask", pack, None, interface(mask=object()))
        self.assertEqual(pack(None, interface(shape=(0, 2), strides=(4, 8), data=(0, 0))), bytes(8))
