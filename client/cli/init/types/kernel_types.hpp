// The types of a kernel's parameters and variables, as the compiler recorded them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/formats/manifest/element_type.hpp"

namespace gridtune::cli {

/// One number or pointer that a kernel is passed: a whole parameter, or a member of a struct.
struct Field {
  std::string name;
  std::string path;  ///< within its parameter, such as ".shape[1]"
  std::uint32_t parameter = 0;
  std::uint32_t offset = 0;
  std::uint32_t bytes = 0;
  std::optional<ElementType> type;  ///< of a pointer, that of its elements
  bool is_pointer = false;
  bool is_const = false;
  bool is_bool = false;
  bool is_record = false;   ///< its elements are structs of several types, which `type` calls bytes
  bool is_declared = true;  ///< otherwise only its size is known

  [[nodiscard]] bool is_integer() const { return !is_pointer && type && !type->is_real(); }
};

struct KernelParameter {
  std::string name;
  std::uint32_t bytes = 0;
};

/// A `__constant__` or `__device__` variable.
struct TypedVariable {
  std::string symbol;
  std::string name;
  std::optional<ElementType> type;
};

struct KernelTypes {
  std::vector<KernelParameter> parameters;
  std::vector<Field> fields;
  std::vector<TypedVariable> variables;
};

/// Reads the DWARF of a cubin that was compiled with -G. Returns nothing if it lacks the kernel.
std::optional<KernelTypes> types_from_debug_info(std::string cubin, const std::string& symbol);

/// All that a mangled name and the parameters' sizes tell.
KernelTypes types_from_symbol(const std::string& symbol, std::span<const std::uint32_t> bytes);

}  // namespace gridtune::cli
