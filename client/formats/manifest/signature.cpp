#include "client/formats/manifest/signature.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "client/formats/elf/elf_image.hpp"
#include "client/model/error.hpp"
#include "client/model/text.hpp"

namespace gridtune {
namespace {

int nesting_of(char c) { return (c == '(' || c == '<' ? 1 : 0) - (c == ')' || c == '>' ? 1 : 0); }

/// Where the bracket at `close` is opened.
std::size_t opening_of(const std::string& text, std::size_t close) {
  int depth = 0;
  for (std::size_t i = close + 1; i-- > 0;) {
    depth += nesting_of(text[i]);
    if (depth == 0) {
      return i;
    }
  }
  return std::string::npos;
}

std::string without_private_namespaces(std::string text) {
  for (const char* start : {"(anonymous namespace)", "_INTERNAL_", "_GLOBAL__N_"}) {
    for (std::size_t at = 0, end = 0; (at = text.find(start)) != std::string::npos &&
                                      (end = text.find("::", at)) != std::string::npos;) {
      text.erase(at, end + 2 - at);
    }
  }
  return text;
}

/// The demangler writes a function that is a template argument as "&(halve(float))".
std::string with_plain_addresses(std::string text) {
  for (std::size_t close = text.size(); close-- > 1;) {
    if (text[close] != ')' || text[close - 1] != ')') {
      continue;
    }
    const std::size_t open = opening_of(text, close);
    if (open != std::string::npos && open > 0 && text[open - 1] == '&') {
      std::string function = text.substr(open + 1, opening_of(text, close - 1) - open - 1);
      // That of a template begins with its result's type.
      function.erase(0, function.rfind(' ', function.find('<')) + 1);
      text.replace(open - 1, close + 2 - open, function);
      close = open;
    }
  }
  return text;
}

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

/// The section is a list of attributes: a format, a tag, and two bytes that are a value or a
/// length.
std::vector<std::uint32_t> parameter_bytes_in(std::string_view info) {
  constexpr char with_length = 4;
  constexpr char parameter = 0x17;
  constexpr char parameter_among_large = 0x45;
  const auto half_word = [&info](std::size_t at) {
    std::uint16_t number = 0;
    std::memcpy(&number, info.data() + at, sizeof number);
    return number;
  };
  std::map<std::uint16_t, std::uint32_t> by_ordinal;
  for (std::size_t step = 0; info.size() >= 4; info.remove_prefix(std::min(step, info.size()))) {
    step = 4 + (info[0] == with_length ? half_word(2) : 0);
    if (step == 16 && info.size() >= step && info[1] == parameter) {
      by_ordinal[half_word(8)] = half_word(14) >> 2U;
    } else if (step == 16 && info.size() >= step && info[1] == parameter_among_large) {
      by_ordinal[half_word(8)] = half_word(12);
    }
  }
  std::vector<std::uint32_t> bytes;
  std::ranges::transform(by_ordinal, std::back_inserter(bytes), [](auto& it) { return it.second; });
  return bytes;
}

}  // namespace

std::vector<Signature> signatures_in(const ptx::Module& module) {
  std::vector<Signature> kernels;
  for (const ptx::Function* kernel : module.kernels()) {
    kernels.push_back({std::string{kernel->name}});
    for (const ptx::Variable& parameter : kernel->parameters()) {
      kernels.back().parameter_bytes.push_back(static_cast<std::uint32_t>(parameter.bytes));
    }
  }
  return kernels;
}

std::vector<Signature> signatures_in_cubin(std::string_view cubin) {
  // Only a kernel has a bank of constants for its parameters.
  constexpr std::string_view bank = ".nv.constant0.";
  const ElfImage image{cubin};
  std::vector<Signature> kernels;
  for (const ElfSection& section : image.sections()) {
    if (section.name.starts_with(bank)) {
      const std::string symbol{section.name.substr(bank.size())};
      const ElfSection* info = image.section(".nv.info." + symbol);
      kernels.push_back({symbol, parameter_bytes_in(info != nullptr ? info->bytes : "")});
    }
  }
  return kernels;
}

std::string KernelName::brief() const {
  const std::string plain = function.substr(0, function.find('<'));
  return plain.substr(plain.rfind(':') + 1);
}

std::string KernelName::declaration() const {
  return has_parameter_list ? fmt::format("{}({})", function, fmt::join(parameter_types, ", "))
                            : function;
}

std::string KernelName::address() const {
  return has_parameter_list
             ? fmt::format("(void (*)({}))&{}", fmt::join(parameter_types, ", "), function)
             : '&' + function;
}

KernelName kernel_name(const std::string& text) {
  std::string whole = without_private_namespaces(demangled(text));
  whole.erase(0, whole.starts_with("void ") ? 5 : 0);
  const std::size_t open =
      whole.ends_with(')') ? opening_of(whole, whole.size() - 1) : std::string::npos;
  KernelName name{with_plain_addresses(whole.substr(0, open)), open != std::string::npos};
  int depth = 0;
  for (std::size_t i = open + 1; name.has_parameter_list && i + 1 < whole.size(); ++i) {
    depth += nesting_of(whole[i]);
    const bool separates = depth == 0 && whole[i] == ',';
    if (separates || name.parameter_types.empty()) {
      name.parameter_types.emplace_back();
    }
    if (std::string& type = name.parameter_types.back();
        !separates && (whole[i] != ' ' || !type.empty())) {
      type += whole[i];
    }
  }
  return name;
}

std::vector<const Signature*> kernels_named(const std::vector<Signature>& kernels,
                                            const std::string& wanted) {
  const std::string pattern = without_spaces(wanted);
  const std::string declaration = without_spaces(kernel_name(wanted).declaration());
  const auto matches = [](const std::string& glob, const std::string& text) {
    return ::fnmatch(glob.c_str(), without_spaces(text).c_str(), 0) == 0;
  };
  std::vector<const Signature*> exact;
  std::vector<const Signature*> loose;
  for (const Signature& kernel : kernels) {
    const KernelName name = kernel_name(kernel.symbol);
    const std::string full = without_spaces(name.declaration());
    const std::string plain = name.function.substr(0, name.function.find('<'));
    if (kernel.symbol == wanted || full == declaration || matches(pattern, name.function)) {
      exact.push_back(&kernel);
    } else if (matches(pattern, plain) || matches(pattern, name.brief()) ||
               matches(pattern, name.brief() + name.function.substr(plain.size())) ||
               full.ends_with("::" + declaration)) {
      loose.push_back(&kernel);
    }
  }
  return exact.empty() ? loose : exact;
}

std::string distinct_name(const Signature& kernel, const std::vector<Signature>& kernels) {
  const KernelName name = kernel_name(kernel.symbol);
  const auto is_namesake = [&name](const Signature& other) {
    return other.symbol.find(name.brief()) != std::string::npos &&
           kernel_name(other.symbol).function == name.function;
  };
  return std::ranges::count_if(kernels, is_namesake) > 1 ? name.declaration() : name.function;
}

const Signature& find_kernel(const std::vector<Signature>& kernels, const std::string& wanted) {
  const std::vector<const Signature*> found = kernels_named(kernels, wanted);
  if (found.size() == 1) {
    return *found.front();
  }
  std::vector<std::string> names;
  for (const Signature& kernel : kernels) {
    if (found.empty() || std::ranges::count(found, &kernel) != 0) {
      names.push_back(kernel_name(kernel.symbol).declaration());
    }
  }
  throw Error("{} \"{}\"; {}{}", found.empty() ? "there is no kernel" : "several kernels are named",
              wanted, names.empty() ? "the file has none" : "the file has ",
              fmt::join(names, ", "));
}

}  // namespace gridtune
