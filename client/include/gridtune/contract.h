/* What a kernel promises about its launch, as plain C data. C++ builds it with contract.hpp. */
#ifndef GRIDTUNE_CONTRACT_H
#define GRIDTUNE_CONTRACT_H

#include <stdint.h>

/* The extents of a problem. Unused axes are 1. Values from 2^63 up count as negative. */
typedef struct gridtune_size {
  uint64_t x, y, z;
} gridtune_size;

typedef struct gridtune_dim3 {
  uint32_t x, y, z;
} gridtune_dim3;

/* A grid of zeros means "skip the launch": there is no work. */
typedef struct gridtune_launch {
  gridtune_dim3 grid;
  gridtune_dim3 block;
  uint32_t shared_bytes;
} gridtune_launch;

/* Who handles `items` items of an axis. Axis i of the size always lies on axis i of the grid. */
enum gridtune_mapping {
  GRIDTUNE_PER_THREAD = 0,    /* each thread along the same axis of the block */
  GRIDTUNE_PER_WARP = 1,      /* each warp of the block */
  GRIDTUNE_PER_BLOCK_ROW = 2, /* each value of threadIdx.y */
  GRIDTUNE_PER_BLOCK = 3,     /* the block, whatever its shape: a fixed tile */
  GRIDTUNE_UNMAPPED = 4       /* nobody: the grid has `items` blocks here, whatever the extent */
};

enum gridtune_index { GRIDTUNE_INDEX_64 = 0, GRIDTUNE_INDEX_INT32 = 1, GRIDTUNE_INDEX_UINT32 = 2 };

enum gridtune_strategy {
  GRIDTUNE_EXACT = 0,       /* the ceiling of work over work per block */
  GRIDTUNE_GRID_STRIDE = 1, /* the same, capped */
  GRIDTUNE_FIXED_GRID = 2   /* one grid for every size; only a default launch uses it */
};

enum gridtune_contract_flags {
  GRIDTUNE_POWERS_OF_TWO = 1, /* every side of the block is a power of two */
  GRIDTUNE_WHOLE_WARPS = 2,   /* the block's threads are a multiple of 32 */
  GRIDTUNE_BIT_EXACT = 4      /* serve only launches whose output equals the default's */
};

/* In all of the structs below, zero means "the usual value" or "no limit". */
typedef struct gridtune_axis {
  uint32_t mapping;       /* a gridtune_mapping */
  uint32_t items;         /* usually 1 */
  uint32_t grid_stride;   /* nonzero: the kernel loops over this axis, so its grid may be capped */
  uint32_t block_divides; /* nonzero: no bounds guard, so work per block must divide the extent */
  uint64_t min_size, max_size, size_multiple;
} gridtune_axis;

typedef struct gridtune_bounds {
  uint32_t min, max, multiple;
} gridtune_bounds;

enum gridtune_variable {
  GRIDTUNE_BLOCK_X,
  GRIDTUNE_BLOCK_Y,
  GRIDTUNE_BLOCK_Z,
  GRIDTUNE_BLOCK_WARPS,
  GRIDTUNE_SIZE_X,
  GRIDTUNE_SIZE_Y,
  GRIDTUNE_SIZE_Z,
  GRIDTUNE_VARIABLES
};

/* `factor` times each gridtune_variable raised to its power. */
typedef struct gridtune_term {
  uint32_t factor;
  uint8_t powers[8];
} gridtune_term;

/* A block shape and a rule for the grid. The cap or fixed grid is `blocks_per_sm` for the whole
 * grid when that is positive, and otherwise `grid`, in which a zero leaves that axis exact. */
typedef struct gridtune_policy {
  gridtune_dim3 block;
  uint32_t strategy; /* a gridtune_strategy */
  double blocks_per_sm;
  gridtune_dim3 grid;
} gridtune_policy;

enum { GRIDTUNE_MAX_LISTED_BLOCKS = 32, GRIDTUNE_MAX_TERMS = 16 };

typedef struct gridtune_contract {
  uint32_t struct_size; /* sizeof(gridtune_contract) */
  uint32_t dimensions;  /* 1 to 3 */
  const char* name;
  gridtune_axis axes[3];
  gridtune_bounds block_sides[3];
  uint32_t min_threads, max_threads;
  uint32_t flags;       /* gridtune_contract_flags */
  uint32_t index_width; /* a gridtune_index */
  uint32_t block_limit; /* "max_blocks": no launch has more blocks than this */
  gridtune_dim3 listed_blocks[GRIDTUNE_MAX_LISTED_BLOCKS]; /* if any, only these are allowed */
  gridtune_term shared_terms[GRIDTUNE_MAX_TERMS];          /* their sum is the dynamic bytes */
  gridtune_policy default_launch;                          /* what the application does today */
} gridtune_contract;

#endif
