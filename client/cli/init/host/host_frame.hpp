// The operands, assignments and tests of one call of a host function.
#pragma once

#include <span>

#include "client/cli/init/host/gimple.hpp"
#include "client/cli/init/host/host_memory.hpp"
#include "client/cli/init/host/host_values.hpp"

namespace gridtune::cli {

/// The host code's inputs: one variable for each place or call whose value it does not compute.
class HostInputs {
 public:
  explicit HostInputs(HostValues& all) : values(all) {}

  HostValue at(const std::string& origin);
  /// A name that no other origin has.
  std::string new_origin(bool is_lost);

  HostValues& values;
  bool may_be_null = false;  ///< the pointers among them

 private:
  std::map<std::string, ptx::Value> known_;
  std::size_t origins_ = 0;
};

class HostFrame {
 public:
  /// `memory` is that of the block which is being followed.
  HostFrame(HostInputs& inputs, HostMemory& memory)
      : inputs_(inputs),
        values_(inputs.values),
        memory_(memory),
        origin_(inputs.new_origin(false)) {}

  /// Whether an operand stands for memory, and not for a register, a constant or an address.
  static bool is_in_memory(std::string_view operand);

  /// Of a struct or a function, this is its address.
  HostValue argument(std::string_view operand);
  HostValue load(const std::string& place);
  std::string place_of(std::string_view reference);
  std::string pointee(const HostValue& pointer);
  ptx::Value number(const HostValue& value);

  /// With `names_constant`, a number becomes a variable, so that what is computed from it shows.
  void receive(const gimple::Parameter& parameter, HostValue value, bool names_constant);
  void set(std::string_view target, const HostValue& value);
  void assign(const gimple::Statement& statement);

  /// These take the operands of a "cond" and of a "switch".
  ptx::Value branch_condition(std::span<const std::string_view> operands);
  std::vector<ptx::Value> case_conditions(std::span<const std::string_view> operands);

 private:
  HostValue read(std::string_view operand);
  ptx::Value left_operand(const HostValue& left, std::string_view right);
  HostValue named(std::string_view name, const HostValue& value);
  std::string element_of(const std::string& array, std::string_view index);

  HostInputs& inputs_;
  HostValues& values_;
  HostMemory& memory_;
  std::string origin_;
  std::map<std::string_view, HostValue> registers_;
  std::map<std::string_view, HostValue> parameters_;
};

}  // namespace gridtune::cli
