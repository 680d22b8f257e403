#include "daemon/tuning/measure/diagnosis.hpp"

#include <fmt/core.h>

#include <bit>
#include <utility>

#include "client/model/text.hpp"

namespace gridtune {
namespace {

constexpr const char* add_guard =
    "the kernel lacks a bounds guard such as `if (i < n)`; add one, or declare "
    "block_divides() on its axis";

/// All blocks of the default launch wrote only what its first block should. Either that launch is
/// the reference, or it fell short of the plugin's own.
bool ignores_block_index(const KernelOnDevice& kernel, const Problem& problem, const Launch& launch,
                         const Verdict& verdict) {
  const std::uint64_t work = work_per_block(kernel.contract(), problem.baseline.block, 0);
  const bool fell_short = launch == problem.baseline && verdict.flaw == Flaw::unwritten &&
                          std::cmp_equal(verdict.index, work) &&
                          verdict.count == verdict.reference_span - work;
  return is_wrong_output(verdict.flaw) && problem.baseline.grid.x > 2 &&
         verdict.length >= problem.size.x && (verdict.reference_span == work || fell_short);
}

const char* advice_on_values(const Problem& problem, const Launch& launch, Flaw flaw,
                             bool cap_is_to_blame) {
  if (launch == problem.baseline) {
    return flaw == Flaw::failed_check
               ? ""
               : "it differs from the plugin's reference, or from run to run; look for a race or "
                 "an unset variable, or set tolerance() if only the order of a sum varies";
  }
  if (cap_is_to_blame) {
    return "the contract says grid_stride(), but the kernel has no loop that strides correctly by "
           "the whole grid; add one, or take grid_stride() out";
  }
  if (!std::has_single_bit(launch.block.volume()) &&
      std::has_single_bit(problem.baseline.block.volume())) {
    return "the kernel may need a power of two threads, as a tree reduction does; if so, declare "
           "powers_of_two()";
  }
  return launch.block == problem.baseline.block
             ? ""
             : "the kernel assumes something of its block; declare the blocks that work with "
               "threads(), block_x() or blocks()";
}

const char* advice_on(const Problem& problem, const Launch& launch, const Verdict& verdict,
                      bool cap_is_to_blame) {
  switch (verdict.flaw) {
    case Flaw::wrote_outside:
      return verdict.index < 0 ? "an index goes below zero; guard the first elements" : add_guard;
    case Flaw::read_outside:
      return add_guard;
    case Flaw::changed_input:
      return "if the kernel is meant to change it, declare it inout";
    case Flaw::not_bit_exact:
      return "the contract is bit_exact(), so such launches cannot win";
    case Flaw::no_output:
    case Flaw::rejected:
      return "";
    default:
      return advice_on_values(problem, launch, verdict.flaw, cap_is_to_blame);
  }
}

}  // namespace

std::string symptom_of(const Verdict& verdict) {
  const std::string element = fmt::format("\"{}\"[{}]", verdict.buffer, verdict.index);
  const std::string others =
      verdict.count > 1 ? fmt::format(" ({} of {} elements)", verdict.count, verdict.length) : "";
  switch (verdict.flaw) {
    case Flaw::wrote_outside:
      return fmt::format("wrote {}, outside that buffer's {} elements", element, verdict.length);
    case Flaw::read_outside:
      return "read past the end of a buffer";
    case Flaw::changed_input:
      return fmt::format("changed the input {}{}", element, others);
    case Flaw::unwritten:
      return fmt::format("left {} unwritten{}", element, others);
    case Flaw::stray_write:
      return fmt::format("wrote {}, which the reference leaves alone{}", element, others);
    case Flaw::not_finite:
    case Flaw::wrong_value:
      if (verdict.actual.empty()) {
        return fmt::format("gave another value for {}{}", element, others);
      }
      return fmt::format("gave {} for {}, not {}{}{}", verdict.actual, element, verdict.expected,
                         others, verdict.message.empty() ? "" : " (" + verdict.message + ")");
    case Flaw::not_bit_exact:
      return "gave output that is not bit-identical to the default's";
    case Flaw::failed_check:
      return "failed the plugin's check" + (verdict.message.empty() ? "" : ": " + verdict.message);
    case Flaw::no_output:
      return verdict.message;
    default:
      return "was refused: " + verdict.message;
  }
}

bool is_wrong_output(Flaw flaw) {
  return flaw == Flaw::unwritten || flaw == Flaw::stray_write || flaw == Flaw::not_finite ||
         flaw == Flaw::wrong_value || flaw == Flaw::failed_check;
}

Diagnosis diagnose(const KernelOnDevice& kernel, const Problem& problem, const Launch& launch,
                   const Verdict& verdict, bool cap_is_to_blame) {
  const std::string symptom =
      fmt::format("{} at size {} {}", to_text(launch), to_text(problem.size), symptom_of(verdict));
  if (ignores_block_index(kernel, problem, launch, verdict)) {
    return {symptom,
            "every block writes the same first elements, so the index lacks blockIdx; use "
            "`blockIdx.x * blockDim.x + threadIdx.x`",
            true};
  }
  return {symptom, advice_on(problem, launch, verdict, cap_is_to_blame),
          launch == problem.baseline};
}

}  // namespace gridtune
