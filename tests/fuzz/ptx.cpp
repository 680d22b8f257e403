// PTX, from its text to the proofs of its kernels and the bounds of a launch.
#include "client/ptx/proof/proof.hpp"
#include "client/ptx/syntax/reader.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace gridtune::fuzz {
namespace {

void check_proof(const ptx::Module& module, const ptx::Function& kernel) {
  const ptx::Proof proof = ptx::prove(module, kernel);
  require(proof.any_block() || !(proof.bounds_guard() || proof.any_grid()),
          "the total is free only where the block is");
  require((proof.bounds_guard() && proof.any_grid()) != proof.obstacle.has_value(),
          "there is a reason exactly if something is not proved");
  if (proof.obstacle) {
    require(!ptx::reason_text(*proof.obstacle, module, kernel).empty(), "a reason has a text");
  }
  const std::vector arguments(kernel.parameter_count, std::string{"\x10\x27\0\0\0\0\0\0", 8});
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (const auto bound = proof.bound(axis, arguments)) {
      require(bound->end <= ptx::max_total && bound->most_total <= ptx::max_total,
              "a bound lies within the totals that proofs cover");
    }
  }
  static_cast<void>(ptx::execute(module, kernel, ptx::Unit::thread, ptx::AtObstacle::go_on));
}

void run(std::string_view text) {
  std::optional<ptx::Module> module;
  try {
    module = ptx::read_module(text);
  } catch (const Error& error) {
    require(std::string_view{error.what()}.starts_with("line "), "a refusal names its line");
    return;
  }
  for (const ptx::Function* kernel : module->kernels()) {
    check_proof(*module, *kernel);
  }
}

}  // namespace
}  // namespace gridtune::fuzz

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  gridtune::fuzz::run(gridtune::fuzz::text_of(data, size));
  return 0;
}
