#include "client/compiler/tool_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "client/formats/manifest/compiler_options.hpp"
#include "client/formats/manifest/source_text.hpp"

namespace gridtune {
namespace {

/// The first architectures to have features of their own, and of their family's.
constexpr std::uint32_t first_with_suffix_a = 90;
constexpr std::uint32_t first_with_suffix_f = 100;

/// "a" has all the features of "f", so it serves where both are named.
std::string_view suffix_for(const std::string& named, std::uint32_t architecture) {
  const std::vector<std::string_view> words = tokens_of(named);
  const auto is_named = [&words](char suffix) {
    return std::ranges::any_of(words, [suffix](std::string_view word) {
      return word.size() > 1 && word.ends_with(suffix) &&
             std::isdigit(static_cast<unsigned char>(word[word.size() - 2])) != 0;
    });
  };
  if (is_named('a') && architecture >= first_with_suffix_a) {
    return "a";
  }
  return is_named('f') && architecture >= first_with_suffix_f ? "f" : "";
}

/// NVRTC knows each value by one name only.
std::string usual_value(const CompilerOption& option) {
  std::string value = option.value;
  if (option.name == "std") {
    const std::map<std::string, std::string> years{
        {"98", "03"}, {"0x", "11"}, {"1y", "14"}, {"1z", "17"}, {"2a", "20"}};
    const std::string year = value.substr(value.rfind('+') + 1);
    return "c++" + (years.contains(year) ? years.at(year) : year);
  }
  const bool is_switch =
      option.name == "fmad" || option.name == "ftz" || option.name.starts_with("prec-");
  if (is_switch && (value == "0" || value == "1")) {
    return value == "1" ? "true" : "false";
  }
  return value;
}

/// nvJitLink's own -fma, -ftz and -prec-div leave PTX as it is; only ptxas can stop fusing. All
/// else was settled when the PTX was made.
std::string for_ptx_linker(const std::string& name, const std::string& value) {
  const std::map<std::string, std::string> spellings{{"fmad", "-Xptxas=--fmad=" + value},
                                                     {"maxrregcount", "-maxrregcount=" + value},
                                                     {"generate-line-info", "-lineinfo"},
                                                     {"device-debug", "-g"}};
  return spellings.contains(name) ? spellings.at(name) : "";
}

/// Returns an empty string if the tool has no use for the option.
std::string spelling_for(Tool tool, const CompilerOption& option) {
  constexpr std::array only_nvcc{"expt-relaxed-constexpr", "extended-lambda"};
  constexpr std::array only_nvrtc{"device-as-default-execution-space", "device-int128"};
  const std::string value = usual_value(option);
  if (option.name == "maxrregcount" && value == "0") {
    return "";  // No limit, to nvcc. The others would take it for the lowest limit.
  }
  if (tool == Tool::ptx_linker) {
    return for_ptx_linker(option.name, value);
  }
  if (std::ranges::count(tool == Tool::nvrtc ? only_nvcc : only_nvrtc, option.name) != 0) {
    return "";
  }
  return fmt::format("--{}{}{}", option.name, value.empty() ? "" : "=", value);
}

}  // namespace

std::vector<std::string> options_for(Tool tool, const std::vector<std::string>& options,
                                     std::uint32_t architecture) {
  std::vector<CompilerOption> last_of_each;  // NVRTC refuses an option that comes twice.
  std::vector<std::string> spelt;
  std::string architectures;
  for (const std::string& text : options) {
    const CompilerOption option = parse_compiler_option(text).value();
    if (option.name == "gpu-architecture") {
      architectures += option.value + ' ';
    } else if (option.name == "ptxas-options") {
      for (const std::string& each : forwarded_options(option.value)) {
        spelt.push_back("-Xptxas=" + each);  // Only nvcc takes a list.
      }
    } else {
      std::erase_if(last_of_each, [&option](const CompilerOption& earlier) {
        return earlier.name == option.name && option.name != "diag-suppress";
      });
      last_of_each.push_back(option);
    }
  }
  for (const CompilerOption& option : last_of_each) {
    spelt.push_back(spelling_for(tool, option));
  }
  std::erase(spelt, "");
  spelt.push_back(
      fmt::format("-arch=sm_{}{}", architecture, suffix_for(architectures, architecture)));
  return spelt;
}

}  // namespace gridtune
