/* The C API of libgridtune. docs/clients.md is its manual.
 *
 * A query never waits, synchronises or tunes, and needs no running daemon. Every function is
 * thread-safe, except that nothing may use a handle while or after it is closed. */
#ifndef GRIDTUNE_GRIDTUNE_H
#define GRIDTUNE_GRIDTUNE_H

#include <gridtune/contract.h>

#define GRIDTUNE_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gridtune_status {
  GRIDTUNE_OK = 0,
  GRIDTUNE_INVALID_ARGUMENT = 1,
  GRIDTUNE_INVALID_CONTRACT = 2,
  GRIDTUNE_REFUSED = 3,   /* no launch within the contract covers the size */
  GRIDTUNE_NOT_TUNED = 4, /* the table lacks what GRIDTUNE_REQUIRE, or opening by name, needs */
  GRIDTUNE_CUDA_ERROR = 5,
  GRIDTUNE_INTERNAL_ERROR = 6
} gridtune_status;

typedef enum gridtune_origin {
  GRIDTUNE_ORIGIN_DEFAULT = 0, /* the contract's default launch */
  GRIDTUNE_ORIGIN_TUNED = 1,   /* the winner of this very size */
  GRIDTUNE_ORIGIN_NEAREST = 2, /* the winner of a nearby size, inside its verified range */
  GRIDTUNE_ORIGIN_PINNED = 3
} gridtune_origin;

typedef struct gridtune_answer {
  gridtune_launch launch;
  uint32_t strategy; /* a gridtune_strategy */
  uint32_t origin;   /* a gridtune_origin */
} gridtune_answer;

/* A kind of GPU, for a caller that has none at hand. */
typedef struct gridtune_device {
  const char* name;
  uint32_t compute_major, compute_minor;
  uint32_t sm_count;
  uint32_t max_shared_bytes; /* per block, after the opt-in */
} gridtune_device;

/* Zero every field that you do not need. */
typedef struct gridtune_options {
  uint32_t struct_size; /* sizeof(gridtune_options) */
  /* Overrides the function's own limit on threads: for a family of template instances. */
  uint32_t max_threads;
  /* The application's kernel as a CUfunction of the current context. With it, no answer has a
   * block that it cannot launch, it is opted in to large shared memory, and winners are served
   * only if it is the function that was tuned. */
  void* function;
  /* GRIDTUNE_FINGERPRINT, where gridtune_fingerprint() in CMake defines it. */
  const char* fingerprint;
  /* The device; without it, that of the current context, or else device 0. */
  const gridtune_device* device;
  /* A table to read in place of the usual ones. */
  const char* table;
  /* If set, the handle serves only defaults and reports no demand, and this is its explanation. */
  const char* default_reason;
} gridtune_options;

/* One kernel on one device. */
typedef struct gridtune_handle gridtune_handle;

/* Copies `contract` and `options`, which may be null. With no GPU, the handle serves defaults. */
GRIDTUNE_API gridtune_status gridtune_open(const gridtune_contract* contract,
                                           const gridtune_options* options,
                                           gridtune_handle** handle);
GRIDTUNE_API void gridtune_close(gridtune_handle* handle);

/* The launch for a size. Pass 1 for the axes that the contract does not have. A refused size
 * gets an answer of zeros. */
GRIDTUNE_API gridtune_status gridtune_query(gridtune_handle* handle, uint64_t x, uint64_t y,
                                            uint64_t z, gridtune_answer* answer);

/* The most blocks that any answer for this size can have, whatever wins in future. */
GRIDTUNE_API gridtune_status gridtune_max_grid(gridtune_handle* handle, uint64_t x, uint64_t y,
                                               uint64_t z, uint64_t* blocks);

/* While `frozen` is nonzero, new winners do not change the handle's answers. */
GRIDTUNE_API gridtune_status gridtune_freeze(gridtune_handle* handle, int frozen);

