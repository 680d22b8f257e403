#include "client/formats/manifest/signature.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "client/formats/elf/elf_image.hpp"
#include "client/model/error.hpp"

namespace gridtune {
namespace {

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

std::vector<const Signature*> kernels_named(const std::vector<Signature>& kernels,
                                            const std::string& wanted) {
  std::vector<const Signature*> exact;
  std::vector<const Signature*> loose;
  for (const Signature& kernel : kernels) {
    if (const NameMatch match = match_name(kernel.symbol, wanted); match != NameMatch::none) {
      (match == NameMatch::exact ? exact : loose).push_back(&kernel);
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
