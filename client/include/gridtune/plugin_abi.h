/* The plugin ABI, version 1. C++ authors want plugin.hpp.
 *
 * A plugin is a shared library that exports `gridtune_plugin_v1`. It only declares: the worker
 * allocates, fills, launches, restores and compares. Structs begin with their size and only grow
 * at the end. A pointer passed to a call is valid during that call; what `gridtune_plugin_v1`
 * returns lives as long as the library. No exception crosses this boundary. */
#ifndef GRIDTUNE_PLUGIN_ABI_H
#define GRIDTUNE_PLUGIN_ABI_H

#include <gridtune/contract.h>

#ifdef __cplusplus
extern "C" {
#endif

enum gridtune_type {
  GRIDTUNE_U8,
  GRIDTUNE_I8,
  GRIDTUNE_U16,
  GRIDTUNE_I16,
  GRIDTUNE_U32,
  GRIDTUNE_I32,
  GRIDTUNE_U64,
  GRIDTUNE_I64,
  GRIDTUNE_F16,
  GRIDTUNE_BF16,
  GRIDTUNE_F32,
  GRIDTUNE_F64,
  GRIDTUNE_F8_E4M3, /* __nv_fp8_e4m3; the 8-bit floats are compared exactly by default */
  GRIDTUNE_F8_E5M2
};

enum gridtune_role {
  GRIDTUNE_IN,     /* filled; must not change */
  GRIDTUNE_OUT,    /* poisoned, then compared */
  GRIDTUNE_INOUT,  /* filled, then compared */
  GRIDTUNE_SCRATCH /* never compared; the only role whose length may depend on the launch */
};

enum gridtune_fill {
  /* Random: [0, 1) for f8, f32 and f64, [-1, 1) for f16 and bf16, [0, 128) for integers.
   * Scratch is poisoned instead. */
  GRIDTUNE_FILL_USUAL,
  GRIDTUNE_FILL_UNIFORM,  /* random in [low, high) */
  GRIDTUNE_FILL_CONSTANT, /* low */
  GRIDTUNE_FILL_SEQUENCE, /* low + index * high */
  GRIDTUNE_FILL_HOST      /* by `generate` */
};

typedef struct gridtune_buffer {
  uint32_t struct_size;
  uint32_t id; /* the same buffer has the same id for every launch of a size; below 256 */
  const char* name;
  uint32_t type;      /* a gridtune_type; a float4 is four f32 */
  uint32_t role;      /* a gridtune_role */
  uint64_t count;     /* of `type` */
  uint32_t alignment; /* bytes that the kernel may assume; 0 stands for 32 */
  uint32_t fill;      /* a gridtune_fill */
  double low, high;
  /* Writes `count` values to host memory. Called only from within `gridtune_host.buffer`. */
  void (*generate)(void* context, void* values);
  void* generate_context;
  /* Nonzero: a launch's time depends on what the last one left here, so restore it each time. */
  uint32_t restore_each_launch;
} gridtune_buffer;

enum gridtune_phase {
  GRIDTUNE_PHASE_MAIN,     /* the kernel that is tuned; exactly one */
  GRIDTUNE_PHASE_FINISH,   /* runs after it, and is timed and verified with it */
  GRIDTUNE_PHASE_SETUP,    /* runs once after the fills, to build structured inputs */
  GRIDTUNE_PHASE_REFERENCE /* computes the right outputs, in place of the default launch */
};

/* One kernel launch. Steps of a phase run in the order of their declaration. */
typedef struct gridtune_step {
  uint32_t struct_size;
  uint32_t phase;       /* a gridtune_phase */
  const void* function; /* the kernel's host address */
  gridtune_launch launch;
  uint32_t argument_count;
  const void* const* arguments;
  const uint32_t* argument_sizes;
} gridtune_step;

/* The worker's side of `declare`. */
typedef struct gridtune_host {
  uint32_t struct_size;
  void* self;
  /* The buffer's device address, which may go into any argument. After a failure, such as a lack
   * of memory, it is 0, and the worker ignores the rest of the declaration. */
  uint64_t (*buffer)(void* self, const gridtune_buffer* buffer);
  /* Copies bytes to a __constant__ or __device__ variable, named by its host address. */
  void (*constant)(void* self, const void* symbol, const void* bytes, uint64_t size);
  void (*step)(void* self, const gridtune_step* step);
} gridtune_host;

/* The worker's side of `check`. */
typedef struct gridtune_results {
  uint32_t struct_size;
  void* self;
  /* A host copy of the named buffer from before (0) or after (1) the launch, valid until `check`
   * returns; null if there is no such buffer. */
  const void* (*read)(void* self, const char* name, int after, uint64_t* bytes);
} gridtune_results;

/* Calls that can fail return null, or a message that is valid until the plugin's next call. */
typedef struct gridtune_plugin_kernel {
  uint32_t struct_size;
  uint32_t size_count;
  void* self;
  const gridtune_contract* contract;
  const char* fingerprint; /* may be null */
  /* The kernel's host address, or those of its template instances. */
  const void* const* functions;
  const uint32_t* function_threads; /* the block size of each; 0 stands for any */
  uint32_t function_count;
  gridtune_size min_size, max_size;
  const gridtune_size* sizes; /* if any, tuned in place of the range from min_size to max_size */
  /* Floats match if |a - b| <= absolute + relative * max(|b|, s), where s follows the terms of an
   * element that is a sum. A negative `relative` stands for the usual value of each type. */
  double relative_tolerance, absolute_tolerance;
  /* Declares the buffers and steps for one size and launch. It is called often. */
  const char* (*declare)(void* self, const gridtune_size* size, const gridtune_launch* launch,
                         const gridtune_host* host);
  /* May be null. Judges the outputs in place of their comparison with the reference. */
  const char* (*check)(void* self, const gridtune_size* size, const gridtune_launch* launch,
                       const gridtune_results* results);
} gridtune_plugin_kernel;

typedef struct gridtune_plugin {
  uint32_t struct_size;
  uint32_t kernel_count;
  const gridtune_plugin_kernel* const* kernels;
  const char* error; /* null, unless the plugin failed to declare its kernels */
  /* A plugin has its own CUDA runtime, and only that knows its host addresses. */
  const char* (*find_function)(const void* function, void** cu_function);
  const char* (*find_symbol)(const void* symbol, uint64_t* address, uint64_t* size);
} gridtune_plugin;

/* Makes no CUDA call. */
__attribute__((visibility("default"))) const gridtune_plugin* gridtune_plugin_v1(void);

#ifdef __cplusplus
}
#endif

#endif
