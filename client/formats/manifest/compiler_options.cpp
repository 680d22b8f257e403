// The compiler options that a manifest may give. nvcc hands its options to a shell, and some of
// either compiler's name files or programs, so only known ones of plain characters pass. Those that
// concern only host code, linking or a build's files are dropped, so a Makefile's flags will do.
#include "client/formats/manifest/compiler_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>
#include <sstream>

#include "client/formats/manifest/manifest.hpp"
#include "client/formats/manifest/source_text.hpp"
#include "client/model/error.hpp"
#include "client/model/text.hpp"

namespace gridtune {
namespace {

// Each list has names without their dashes. A name that ends in * stands for all that begin so.

/// For each option that is kept: its long name, and then its other names.
constexpr auto kept_names = std::to_array<std::string_view>({
    "gpu-architecture arch gpu-code code generate-code gencode gpu-name offload-arch cuda-gpu-arch",
    "std",
    "use_fast_math use-fast-math",
    "ftz",
    "prec-div",
    "prec-sqrt",
    "fmad",
    "maxrregcount",
    "ptxas-options Xptxas",
    "generate-line-info lineinfo",
    "device-debug G",
    "dopt",
    "restrict",
    "extra-device-vectorization",
    "jump-table-density jtd",
    "device-as-default-execution-space default-device",
    "device-int128",
    "disable-warnings w",
    "diag-suppress",
    "expt-relaxed-constexpr",
    "extended-lambda expt-extended-lambda",
});
constexpr std::string_view assembler_names =
    "O* opt-level dlcm dscm flcm fscm def-* force-* maxrregcount maxntid minnctapersm fmad v "
    "verbose w disable-warnings warn-* Werror warning-as-error suppress-* allow-expensive* "
    "register-usage-level regUsageLevel lineinfo generate-line-info disable-optimizer-const*";
/// Device code is always optimised, and one file is always compiled whole.
constexpr std::string_view dropped_names =
    "O* optimize W* g debug pg m64 machine x c compile cubin ptx fatbin shared o output-file odir "
    "output-directory L* l* cudart cudadevrt rdc relocatable-device-code dc device-c dw device-w "
    "dlto dlink-time-opt MD MMD MP MF MT t threads split-compile v verbose keep keep-dir "
    "save-temps src-in-ptx source-in-ptx res-usage resource-usage default-stream forward-unknown-* "
    "allow-unsupported-compiler use-local-env compress-mode no-compress diag-warn diag-error "
    "display-error-number err-no ftemplate-backtrace-limit static-global-template-stub "
    "Xlinker linker-options Xnvlink nvlink-options Xfatbin";
/// The host compiler's options that leave device code as it is, unlike -funsigned-char.
constexpr std::string_view dropped_host_names =
    "O* W* w g* pedantic* pipe pthread rdynamic m64 march mtune mcpu mavx* msse* mfma mf16c fPIC "
    "fpic fPIE fpie fopenmp* ffast-math funroll-loops ftree-vectorize fvisibility* fdiagnostics-* "
    "fstack-protector* fno-strict-aliasing fno-omit-frame-pointer fexceptions fno-exceptions";
constexpr std::string_view host_forwarders = "Xcompiler compiler-options";
/// Their value is itself an option, so it begins with a dash.
constexpr std::string_view forwarders =
    "Xptxas ptxas-options Xcompiler compiler-options Xlinker linker-options Xnvlink nvlink-options "
    "Xfatbin Xcudafe";

bool is_made_of(std::string_view text, std::string_view marks) {
  return std::ranges::all_of(text, [marks](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || marks.find(c) != std::string::npos;
  });
}

std::string without(std::string text, std::string_view marks) {
  std::erase_if(text, [marks](char c) { return marks.find(c) != std::string::npos; });
  return text;
}

/// What follows the option's name and a space or "=".
std::string value_in(std::string_view option) {
  const std::size_t start = option.find_first_not_of(" =", option.find_first_of(" ="));
  return std::string{option.substr(std::min(start, option.size()))};
}

bool is_among(std::string_view option, std::string_view names) {
  if (!option.starts_with('-')) {
    return false;
  }
  option.remove_prefix(option.starts_with("--") ? 2 : 1);
  const std::string_view name = option.substr(0, option.find_first_of(" ="));
  std::istringstream known{std::string{names}};
  return std::any_of(std::istream_iterator<std::string>{known}, {}, [name](std::string_view each) {
    return each.ends_with('*') ? name.starts_with(each.substr(0, each.size() - 1)) : name == each;
  });
}

/// Each option with the words that follow it, as in "--fmad false" and "-DT=unsigned int".
std::vector<std::string> with_their_values(const std::vector<std::string>& given) {
  const auto awaits_more = [](const std::string& option) {
    const auto is_quote = [](char c) { return c == '"' || c == '\''; };
    return is_among(option, forwarders) &&
           (value_in(option).empty() || std::ranges::count_if(option, is_quote) % 2 != 0);
  };
  std::vector<std::string> options;
  std::istringstream words{fmt::format("{}", fmt::join(given, " "))};
  for (std::string word; words >> word;) {
    if (options.empty() || (word.starts_with('-') && !awaits_more(options.back()))) {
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

/// nvcc takes "-DA=1,B=2" and "-DA,B" for two macros. "-DSHAPE=X,Y" is one.
std::vector<std::string> macros_in(const std::string& list) {
  std::vector<std::string> macros;
  std::istringstream pieces{list + ','};
  for (std::string piece; std::getline(pieces, piece, ',');) {
    const bool is_next = macros.empty() || is_identifier(macros.back()) ||
                         (is_made_of(list, "_=,.+-") && piece.find('=') != std::string::npos);
    if (is_next) {
      macros.push_back(piece);
    } else {
      macros.back() += ',' + piece;
    }
  }
  return macros;
}

/// Returns whether the option is one of the preprocessor's.
bool add_preprocessor_option(Manifest& manifest, const std::string& option) {
  if (const auto folder = value_of(option, "-I", "--include-path")) {
    manifest.include_folders.push_back(without(*folder, "\""));
  } else if (const auto system = value_of(option, "-isystem", "--system-include")) {
    manifest.include_folders.push_back(without(*system, "\""));
  } else if (is_among(option, "include pre-include")) {
    manifest.first_headers.push_back(without(value_in(option), "\""));
  } else if (const auto macros = value_of(option, "-D", "--define-macro")) {
    for (const std::string& macro : macros_in(*macros)) {
      const std::size_t equals = macro.find('=');
      manifest.definitions.emplace_back(
          macro.substr(0, equals), equals != std::string::npos ? macro.substr(equals + 1) : "1");
    }
  } else if (const auto name = value_of(option, "-U", "--undefine-macro")) {
    std::erase_if(manifest.definitions, [&name](const auto& each) { return each.first == *name; });
  } else {
    return false;
  }
  return true;
}

/// The option as one word of plain characters, if it can be kept.
std::optional<std::string> as_kept(std::string option) {
  if (is_among(option, kept_names.front()) || is_among(option, forwarders)) {
    option = without(option, "\"'\\[]");
  }
  if (is_among(option, forwarders)) {
    option = fmt::format("{}={}", option.substr(0, option.find_first_of(" =")),
                         fmt::join(forwarded_options(value_in(option)), ","));
  }
  std::ranges::replace(option, ' ', '=');
  const auto parsed = parse_compiler_option(option);
  if (!parsed || !is_made_of(option, "_=+,-")) {
    return std::nullopt;
  }
  const auto is_known = [](const std::string& each) {
    return !each.starts_with('-') || is_among(each, assembler_names);
  };
  return parsed->name != "ptxas-options" ||
                 std::ranges::all_of(forwarded_options(parsed->value), is_known)
             ? std::optional{option}
             : std::nullopt;
}

bool is_dropped(const std::string& option) {
  const std::string value = without(value_in(option), "\"'");
  if (is_among(option, "ccbin compiler-bindir")) {  // The host compiler makes no device code.
    return std::ranges::any_of(std::array{"cc", "++", "cxx", "clang"}, [&value](const char* part) {
      return value.find(part) != std::string::npos;
    });
  }
  if (is_among(option, "Xcudafe")) {
    return std::ranges::all_of(forwarded_options(value), [](const std::string& each) {
      return is_among(each, "diag_* display_error_number");
    });
  }
  return is_among(option, dropped_names) || is_among(option, dropped_host_names);
}

}  // namespace

std::optional<CompilerOption> parse_compiler_option(std::string_view option) {
  for (const std::string_view names : kept_names) {
    if (is_among(option, names)) {
      return CompilerOption{std::string{names.substr(0, names.find(' '))}, value_in(option)};
    }
  }
  return std::nullopt;
}

std::vector<std::string> forwarded_options(std::string_view value) {
  std::vector<std::string> options(1);
  for (std::size_t i = 0; i < value.size(); ++i) {
    if ((value[i] == ',' || value[i] == ' ') && value.substr(i + 1).starts_with('-')) {
      options.emplace_back();
    } else {
      options.back() += value[i];
    }
  }
  return options;
}

void Manifest::add_options(const std::vector<std::string>& given, const Place& place) {
  options_place = place;
  for (const std::string& option : with_their_values(given)) {
    if (add_preprocessor_option(*this, option)) {
      continue;
    }
    if (is_among(option, host_forwarders)) {
      // The host compiler preprocesses device code too, so its -D and -I count.
      for (const std::string& each : forwarded_options(without(value_in(option), "\"'"))) {
        if (!add_preprocessor_option(*this, each) && !is_among(each, dropped_host_names) &&
            !is_among(each, "std")) {
          throw Error("{}: the host compiler's option {} is not supported", place, each);
        }
      }
    } else if (const auto kept = as_kept(option)) {
      options.push_back(*kept);
    } else if (parse_compiler_option(option) || !is_dropped(option)) {
      throw Error("{}: the compiler option {} is not supported", place, option);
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
