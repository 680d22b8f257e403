#include "evidence.hpp"

#include <algorithm>
#include <vector>

#include "text.hpp"

namespace gridtune::worker {
namespace {

/// Fewer elements may be the same for any input by their nature, as the largest of many bytes is.
constexpr std::uint64_t least_telling_elements = 32;
constexpr std::uint64_t other_seed = 1;

struct Blank {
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
bool is_monotonous(const Survey& survey) {
  return survey.changed >= least_telling_elements && 4 * survey.repeats > 3 * survey.changed;
}

/// The changed outputs that tell nothing. One whose right values were given tells all there is.
std::vector<Blank> blank_outputs(Workload& workload) {
  const auto surveys = workload.surveys();
  auto others = surveys;
  const bool reseeded =
      has_random_inputs(workload.loaded()) && std::ranges::any_of(surveys, [](const auto& entry) {
        return entry.second.nonzero != 0 && is_monotonous(entry.second);
      });
  if (reseeded) {
    workload.load(workload.reference(), other_seed);
    others = workload.surveys();
    workload.load(workload.reference());
  }
  std::vector<Blank> blanks;
  for (const auto& [id, survey] : surveys) {
    const Buffer& buffer = *workload.loaded().buffer(id);
    const bool ignores_inputs =
        reseeded && is_monotonous(survey) && others.at(id).checksum == survey.checksum;
    if (survey.finite_changed != 0 && !buffer.has_given_expected() &&
        (survey.nonzero == 0 || ignores_inputs)) {
      blanks.push_back(
          {buffer.name, survey.nonzero == 0, survey.changed >= least_telling_elements});
    }
  }
  return blanks;
}

std::uint64_t constant_bytes_set(const Declaration& declared) {
  std::uint64_t bytes = 0;
  for (const Constant& constant : declared.constants) {
    bytes += constant.bytes.size();
  }
  return bytes;
}

std::string likely_cause(const Workload& workload, const char* otherwise) {
  return workload.kernel().constant_bytes() > constant_bytes_set(workload.loaded())
             ? "its __constant__ data was probably never filled; set it with constant() in a "
               "plugin, or `constants` in a manifest"
             : otherwise;
}

}  // namespace

std::string lack_of_evidence(Workload& workload) {
  const auto changed = std::ranges::count_if(
      workload.surveys(), [](const auto& entry) { return entry.second.finite_changed != 0; });
  if (changed == 0) {
    return "changed no output, or left none finite: " +
           likely_cause(workload,
                        "an output that the kernel adds to must be inout and zeroed(), and the "
                        "inputs must be filled with values that suit the kernel");
  }
  // A capture holds what its program really computed.
  if (workload.kernel().kind() == PluginKind::capture) {
    return "";
  }
  const std::vector<Blank> blanks = blank_outputs(workload);
  const Declaration& declared = workload.loaded();
  // Zeros are all that a kernel like memset has to write, and a side output may well be zeros. But
  // neither is believed of a kernel whose module has constant data, of which none was set.
  const bool lacks_constants =
      workload.kernel().constant_bytes() != 0 && declared.constants.empty();
  const bool all_blank =
      std::ssize(blanks) == changed &&
      (lacks_constants || std::ranges::any_of(declared.buffers, &Buffer::is_input));
  const auto blank = std::ranges::find_if(
      blanks, [&](const Blank& each) { return all_blank || (lacks_constants && each.large); });
  if (blank == blanks.end()) {
    return "";
  }
  return fmt::format(
      "wrote {} to \"{}\", as a wrong launch might too: {}; if that output is right, state it with "
      "`expect` or check()",
      blank->zeros ? "only zeros" : "the same values for any input", printable(blank->name),
      likely_cause(workload,
                   "a factor, a __device__ variable or an input is probably zero, or outside the "
                   "range that the kernel works in"));
}

}  // namespace gridtune::worker
