// A kernel that was tuned from a manifest, launched from the cubin that gridtune serves. The
// program needs neither its source nor a compiler:
//
//   gridtune::ServedKernel matmul{"matmul"};
//   matmul.launch({n, m}, stream, a, b, c, m, n, k);
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include <gridtune/argument_types.hpp>
#include <gridtune/gridtune.hpp>

namespace gridtune {

/// A launch, with the variant that it is for. It is valid for as long as its kernel.
struct VariantAnswer : Answer {
  const gridtune_variant* variant = nullptr;

  /// As in source code: "32", "true" or "float4".
  [[nodiscard]] std::string parameter(std::string_view name) const {
    for (std::uint32_t i = 0; i < variant->parameter_count; ++i) {
      if (name == variant->parameters[i].name) {
        return variant->parameters[i].value;
      }
    }
    throw Exception(GRIDTUNE_INVALID_ARGUMENT, "there is no parameter " + std::string{name});
  }

  [[nodiscard]] long long integer(std::string_view name) const {
    const std::string text = parameter(name);
    return text == "true" || text == "false" ? static_cast<long long>(text == "true")
                                             : std::stoll(text);
  }
};

/// For the device that is current when it is made. Throws `GRIDTUNE_NOT_TUNED` unless the kernel
/// has been tuned on that model.
class ServedKernel {
 public:
  explicit ServedKernel(const std::string& name, gridtune_options options = {}) : name_(name) {
    options.struct_size = sizeof options;
    gridtune_handle* handle = nullptr;
    detail::require(gridtune_open_by_name(name.c_str(), &options, &handle));
    handle_.reset(handle);
  }

  /// Loads nothing, so a program that has compiled its own variants needs no more than this.
  [[nodiscard]] VariantAnswer query(Size size) const {
    gridtune_answer answer;
    const gridtune_variant* variant = nullptr;
    detail::require(
        gridtune_query_variant(handle_.get(), size.x, size.y, size.z, &answer, &variant));
    return {detail::answer_from_c(answer), variant};
  }

  /// Launches the kernel, unless there is no work. `stream` is a cudaStream_t or a CUstream, and
  /// 0 is the default stream of the code that calls this.
  /// Arguments are not converted: one whose type differs from the manifest's is refused.
  template <class... Arguments>
  GRIDTUNE_USES_DEFAULT_STREAM VariantAnswer launch(Size size, void* stream,
                                                    const Arguments&... arguments) const {
    const VariantAnswer answer = query(size);
    launch_with(answer, stream, arguments...);
    return answer;
  }

  /// Launches with an answer that you hold, for arguments that are computed from it.
  template <class... Arguments>
  GRIDTUNE_USES_DEFAULT_STREAM void launch_with(const VariantAnswer& answer, void* stream,
                                                const Arguments&... arguments) const {
    const gridtune_variant& variant = *answer.variant;
    if (variant.argument_count != sizeof...(Arguments)) {
      throw Exception(GRIDTUNE_INVALID_ARGUMENT,
                      name_ + " takes " + std::to_string(variant.argument_count) + " arguments");
    }
    [[maybe_unused]] std::size_t index = 0;
    (check(variant, index++, arguments), ...);
    void* pointers[] = {const_cast<void*>(static_cast<const void*>(&arguments))..., nullptr};
    const gridtune_launch launch = answer.to_c();
    detail::require(gridtune_launch_variant(handle_.get(), &variant, &launch, stream, pointers));
  }

  /// Sets a `__constant__` or `__device__` variable, in whichever variants come to run.
  GRIDTUNE_USES_DEFAULT_STREAM void set_variable(const std::string& name, const void* bytes,
                                                 std::size_t size) const {
    detail::require(gridtune_set_variable(handle_.get(), name.c_str(), bytes, size));
  }

  void freeze(bool frozen = true) const {
    detail::require(gridtune_freeze(handle_.get(), frozen ? 1 : 0));
  }
  [[nodiscard]] std::string explain() const { return gridtune_explain(handle_.get()); }

 private:
  template <class T>
  void check(const gridtune_variant& variant, std::size_t index, const T& value) const {
    if (const gridtune_argument& declared = variant.arguments[index];
        !detail::suits(declared, value)) {
      throw Exception(GRIDTUNE_INVALID_ARGUMENT, name_ + ": argument " + std::to_string(index + 1) +
                                                     " must be " + declared.type +
                                                     detail::what_it_is(value));
    }
  }

  std::string name_;
  detail::OwnedHandle handle_;
};

}  // namespace gridtune
