#include "client/cli/init/host/outside_calls.hpp"

#include <fmt/format.h>

namespace gridtune::cli {
namespace {

bool may_write_through(const gimple::Parameter& parameter) {
  return parameter.is_pointer && !parameter.is_const && !parameter.is_only_loaded_through;
}

}  // namespace

std::optional<HostValue> OutsideCalls::known_result(HostFrame& frame, const std::string& symbol,
                                                    std::span<const HostValue> arguments) {
  if (runtime_.follow(frame, symbol, arguments)) {
    return HostValue{};
  }
  const auto at = [&](std::size_t i) { return i < arguments.size() ? arguments[i] : HostValue{}; };
  if ((symbol.starts_with("_ZSt3minI") || symbol.starts_with("_ZSt3maxI")) &&
      arguments.size() == 2) {
    const std::string place = inputs_.new_origin(false);
    const auto number = [&](std::size_t i) { return frame.load(frame.pointee(at(i))).number; };
    memory_.entries[place] = {*values_.apply(symbol.substr(5, 3) + "_expr", number(0), number(1))};
    return HostValue{.place = place};
  }
  // CUDA's headers declare these for the host too.
  const bool is_extreme = symbol == "min" || symbol == "max";
  const auto result =
      values_.apply(is_extreme ? symbol + "_expr" : symbol, at(0).number, at(1).number);
  return symbol == "__builtin_expect" ? at(0)
                                      : (result ? std::optional{HostValue{*result}} : std::nullopt);
}

void OutsideCalls::skip(HostFrame& frame, const std::string& symbol, const gimple::Function* callee,
                        std::string_view target, std::span<const HostValue> arguments) {
  const bool asks_cuda =
      symbol.starts_with("cu") || symbol.find("cudaOccupancy") != std::string::npos;
  bool is_lost = asks_cuda;
  std::string call = symbol;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const auto& [number, place] = arguments[i];
    const auto variable = values_.variable_of(number);
    is_lost = is_lost || (variable ? values_.variables[*variable].value.has_value()
                                   : !values_.graph().constant(number));
    call += fmt::format(" {} {}", number, place);
    runtime_.forget_contents(arguments[i]);
    const bool is_kept = callee != nullptr && i < callee->parameters.size() &&
                         !may_write_through(callee->parameters[i]);
    if (!place.empty() && !is_kept) {
      memory_.overwrite(place, inputs_.new_origin(asks_cuda));
    }
  }
  const std::string origin = is_lost ? inputs_.new_origin(true) : call + ':';
  if (HostFrame::is_in_memory(target)) {
    memory_.overwrite(frame.place_of(target), origin);
  } else if (target != "NULL") {
    const HostValue result = inputs_.at(origin);
    if (!asks_cuda && arguments.size() == 1 && arguments[0].place.empty()) {
      values_.variables[values_.variable_of(result.number).value()].computed_from =
          arguments[0].number;
    }
    frame.set(target, result);
  }
}

}  // namespace gridtune::cli
