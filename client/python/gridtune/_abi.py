"""The structs of contract.h and gridtune.h. Each is named after its C type."""

from ctypes import POINTER, Structure, c_char_p, c_double, c_uint8, c_uint32, c_uint64, c_void_p

MAX_LISTED_BLOCKS = 32
MAX_TERMS = 16
VARIABLES = 7

PER_THREAD, PER_WARP, PER_BLOCK_ROW, PER_BLOCK, UNMAPPED = range(5)
EXACT, GRID_STRIDE, FIXED_GRID = range(3)
POWERS_OF_TWO, WHOLE_WARPS, BIT_EXACT = 1, 2, 4
INVALID_CONTRACT, REFUSED, NOT_TUNED, CUDA_ERROR = range(2, 6)


class Dim3(Structure):
    _fields_ = (("x", c_uint32), ("y", c_uint32), ("z", c_uint32))


class Launch(Structure):
    _fields_ = (("grid", Dim3), ("block", Dim3), ("shared_bytes", c_uint32))


class Axis(Structure):
    _fields_ = (
        ("mapping", c_uint32),
        ("items", c_uint32),
        ("grid_stride", c_uint32),
        ("block_divides", c_uint32),
        ("min_size", c_uint64),
        ("max_size", c_uint64),
        ("size_multiple", c_uint64),
    )


class Bounds(Structure):
    _fields_ = (("min", c_uint32), ("max", c_uint32), ("multiple", c_uint32))


class Term(Structure):
    _fields_ = (("factor", c_uint32), ("powers", c_uint8 * 8))


class Policy(Structure):
    _fields_ = (
        ("block", Dim3),
        ("strategy", c_uint32),
        ("blocks_per_sm", c_double),
        ("grid", Dim3),
    )


class Contract(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("dimensions", c_uint32),
        ("name", c_char_p),
        ("axes", Axis * 3),
        ("block_sides", Bounds * 3),
        ("min_threads", c_uint32),
        ("max_threads", c_uint32),
        ("flags", c_uint32),
        ("index_width", c_uint32),
        ("block_limit", c_uint32),
        ("listed_blocks", Dim3 * MAX_LISTED_BLOCKS),
        ("shared_terms", Term * MAX_TERMS),
        ("default_launch", Policy),
    )


class Answer(Structure):
    _fields_ = (("launch", Launch), ("strategy", c_uint32), ("origin", c_uint32))


class Device(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("compute_major", c_uint32),
        ("compute_minor", c_uint32),
        ("sm_count", c_uint32),
        ("max_shared_bytes", c_uint32),
    )


class Options(Structure):
    _fields_ = (
        ("struct_size", c_uint32),
        ("max_threads", c_uint32),
        ("function", c_void_p),
        ("fingerprint", c_char_p),
        ("device", c_void_p),
        ("table", c_char_p),
        ("default_reason", c_char_p),
    )


class Parameter(Structure):
    _fields_ = (("name", c_char_p), ("value", c_char_p))


class Argument(Structure):
    _fields_ = (("type", c_char_p), ("bytes", c_uint32))


class Variant(Structure):
    _fields_ = (
        ("symbol", c_char_p),
        ("parameters", POINTER(Parameter)),
        ("arguments", POINTER(Argument)),
        ("parameter_count", c_uint32),
        ("argument_count", c_uint32),
    )
