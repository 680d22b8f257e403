#include "daemon/worker/cuda/evidence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "client/device_code/code_graph.hpp"
#include "client/model/text.hpp"
#include "daemon/worker/cuda/module.hpp"

namespace gridtune::worker {
namespace {

/// A shorter output may rightly be the same for any input, as the largest of many bytes is.
constexpr std::uint64_t least_informative_elements = 32;
constexpr std::uint64_t other_seed = 1;

struct UninformativeOutput {
  std::string name;
  bool zeros = false;  ///< otherwise it is the same for other inputs
  bool large = false;
};

/// Whether another seed gives the kernel other data to read. An inout buffer counts only if there
/// is nothing else, since the kernel may never read it.
bool has_random_inputs(const Declaration& declared) {
  const bool reads_inputs = std::ranges::count(declared.buffers, GRIDTUNE_IN, &Buffer::role) != 0;
  return declared.setup.empty() && std::ranges::any_of(declared.buffers, [&](const Buffer& buffer) {
           return buffer.role == (reads_inputs ? GRIDTUNE_IN : GRIDTUNE_INOUT) &&
                  buffer.is_random();
         });
}

/// Only an output that mostly repeats itself is worth a second load.
bool is_monotonous(const OutputSummary& summary) {
  return summary.changed >= least_informative_elements && 4 * summary.repeats > 3 * summary.changed;
}

/// Returns the changed outputs that could not show a wrong launch. An output whose expected values
/// were given is never among them.
std::vector<UninformativeOutput> uninformative_outputs(Workload& workload) {
  const auto summaries = workload.summaries();
  auto others = summaries;
  const bool reseeded =
      has_random_inputs(workload.loaded()) && std::ranges::any_of(summaries, [](const auto& entry) {
        return entry.second.nonzero != 0 && is_monotonous(entry.second);
      });
  if (reseeded) {
    workload.load(workload.reference(), other_seed);
    others = workload.summaries();
    workload.load(workload.reference());
  }
  std::vector<UninformativeOutput> blanks;
  for (const auto& [id, summary] : summaries) {
    const Buffer& buffer = *workload.loaded().buffer(id);
    const bool ignores_inputs =
        reseeded && is_monotonous(summary) && others.at(id).checksum == summary.checksum;
    if (summary.finite_changed != 0 && !buffer.has_given_expected() &&
        (summary.nonzero == 0 || ignores_inputs)) {
      blanks.push_back(
          {buffer.name, summary.nonzero == 0, summary.changed >= least_informative_elements});
    }
  }
  return blanks;
}

bool holds_only_zeros(const Variable& variable) {
  constexpr std::uint64_t part_bytes = 1 << 20;
  std::string part;
  for (std::uint64_t at = 0; at < variable.bytes; at += part.size()) {
    part.resize(std::min(part_bytes, variable.bytes - at));
    check(cudaMemcpy(part.data(), reinterpret_cast<const void*>(variable.address + at), part.size(),
                     cudaMemcpyDeviceToHost),
          "read a device variable");
    if (part.find_first_not_of('\0') != std::string::npos) {
      return false;
    }
  }
  return true;
}

/// A plugin may also fill a variable with its own CUDA calls, which only the contents show.
bool is_unset(const std::string& symbol, const Step& step, const Declaration& declared) {
  CUmodule module = nullptr;
  check(GRIDTUNE_DRIVER(cuFuncGetModule, &module, step.function), "find the kernel's module");
  const std::optional<Variable> variable = find_variable(module, symbol);
  return variable &&
         std::ranges::count(declared.constants, variable->address, &Constant::address) == 0 &&
         holds_only_zeros(*variable);
}

/// The unset variables of the kernel and its finishing steps, each once.
HostFilledVariables unset_variables(const Workload& workload) {
  HostFilledVariables unset;
  for (const Step& step : workload.loaded().steps) {
    for (const HostFilledVariable& variable : workload.kernel().variables_of(step)) {
      if (std::ranges::count(unset, variable) == 0 &&
          is_unset(variable.symbol, step, workload.loaded())) {
        unset.push_back(variable);
      }
    }
  }
  return unset;
}

/// Names the variables and the remedy.
std::string never_set(const HostFilledVariables& unset) {
  constexpr std::size_t most_names = 8;
  std::vector<std::string> names;
  for (const HostFilledVariable& variable :
       std::span{unset}.first(std::min(unset.size(), most_names))) {
    names.push_back(fmt::format("{} \"{}\"", variable.is_constant ? "__constant__" : "__device__",
                                printable(source_name(variable.symbol))));
  }
  return fmt::format(
      "{0}{1}, which nothing sets; set {2} with constant() in a plugin, or `constants` in a "
      "manifest, and fill {2} with zeros there if zero is meant",
      fmt::join(names, ", "), unset.size() > most_names ? " and more" : "",
      unset.size() == 1 ? "it" : "them");
}

/// `suspects` are unset variables that the kernel may or may not read.
std::string likely_cause(const HostFilledVariables& suspects, const char* otherwise) {
  return suspects.empty() ? otherwise : "it probably reads " + never_set(suspects);
}

/// Zeros are all that a kernel with no input has to write.
std::string lack_of_evidence_in_call(const Workload& workload) {
  const bool has_inputs = std::ranges::any_of(workload.loaded().buffers, &Buffer::is_input);
  for (const auto& [id, summary] : workload.summaries()) {
    if (const Buffer& buffer = *workload.loaded().buffer(id);
        summary.finite_changed != 0 && !buffer.is_ignored &&
        (summary.nonzero != 0 || !has_inputs || buffer.has_given_expected())) {
      return "";
    }
  }
  return "changed none of its arrays to a finite value other than zero";
}

}  // namespace

std::string lack_of_evidence(Workload& workload) {
  if (workload.kernel().source().spec().kind == PluginKind::call) {
    return lack_of_evidence_in_call(workload);
  }
  std::ptrdiff_t changed = 0;
  std::ptrdiff_t expected = 0;
  for (const auto& [id, summary] : workload.summaries()) {
    if (summary.finite_changed != 0) {
      ++changed;
      expected += workload.loaded().buffer(id)->has_given_expected() ? 1 : 0;
    }
  }
  // A capture holds what its program really computed.
  if (changed != 0 &&
      (expected == changed || workload.kernel().source().spec().kind == PluginKind::capture)) {
    return "";
  }
  HostFilledVariables unset = unset_variables(workload);
  if (std::ranges::any_of(unset, &HostFilledVariable::is_read)) {
    std::erase_if(unset, [](const HostFilledVariable& each) { return !each.is_read; });
    return "reads " + never_set(unset);
  }
  if (changed == 0) {
    return "changed no output, or left none finite: " +
           likely_cause(unset,
                        "an output that the kernel adds to must be inout and zeroed(), and the "
                        "inputs must be filled with values that suit the kernel");
  }
  const std::vector<UninformativeOutput> blanks = uninformative_outputs(workload);
  // Zeros are all that a kernel like memset has to write, and a side output may well be zeros. But
  // neither is believed of a kernel that has no PTX, beside constant data that is still zeros.
  const bool has_suspects = !unset.empty();
  const bool all_blank =
      std::ssize(blanks) == changed &&
      (has_suspects || std::ranges::any_of(workload.loaded().buffers, &Buffer::is_input));
  const auto blank = std::ranges::find_if(blanks, [&](const UninformativeOutput& each) {
    return all_blank || (has_suspects && each.large);
  });
  if (blank == blanks.end()) {
    return "";
  }
  return fmt::format(
      "wrote {} to \"{}\", as a wrong launch might too: {}; if that output is right, state it with "
      "`expect` or check()",
      blank->zeros ? "only zeros" : "the same values for any input", printable(blank->name),
      likely_cause(unset,
                   "a factor, a __device__ variable or an input is probably zero, or outside the "
                   "range that the kernel works in"));
}

}  // namespace gridtune::worker
