// The interface through which the worker times and verifies a kernel. A compiled plugin's kernel,
// a manifest's variant and a capture each implement it.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <gridtune/plugin_abi.h>

#include "client/device_code/ptx_variables.hpp"
#include "client/model/model.hpp"

using CUfunction = struct CUfunc_st*;  // as in cuda.h, which this module does not include

namespace gridtune::worker {

/// A `__constant__` or `__device__` variable.
struct Variable {
  std::uint64_t address = 0;
  std::uint64_t bytes = 0;
};

/// A buffer that a kernel needs. plugin_abi.h describes the fields up to `restore_each_launch`.
struct BufferSpec {
  std::uint32_t id = 0;
  std::string name;
  gridtune_type type = GRIDTUNE_U8;
  gridtune_role role = GRIDTUNE_IN;
  std::uint64_t count = 0;
  std::uint32_t alignment = 0;
  gridtune_fill fill = GRIDTUNE_FILL_USUAL;
  double low = 0;
  double high = 0;
  std::function<void(void* values)> generate;
  bool restore_each_launch = false;
  // The views must last until the kernel is declared for another size.
  std::string_view contents;      ///< if not empty, replaces the fill
  std::string_view expected;      ///< if not empty, replaces the reference's output
  std::uint64_t address = 0;      ///< if not 0, the memory exists already
  std::uint32_t front_bytes = 0;  ///< the room for canaries around such memory
  std::uint32_t tail_bytes = 0;
  bool is_ignored = false;  ///< an output that may hold anything
};

/// Receives what a kernel needs for one launch. Each method may throw.
class Declarer {
 public:
  Declarer() = default;
  Declarer(const Declarer&) = delete;
  Declarer& operator=(const Declarer&) = delete;
  virtual ~Declarer() = default;

  /// Returns the buffer's device address.
  virtual std::uint64_t add_buffer(const BufferSpec& spec) = 0;
  virtual void set_variable(const Variable& variable, std::string_view bytes) = 0;
  virtual void add_step(gridtune_phase phase, CUfunction function, const Launch& launch,
                        std::span<const std::string_view> arguments) = 0;
};

/// A kernel whose code is loaded in the current context.
class Kernel {
 public:
  /// The kernel's function, or one of its template instances.
  struct Instance {
    CUfunction function = nullptr;
    std::uint32_t threads = 0;  ///< its block size; 0 stands for any
  };
  struct DeclaredTolerance {
    double relative = -1;  ///< a negative value stands for the default of each type
    double absolute = 0;
  };
  /// Returns a host copy of a buffer from before or after the launch, or none for an unknown name.
  using BufferReader =
      std::function<std::optional<std::string_view>(std::string_view name, bool after)>;

  Kernel(const Kernel&) = delete;
  Kernel& operator=(const Kernel&) = delete;
  virtual ~Kernel() = default;

  [[nodiscard]] const KernelSpec& spec() const { return spec_; }
  [[nodiscard]] virtual std::vector<Instance> instances() const = 0;
  /// Declares the buffers and steps of one launch, or throws a `Rejection` of that launch.
  virtual void declare(Declarer& declarer, const Size& size, const Launch& launch) const = 0;

  [[nodiscard]] virtual DeclaredTolerance tolerance() const { return {}; }
  /// Whether `check` judges the outputs, in place of their comparison with the reference.
  [[nodiscard]] virtual bool has_check() const { return false; }
  /// Returns what is wrong with the outputs, if anything.
  [[nodiscard]] virtual std::optional<std::string> check(const Size& /*size*/,
                                                         const Launch& /*launch*/,
                                                         const BufferReader& /*read*/) const {
    return std::nullopt;
  }
  /// The variables that the host must fill for the function with this symbol.
  [[nodiscard]] virtual HostFilledVariables variables(const std::string& /*symbol*/) const {
    return {};
  }
  /// The arguments of the program's other calls with the same launch, as far as they are known.
  [[nodiscard]] virtual std::span<const std::vector<std::string>> other_calls() const { return {}; }
  /// The variant that a manifest's kernel is. Its `function` is not filled in.
  [[nodiscard]] virtual std::optional<Variant> variant() const { return std::nullopt; }

 protected:
  explicit Kernel(KernelSpec spec) : spec_(std::move(spec)) {}

 private:
  KernelSpec spec_;
};

}  // namespace gridtune::worker
