// Compiles a source, and reads what a call needs to know from the result.
#include "client/compiler/compiler.hpp"
#include "client/device_code/kernel_variables.hpp"
#include "client/protocol/hex.hpp"
#include "client/ptx/binaries/cubin_ptx.hpp"
#include "client/ptx/launches/parameter_access.hpp"
#include "client/ptx/syntax/reader.hpp"
#include "client/python/calls/driver_errors.hpp"
#include "client/python/calls/functions.hpp"
#include "client/system/files/whole_file.hpp"
#include "client/system/locations.hpp"

namespace gridtune::calls {
namespace {

constexpr std::size_t max_source_file_bytes = 1 << 30;

const char* kind_of(const ptx::Variable& parameter) {
  if (parameter.is_array || parameter.type.kind == ptx::Type::Kind::bits) {
    return "bits";
  }
  return parameter.type.is_integer() ? "integer" : "real";
}

}  // namespace

Json compile_source(const Request& request) {
  const auto read = [](const std::string& part) {
    return OpenFile{part}.read(max_source_file_bytes);
  };
  const std::string bytes = pack_unchecked(request.get<std::string>("path"), read,
                                           request.get<std::vector<std::string>>("folders"));
  const Package package{bytes};
  const Binary binary =
      compile(package, package.manifest().reference, request.get<std::uint32_t>("architecture"),
              CubinCache{user_locations().cubins()});
  return {{"cubin", to_hex(binary.cubin)}, {"ptx", binary.ptx}, {"symbol", binary.symbol}};
}

Json describe_code(const Request& request) {
  const auto symbol = request.get<std::string>("symbol");
  const std::string_view cubin = request.blobs[0];
  std::string text{request.blobs[1]};
  Json described{{"parameters", Json::array()}, {"variables", Json::array()}};
  if (text.empty()) {
    for (std::string& module : ptx::ptx_of_cubin(cubin, {}, nullptr).modules) {
      text = ptx::has_kernel(module, symbol) ? std::move(module) : text;
    }
    described["ptx"] = text;
  }
  try {
    const ptx::Module module = ptx::read_module(text);
    if (const ptx::Function* kernel = module.function(symbol)) {
      for (std::size_t i = 0; const ptx::Access access : ptx::parameter_access(*kernel)) {
        const ptx::Variable& parameter = kernel->parameters()[i++];
        described["parameters"].push_back({{"bytes", parameter.bytes},
                                           {"kind", kind_of(parameter)},
                                           {"reads", access.reads},
                                           {"writes", access.writes}});
      }
    }
  } catch (const Error&) {
    text.clear();  // With no PTX to go by, every array counts as read and written.
  }
  if (request.get<bool>("has_variables")) {
    for (const HostFilledVariable& variable : variables_of(symbol, text, cubin)) {
      described["variables"].push_back(variable.symbol);
    }
  }
  return described;
}

}  // namespace gridtune::calls