/* Why the handle serves no winner at all, or "" if it serves some. Valid until it is closed. */
GRIDTUNE_API const char* gridtune_explain(gridtune_handle* handle);

/* What the last failed call on this thread failed on. Valid until the next failure. */
GRIDTUNE_API const char* gridtune_last_error(void);

GRIDTUNE_API const char* gridtune_version(void);

/* The rest is for kernels that were tuned from a manifest. */

typedef struct gridtune_parameter {
  const char* name;
  const char* value; /* as in source code: "32", "true" or "float4" */
} gridtune_parameter;

typedef struct gridtune_argument {
  const char* type; /* such as "int32", "float4", "float*" or "struct" */
  uint32_t bytes;
} gridtune_argument;

/* The kernel, compiled with one value for each parameter. Valid until its handle is closed. */
typedef struct gridtune_variant {
  const char* symbol;
  const gridtune_parameter* parameters;
  const gridtune_argument* arguments;
  uint32_t parameter_count, argument_count;
} gridtune_variant;

/* Takes the contract and the code from the table, or gives GRIDTUNE_NOT_TUNED. The handle keeps
 * to that version of the kernel, and takes new winners for it. */
GRIDTUNE_API gridtune_status gridtune_open_by_name(const char* name,
                                                   const gridtune_options* options,
                                                   gridtune_handle** handle);

/* As gridtune_query, with the variant that the launch is for. */
GRIDTUNE_API gridtune_status gridtune_query_variant(gridtune_handle* handle, uint64_t x, uint64_t y,
                                                    uint64_t z, gridtune_answer* answer,
                                                    const gridtune_variant** variant);

/* The variant as a CUfunction. Its first use loads its cubin into the current context. */
GRIDTUNE_API gridtune_status gridtune_load_variant(gridtune_handle* handle,
                                                   const gridtune_variant* variant,
                                                   void** function);

/* Loads the variant and launches it, unless the grid is zeros. `stream` is a CUstream, and
 * `arguments` are as for cuLaunchKernel. */
GRIDTUNE_API gridtune_status gridtune_launch_variant(gridtune_handle* handle,
                                                     const gridtune_variant* variant,
                                                     const gridtune_launch* launch, void* stream,
                                                     void** arguments);

/* Sets a __constant__ or __device__ variable in every variant that has it, loaded or not. For one
 * that is loaded, it waits as cudaMemcpyToSymbol does. */
GRIDTUNE_API gridtune_status gridtune_set_variable(gridtune_handle* handle, const char* name,
                                                   const void* bytes, uint64_t size);

/* The same two for code in which stream 0 is the per-thread stream. As in CUDA's headers, the usual
 * names stand for these under --default-stream per-thread. */
GRIDTUNE_API gridtune_status gridtune_launch_variant_per_thread(gridtune_handle* handle,
                                                                const gridtune_variant* variant,
                                                                const gridtune_launch* launch,
                                                                void* stream, void** arguments);
GRIDTUNE_API gridtune_status gridtune_set_variable_per_thread(gridtune_handle* handle,
                                                              const char* name, const void* bytes,
                                                              uint64_t size);

/* The runtime ignores a CUDA_API_PER_THREAD_DEFAULT_STREAM that is defined after its header. */
#if defined(__CUDART_API_PER_THREAD_DEFAULT_STREAM) || \
    (defined(CUDA_API_PER_THREAD_DEFAULT_STREAM) && !defined(__CUDA_RUNTIME_API_H__))
#define gridtune_launch_variant gridtune_launch_variant_per_thread
#define gridtune_set_variable gridtune_set_variable_per_thread
/* Marks a C++ inline function whose meaning depends on the default stream. Without a symbol of its
 * own, the linker would keep one version for translation units of both kinds. */
#define GRIDTUNE_USES_DEFAULT_STREAM __attribute__((abi_tag("per_thread_stream")))
#else
#define GRIDTUNE_USES_DEFAULT_STREAM
#endif

#ifdef __cplusplus
}
#endif

#endif
