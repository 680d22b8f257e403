#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>

#include "client/cli/init/types/kernel_types.hpp"
#include "client/formats/manifest/signature.hpp"

namespace gridtune::cli {
namespace {

/// A larger struct is left for the user to describe.
constexpr std::size_t most_fields = 256;
constexpr int deepest_type = 32;

using Die = std::optional<Dwarf_Die>;

std::vector<Dwarf_Die> children_of(Dwarf_Die parent) {
  std::vector<Dwarf_Die> children;
  Dwarf_Die child;
  for (int end = dwarf_child(&parent, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    children.push_back(child);
  }
  return children;
}

std::string text_at(Dwarf_Die die, unsigned name = DW_AT_name) {
  Dwarf_Attribute attribute;
  const char* text = dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
  return text != nullptr ? text : "";
}

std::uint64_t number_at(Dwarf_Die die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Attribute* found = dwarf_attr(&die, name, &attribute);
  Dwarf_Word number = 0;
  Dwarf_Op* steps = nullptr;
  std::size_t count = 0;
  // Before version 3 of DWARF, a member's offset is an expression.
  const bool is_expression = dwarf_formudata(found, &number) != 0 &&
                             dwarf_getlocation(found, &steps, &count) == 0 && count == 1;
  return is_expression ? steps->number : number;
}

/// The type of `die`, behind typedefs and qualifiers.
Die type_of(Dwarf_Die die, bool* is_const = nullptr) {
  for (int hops = 0; hops < deepest_type; ++hops) {
    Dwarf_Attribute attribute;
    if (dwarf_formref_die(dwarf_attr_integrate(&die, DW_AT_type, &attribute), &die) == nullptr) {
      break;
    }
    const int tag = dwarf_tag(&die);
    if (tag == DW_TAG_const_type && is_const != nullptr) {
      *is_const = true;
    }
    if (tag != DW_TAG_typedef && tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
        tag != DW_TAG_restrict_type) {
      return die;
    }
  }
  return std::nullopt;
}

std::uint32_t bytes_of(Dwarf_Die type) {
  Dwarf_Word bytes = 0;
  return dwarf_aggregate_size(&type, &bytes) == 0 ? static_cast<std::uint32_t>(bytes) : 0;
}

/// A type that a manifest has a name for.
std::optional<ElementType> named_type(Dwarf_Die type) {
  static const std::map<std::string, std::string> of_pytorch{{"Half", "half"},
                                                             {"BFloat16", "bfloat16"},
                                                             {"Float8_e4m3fn", "float8_e4m3"},
                                                             {"Float8_e5m2", "float8_e5m2"}};
  const std::uint32_t bytes = bytes_of(type);
  std::string name = text_at(type);
  if (const int tag = dwarf_tag(&type); tag == DW_TAG_base_type || tag == DW_TAG_enumeration_type) {
    const std::uint64_t encoding = number_at(type, DW_AT_encoding);
    const bool is_unsigned = encoding == DW_ATE_unsigned || encoding == DW_ATE_unsigned_char ||
                             encoding == DW_ATE_boolean;
    name = fmt::format("{}{}", encoding == DW_ATE_float ? "float" : (is_unsigned ? "uint" : "int"),
                       8 * bytes);
  }
  const auto found = find_type(of_pytorch.contains(name) ? of_pytorch.at(name) : name);
  return found && found->bytes() == bytes ? found : std::nullopt;
}

/// Lists the numbers and pointers in a type. Pointers are not followed.
class Flattener {
 public:
  struct Leaf {
    Dwarf_Die type;
    std::string path;
    std::uint32_t offset;
  };

  /// With `one_of_each`, only an array's first element is listed.
  Flattener(const Die& type, bool one_of_each) : one_of_each_(one_of_each) { add(type, "", 0, 0); }

  std::vector<Leaf> leaves;
  bool is_whole = true;

 private:
  void add(Die type, const std::string& path, std::uint32_t offset, int depth) {
    if (!type || depth == deepest_type || ++steps_ > deepest_type * most_fields ||
        leaves.size() > most_fields) {
      is_whole = false;
      return;
    }
    const int tag = dwarf_tag(&*type);
    if (const auto named = named_type(*type);
        (named && named->lanes == 1) || tag == DW_TAG_pointer_type) {
      leaves.push_back({*type, path, offset});
    } else if (tag == DW_TAG_array_type) {
      const Die element = type_of(*type);
      const std::uint32_t step = element ? std::max(bytes_of(*element), 1U) : 1;
      const std::uint32_t count = one_of_each_ ? 1 : bytes_of(*type) / step;
      for (std::uint32_t i = 0; i < count && is_whole; ++i) {
        add(element, fmt::format("{}[{}]", path, i), offset + (i * step), depth + 1);
      }
    } else if (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) {
      for (Dwarf_Die member : children_of(*type)) {
        const std::string name = text_at(member);
        is_whole = is_whole && dwarf_hasattr(&member, DW_AT_bit_size) == 0;
        if (dwarf_hasattr(&member, DW_AT_data_member_location) != 0) {
          // nvcc makes a base class a member of this name.
          add(type_of(member),
              name.empty() || name.starts_with("__b_") ? path : fmt::format("{}.{}", path, name),
              offset + number_at(member, DW_AT_data_member_location), depth + 1);
        }
      }
    } else {
      is_whole = false;
    }
  }

  bool one_of_each_;
  std::size_t steps_ = 0;
};

/// A struct whose members have one type counts as so many of that.
void set_elements(Field& field, Die type) {
  field.type = type ? named_type(*type) : std::nullopt;
  if (!type || field.type || bytes_of(*type) == 0) {
    return;
  }
  Flattener parts{type, true};
  if (std::ranges::any_of(
          parts.leaves, [](auto& leaf) { return dwarf_tag(&leaf.type) == DW_TAG_pointer_type; })) {
    return;
  }
  const auto name = [](const Flattener::Leaf& leaf) { return named_type(leaf.type)->name; };
  field.is_record = !parts.is_whole || parts.leaves.empty() ||
                    std::ranges::any_of(parts.leaves, [&](const auto& leaf) {
                      return name(leaf) != name(parts.leaves.front());
                    });
  field.type = find_type(field.is_record ? "uint8" : name(parts.leaves.front()));
}

void add_parameter(Dwarf_Die parameter, KernelTypes& types) {
  const auto index = static_cast<std::uint32_t>(types.parameters.size());
  const Die type = type_of(parameter);
  std::string name = text_at(parameter);
  name = name.empty() ? fmt::format("argument_{}", index + 1) : name;
  types.parameters.push_back({name, type ? bytes_of(*type) : 0});
  Flattener parts{type, false};
  if (!parts.is_whole) {
    types.fields.push_back(
        {.name = name, .parameter = index, .bytes = types.parameters[index].bytes});
    return;
  }
  for (auto& [leaf, path, offset] : parts.leaves) {
    Field field{path.starts_with('.') ? path.substr(1) : name + path, path, index, offset,
                bytes_of(leaf)};
    field.is_pointer = dwarf_tag(&leaf) == DW_TAG_pointer_type;
    const Die element = field.is_pointer ? type_of(leaf, &field.is_const) : leaf;
    field.is_bool = element && number_at(*element, DW_AT_encoding) == DW_ATE_boolean;
    set_elements(field, element);
    types.fields.push_back(field);
  }
}

/// Returns whether the kernel is within `scope`.
bool read_scope(Dwarf_Die scope, const std::string& declaration, KernelTypes& types, int depth) {
  bool is_found = false;
  for (Dwarf_Die die : children_of(scope)) {
    const int tag = dwarf_tag(&die);
    std::string symbol = text_at(die, DW_AT_MIPS_linkage_name);
    symbol = symbol.empty() ? text_at(die, DW_AT_linkage_name) : symbol;
    if (tag == DW_TAG_variable) {
      Field field;
      set_elements(field, type_of(die));
      types.variables.push_back(
          {symbol, text_at(die), field.is_record ? std::nullopt : field.type});
    } else if (tag == DW_TAG_namespace && depth < deepest_type) {
      is_found = read_scope(die, declaration, types, depth + 1) || is_found;
    } else if (tag == DW_TAG_subprogram && types.parameters.empty() &&
               kernel_name(symbol).declaration() == declaration) {
      is_found = true;
      for (Dwarf_Die child : children_of(die)) {
        if (dwarf_tag(&child) == DW_TAG_formal_parameter) {
          add_parameter(child, types);
        }
      }
    }
  }
  return is_found;
}

}  // namespace

std::optional<KernelTypes> types_from_debug_info(std::string cubin, const std::string& symbol) {
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> image{elf_memory(cubin.data(), cubin.size()),
                                                       elf_end};
  const std::unique_ptr<Dwarf, decltype(&dwarf_end)> dwarf{
      image ? dwarf_begin_elf(image.get(), DWARF_C_READ, nullptr) : nullptr, dwarf_end};
  KernelTypes types;
  bool is_found = false;
  Dwarf_CU* unit = nullptr;
  Dwarf_Die root;
  while (dwarf &&
         dwarf_get_units(dwarf.get(), unit, &unit, nullptr, nullptr, &root, nullptr) == 0) {
    is_found = read_scope(root, kernel_name(symbol).declaration(), types, 0) || is_found;
  }
  return is_found ? std::optional{types} : std::nullopt;
}

}  // namespace gridtune::cli
