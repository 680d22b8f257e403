#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include <gridtune/gridtune.h>

#include "client/cuda/rewritten_function.hpp"
#include "client/formats/table/table.hpp"

namespace gridtune::client {

/// A winner's rewrite, with its cubin.
struct ServedRewrite {
  RewrittenWinner source;
  std::string cubin;
  /// Set by the `ModuleLoader` of a kernel that was opened by name, once it is loaded.
  mutable std::atomic<const RewrittenFunction*> function{nullptr};

  ServedRewrite(RewrittenWinner winner, std::string code)
      : source(std::move(winner)), cubin(std::move(code)) {}
};
using ServedRewrites = std::vector<std::shared_ptr<const ServedRewrite>>;

/// A variant with its cubin, behind the view that the C API hands out.
class ServedVariant : public gridtune_variant {
 public:
  ServedVariant(TableVariant variant, std::string code, ServedRewrites of_winner = {})
      : gridtune_variant{},
        source(std::move(variant)),
        cubin(std::move(code)),
        rewrites(std::move(of_winner)) {
    for (const auto& [name, value] : source.parameters) {
      parameters_.push_back({name.c_str(), value.c_str()});
    }
    for (const ArgumentType& type : source.arguments) {
      arguments_.push_back({type.name.c_str(), type.bytes});
    }
    symbol = source.function.symbol.c_str();
    parameters = parameters_.data();
    arguments = arguments_.data();
    parameter_count = static_cast<std::uint32_t>(parameters_.size());
    argument_count = static_cast<std::uint32_t>(arguments_.size());
  }
  ServedVariant(const ServedVariant&) = delete;
  ServedVariant& operator=(const ServedVariant&) = delete;

  const TableVariant source;
  const std::string cubin;
  const ServedRewrites rewrites;                 ///< of the winner that it is served for
  mutable std::atomic<void*> function{nullptr};  ///< a CUfunction, once it is loaded

 private:
  std::vector<gridtune_parameter> parameters_;
  std::vector<gridtune_argument> arguments_;
};

}  // namespace gridtune::client
