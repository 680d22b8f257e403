#include "client/cli/init/kernel_traits.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "client/formats/manifest/source_text.hpp"

namespace gridtune::cli {
namespace {

using Tokens = std::vector<std::string_view>;

bool is_integer(const SignatureParameter& parameter) {
  return !parameter.is_pointer && parameter.type && !parameter.type->is_real() &&
         parameter.type->lanes == 1 && parameter.type->bytes() >= 4;
}

bool names_a_size(std::string name) {
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  constexpr std::array words{"size",   "count", "len",  "num", "width",
                             "height", "depth", "rows", "cols"};
  return name.starts_with('n') || name.ends_with('n') ||
         std::ranges::any_of(words,
                             [&name](auto* word) { return name.find(word) != std::string::npos; });
}

/// Follows the block's index through assignments, to the parameter that it is compared with.
std::array<std::string, 3> guards_of(const Signature& kernel) {
  const Tokens tokens = tokens_of(kernel.body);
  std::map<std::string_view, std::size_t> axis_of;
  std::array<std::string, 3> guards;
  std::string_view assigned;
  for (std::size_t i = 0; i + 3 < tokens.size(); ++i) {
    const auto known = axis_of.find(tokens[i]);
    if (tokens[i + 1] == "=" && tokens[i + 2] != "=" && is_identifier(tokens[i])) {
      assigned = tokens[i];
    } else if (tokens[i] == ";") {
      assigned = {};
    } else if (tokens[i] == "blockIdx" && !assigned.empty()) {
      axis_of.emplace(assigned, std::clamp(tokens[i + 2][0] - 'x', 0, 2));
    } else if (known != axis_of.end() && (tokens[i + 1] == "<" || tokens[i + 1] == ">")) {
      const auto bound = std::ranges::find(
          kernel.parameters, tokens[i + (tokens[i + 2] == "=" ? 3 : 2)], &SignatureParameter::name);
      if (bound != kernel.parameters.end() && is_integer(*bound) &&
          guards.at(known->second).empty()) {
        guards.at(known->second) = bound->name;
      }
    } else if (known != axis_of.end() && !assigned.empty()) {
      axis_of.emplace(assigned, known->second);
    }
  }
  return guards;
}

}  // namespace

KernelTraits traits_of(const Signature& kernel) {
  const auto has = [&kernel](const std::string& tokens) {
    return kernel.body.find(" " + tokens + " ") != std::string::npos;
  };
  KernelTraits traits;
  const std::array<std::string, 3> guards = guards_of(kernel);
  traits.extents.assign(guards.begin(),
                        guards.begin() + (has("blockIdx . z") ? 3 : (has("blockIdx . y") ? 2 : 1)));
  for (std::size_t axis = 0; axis < traits.extents.size(); ++axis) {
    const bool loops = has("for") || has("while");
    traits.strides.at(axis) =
        loops && (has(std::string{"gridDim . "} + "xyz"[axis]) || has("grid_stride"));
    // With no bounds guard, take the first unused integer that is named like a size.
    for (const SignatureParameter& parameter : kernel.parameters) {
      if (traits.extents[axis].empty() && is_integer(parameter) &&
          (kernel.body.empty() || names_a_size(parameter.name)) &&
          std::ranges::count(traits.extents, parameter.name) == 0) {
        traits.extents[axis] = parameter.name;
      }
    }
  }
  traits.has_dynamic_shared = has("extern __shared__");
  traits.cooperates = has("__shared__") || has("__syncthreads");
  return traits;
}

const char* role_of(const Signature& kernel, const SignatureParameter& pointer) {
  const Tokens tokens = tokens_of(kernel.body);
  bool reads = false;
  bool writes = false;
  for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
    if (tokens[i] != pointer.name || tokens[i - 1] == ".") {
      continue;
    }
    std::size_t next = i + 1;
    for (int depth = 0; next + 2 < tokens.size() && (depth > 0 || tokens[next] == "["); ++next) {
      depth += (tokens[next] == "[" ? 1 : 0) - (tokens[next] == "]" ? 1 : 0);
    }
    next += next + 3 < tokens.size() && tokens[next] == "." ? 2 : 0;
    const bool is_element = next > i + 1 && next + 1 < tokens.size() && tokens[i - 1] != "&";
    const bool assigns = is_element && tokens[next] == "=" && tokens[next + 1] != "=";
    const bool may_update = !is_element || tokens[next + 1] == "=" ||
                            tokens[next] == tokens[next + 1] ||
                            (i > 1 && tokens[i - 1] == tokens[i - 2]);
    reads = reads || !assigns;
    writes = writes || assigns || may_update;
  }
  if (pointer.is_const || (reads && !writes)) {
    return "in";
  }
  return writes && !reads ? "out" : "inout";
}

}  // namespace gridtune::cli
