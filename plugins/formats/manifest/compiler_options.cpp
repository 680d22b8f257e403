// The compiler options that a manifest may give. nvcc hands its options to a shell, and some of
// either compiler's name files or programs, so only known ones of plain characters pass.
#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <sstream>

#include "error.hpp"
#include "manifest.hpp"
#include "source_text.hpp"
#include "text.hpp"

namespace gridtune {
namespace {

// How their names begin.
constexpr std::string_view compiler_names =
    "std use_fast_math ftz prec- fmad maxrregcount lineinfo generate-line-info restrict arch "
    "gpu-architecture extra-device-vectorization default-device device-int128 "
    "device-as-default-execution-space disable-warnings diag-suppress expt-relaxed-constexpr dopt";
constexpr std::string_view assembler_names =
    "O opt-level dlcm dscm flcm fscm def- force- maxrregcount maxntid minnctapersm fmad v warn- "
    "allow-expensive register-usage-level";

bool is_made_of(std::string_view text, std::string_view marks) {
  return std::ranges::all_of(text, [marks](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || marks.find(c) != std::string::npos;
  });
}

std::string name_of(const std::string& option) {
  return option.substr(std::min(option.find_first_not_of('-'), option.size()));
}

bool is_among(const std::string& option, std::string_view names) {
  std::istringstream known{std::string{names}};
  return std::any_of(std::istream_iterator<std::string>{known}, {},
                     [name = name_of(option)](auto& each) { return name.starts_with(each); });
}

bool is_plain_option(const std::string& option) {
  if (!option.starts_with('-') || !is_made_of(option, "_=+,-")) {
    return false;
  }
  if (!option.starts_with("-Xptxas=") && !option.starts_with("--ptxas-options=")) {
    return option == "-w" || is_among(option, compiler_names);
  }
  std::istringstream passed_on{option.substr(option.find('=') + 1)};
  for (std::string each; std::getline(passed_on, each, ',');) {
    if (each.starts_with('-') && !is_among(each, assembler_names)) {
      return false;
    }
  }
  return true;
}

/// Each option with the words that follow it, as in "--fmad false" and "-DT=unsigned int".
std::vector<std::string> with_their_values(const std::vector<std::string>& given) {
  std::vector<std::string> options;
  std::istringstream words{fmt::format("{}", fmt::join(given, " "))};
  for (std::string word; words >> word;) {
    if (options.empty() || (word.starts_with('-') && options.back() != "-Xptxas")) {
      options.push_back(word);
    } else {
      options.back() += ' ' + word;
    }
  }
  return options;
}

/// The value of an option that is spelt "-IX", "-I X", "--long=X" or "--long X".
std::optional<std::string> value_of(const std::string& option, std::string_view brief,
                                    std::string_view full) {
  if (!option.starts_with(brief) && !option.starts_with(full)) {
    return std::nullopt;
  }
  const std::size_t start =
      option.find_first_not_of(" =", option.starts_with(full) ? full.size() : brief.size());
  return option.substr(std::min(start, option.size()));
}

}  // namespace

void Manifest::add_options(const std::vector<std::string>& given, const Place& place) {
  options_place = place;
  for (std::string option : with_their_values(given)) {
    if (const auto folder = value_of(option, "-I", "--include-path")) {
      include_folders.push_back(*folder);
    } else if (const auto macro = value_of(option, "-D", "--define-macro")) {
      const std::size_t equals = macro->find('=');
      definitions.emplace_back(macro->substr(0, equals),
                               equals != std::string::npos ? macro->substr(equals + 1) : "1");
    } else if (!option.starts_with("-O")) {  // Device code is always optimised.
      std::ranges::replace(option, ' ', '=');
      if (!is_plain_option(option)) {
        throw Error("{}: the compiler option {} is not supported", place, option);
      }
      options.push_back(option);
    }
  }
}

void Manifest::check_values_in_options() const {
  const auto named = identifiers_in(fmt::format("{}", fmt::join(options, " ")));
  for (const Parameter& parameter : parameters) {
    for (const ParameterValue& value : parameter.values) {
      if (named.contains(parameter.name) && !is_made_of(to_text(value), "_")) {
        throw Error("{}: {} goes into an option, so its value \"{}\" must be one word",
                    options_place, parameter.name, to_text(value));
      }
    }
  }
}

}  // namespace gridtune
