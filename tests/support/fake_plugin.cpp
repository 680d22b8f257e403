#include "tests/support/fake_plugin.hpp"

#include "client/protocol/json_fields.hpp"

namespace gridtune::test {

GRIDTUNE_JSON_ENUM(Mischief, "none", "crash", "hang", "garbage", "wrong-output", "fault", "print");
GRIDTUNE_JSON_ENUM(Moment, "launch", "other-launches", "inspect", "open", "large-size", "odd-size");
GRIDTUNE_JSON_STRUCT(FakeKernel, name, contract, sizes, best_threads, mischief, mischief_threads,
                     mischief_at, most_elements, gate, gate_elements);

Device fake_device() {
  return {.model = {"Fake GPU", 9, 0, 16},
          .uuid = "GPU-00000000-0000-0000-0000-00000000fa4e",
          .driver_version = 13000,
          .l2_bytes = 4 << 20,
          .threads_per_sm = 2048,
          .shared_bytes_per_sm = 228 << 10,
          .max_shared_bytes = 227 << 10,
          .peak_gb_per_s = 1000};
}

std::string fake_plugin(const std::vector<FakeKernel>& kernels) { return dump(kernels); }

}  // namespace gridtune::test
