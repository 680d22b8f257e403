#include "client/cuda/rewritten_function.hpp"

#include "client/cuda/attributes.hpp"
#include "client/cuda/driver.hpp"
#include "client/cuda/driver_prototypes.hpp"

namespace gridtune {

std::string with_variables_of(void* original, std::string cubin) {
  std::uint64_t address = 0;
  for (std::size_t mark = sizeof address;
       (mark = cubin.find(variable_mark, mark)) != std::string::npos; ++mark) {
    void* module = nullptr;
    std::size_t bytes = 0;
    if (GRIDTUNE_DRIVER(cuFuncGetModule, &module, original) != driver_api::success ||
        GRIDTUNE_DRIVER(cuModuleGetGlobal_v2, &address, &bytes, module,
                        cubin.c_str() + mark + variable_mark.size()) != driver_api::success) {
      return {};
    }
    std::memcpy(&cubin[mark - sizeof address], &address, sizeof address);
  }
  return cubin;
}

RewrittenFunction::RewrittenFunction(Rewrite rewrite, const std::string& cubin,
                                     const std::string& symbol)
    : rewrite_(std::move(rewrite)) {
  if (!cubin.empty() &&
      GRIDTUNE_DRIVER(cuModuleLoadData, &module_, cubin.c_str()) == driver_api::success) {
    GRIDTUNE_DRIVER(cuModuleGetFunction, &function_, module_, symbol.c_str());
  }
}

RewrittenFunction::~RewrittenFunction() {
  if (module_ != nullptr) {
    GRIDTUNE_DRIVER(cuModuleUnload, module_);
  }
}

std::uint32_t RewrittenFunction::prepare(const Launch& asked, void* original) const {
  const auto attribute = [](void* function, int which) {
    int value = -1;
    GRIDTUNE_DRIVER(cuFuncGetAttribute, &value, which, function);
    return std::int64_t{value};
  };
  // A launch that asks for more than the program has allowed is to get its error.
  if (function_ == nullptr ||
      asked.shared_bytes > attribute(original, max_dynamic_shared_size_bytes)) {
    return 0;
  }
  const std::uint32_t bytes = rewrite_.last_argument(asked).shared_bytes * rewrite_.joined_blocks();
  if (bytes > attribute(function_, max_dynamic_shared_size_bytes) &&
      !allow_dynamic_shared_bytes(function_, bytes)) {
    return 0;
  }
  GRIDTUNE_DRIVER(cuFuncSetAttribute, function_, preferred_shared_memory_carveout,
                  static_cast<int>(attribute(original, preferred_shared_memory_carveout)));
  int on_one_sm = 0;
  GRIDTUNE_DRIVER(cuOccupancyMaxActiveBlocksPerMultiprocessor, &on_one_sm, function_,
                  static_cast<int>(rewrite_.real_block().volume()), std::size_t{bytes});
  const auto resident =
      static_cast<std::uint32_t>(on_one_sm * gpu_attribute(multiprocessor_count).value_or(0));
  prepared_.store((std::uint64_t{asked.shared_bytes} << 32U) | resident, std::memory_order_release);
  return resident;
}

}  // namespace gridtune
