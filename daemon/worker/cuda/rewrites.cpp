#include "daemon/worker/cuda/rewrites.hpp"

#include <algorithm>

namespace gridtune::worker {
namespace {

constexpr std::size_t most_loaded_rewrites = 256;

}  // namespace

RewriteOffer offer_for(const Workload& workload, const RewritableKernel& code) {
  RewriteOffer offer = code.offer();
  const std::vector<std::string>& arguments = workload.loaded().steps.front().arguments;
  const auto take_steady_value = [&](FoldedArgument& each) {
    if (each.parameter >= arguments.size() || !each.lies_within(arguments[each.parameter].size())) {
      return false;
    }
    each.value = each.value_in(arguments[each.parameter].data());
    return std::ranges::all_of(workload.kernel().source().other_calls(),
                               [&each](const auto& call) { return each.holds_in(call); });
  };
  std::vector<FoldedArgument> steady;
  for (FoldedArgument size : offer.sizes) {
    // A larger number is likely a pointer, which another run will not have.
    if (take_steady_value(size) && (size.length <= sizeof(std::uint32_t) ||
                                    size.value <= UINT32_MAX || ~size.value <= INT32_MAX)) {
      steady.push_back(size);
    }
  }
  offer.sizes = std::move(steady);
  return offer;
}

const RewrittenFunction& RewrittenFunctions::load(const Rewrite& rewrite, const Workload& workload,
                                                  const RewritableKernel& code) {
  CUfunction original = workload.loaded().steps.front().function;
  const auto known = std::ranges::find_if(loaded_, [&](const Loaded& each) {
    return each.original == original && each.function.rewrite() == rewrite;
  });
  if (known != loaded_.end()) {
    return known->function;
  }
  Binary binary = code.compile(rewrite);
  const std::string cubin = with_variables_of(original, std::move(binary.cubin));
  if (cubin.empty()) {
    throw Error("the driver does not find all the variables that it uses");
  }
  if (loaded_.size() == most_loaded_rewrites) {
    loaded_.pop_back();
  }
  return loaded_.emplace_front(original, rewrite, cubin, binary.symbol).function;
}

}  // namespace gridtune::worker
