// The values of cuda.h, which the driver's ABI fixes, for code that builds without the toolkit.
#pragma once

namespace gridtune {

enum DeviceAttribute {
  multiprocessor_count = 16,
  compute_capability_major = 75,
  compute_capability_minor = 76,
  max_shared_memory_per_block_optin = 97,
};

enum FunctionAttribute {
  max_threads_per_block = 0,
  shared_size_bytes = 1,
  local_size_bytes = 3,
  num_regs = 4,
  max_dynamic_shared_size_bytes = 8,
  preferred_shared_memory_carveout = 9,
};

}  // namespace gridtune
