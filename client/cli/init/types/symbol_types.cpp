#include <fmt/format.h>

#include "client/cli/init/types/kernel_types.hpp"
#include "client/formats/manifest/signature.hpp"

namespace gridtune::cli {
namespace {

bool remove_ending(std::string& text, std::string_view ending) {
  const bool has = text.ends_with(ending);
  text.resize(text.size() - (has ? ending.size() : 0));
  return has;
}

}  // namespace

KernelTypes types_from_symbol(const std::string& symbol, std::span<const std::uint32_t> bytes) {
  const std::vector<std::string> spellings = kernel_name(symbol).parameter_types;
  KernelTypes types;
  for (std::uint32_t i = 0; i < bytes.size(); ++i) {
    Field field{.name = fmt::format("argument_{}", i + 1), .parameter = i, .bytes = bytes[i]};
    field.is_declared = spellings.size() == bytes.size();
    if (field.is_declared) {
      std::string spelling = spellings[i];
      field.is_pointer = remove_ending(spelling, "*");
      field.is_const = remove_ending(spelling, " const");
      field.is_bool = spelling == "bool";
      field.type = find_type(spelling);
      if (!field.is_pointer && field.type && field.type->lanes != 1) {
        field.type.reset();
      }
    }
    types.parameters.push_back({field.name, field.bytes});
    types.fields.push_back(field);
  }
  return types;
}

}  // namespace gridtune::cli
