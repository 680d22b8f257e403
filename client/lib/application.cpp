#include "client/lib/application.hpp"

#include <charconv>

#include "client/cuda/driver.hpp"
#include "client/lib/switches.hpp"
#include "client/lib/table_file.hpp"

namespace gridtune::client {
namespace {

std::optional<Gpu> chosen_gpu(const gridtune_options& options) {
  const gridtune_device* device = options.device;
  if (device == nullptr) {
    return current_gpu();
  }
  if (device->name == nullptr || device->sm_count == 0) {
    throw Exception(GRIDTUNE_INVALID_ARGUMENT, "a gridtune_device needs a name and an SM count");
  }
  return Gpu{{device->name, device->compute_major, device->compute_minor, device->sm_count},
             {},
             device->max_shared_bytes != 0 ? device->max_shared_bytes : Limits{}.max_shared_bytes};
}

void apply_function(Application& application, void* function) {
  application.function = describe_function(function);
  if (!application.function) {
    throw Exception(GRIDTUNE_CUDA_ERROR,
                    application.kernel + ": the function is no CUfunction of the current context");
  }
  Limits& limits = application.limits;
  const std::uint32_t used = application.function->static_shared_bytes;
  limits.max_threads = application.function->max_threads;
  limits.max_shared_bytes -= std::min(used, limits.max_shared_bytes);
  if (application.contract.shared_terms[0].factor != 0 &&
      !allow_dynamic_shared_bytes(function, limits.max_shared_bytes)) {
    limits.max_shared_bytes = Limits{}.max_shared_bytes - std::min(used, Limits{}.max_shared_bytes);
  }
}

/// nvcc names an anonymous namespace after its translation unit, which plugin and application
/// do not share. The name is preceded by its length.
std::string without_anonymous_namespace(std::string symbol) {
  const std::size_t name = symbol.find("_GLOBAL__N_");
  if (name == std::string::npos || name < 2) {
    return symbol;
  }
  const std::size_t digits = symbol.find_last_not_of("0123456789", name - 1) + 1;
  std::size_t length = 0;
  std::from_chars(symbol.data() + digits, symbol.data() + name, length);
  return symbol.erase(digits, name - digits + length);
}

std::string function_difference(const FunctionInfo& ours, const FunctionInfo& tuned) {
  if (!ours.symbol.empty() && !tuned.symbol.empty() &&
      without_anonymous_namespace(ours.symbol) != without_anonymous_namespace(tuned.symbol)) {
    return "its function is " + ours.symbol + ", not " + tuned.symbol;
  }
  for (const auto& [field, what] : {std::pair{&FunctionInfo::registers, " registers"},
                                    {&FunctionInfo::static_shared_bytes, " static shared bytes"},
                                    {&FunctionInfo::local_bytes, " local bytes"}}) {
    if (ours.*field != tuned.*field) {
      return "it has " + std::to_string(ours.*field) + what + ", not " +
             std::to_string(tuned.*field);
    }
  }
  return {};
}

std::string difference(const Application& application, const TableSection& section) {
  if (contract_hash(application.contract) != section.contract_hash) {
    return "it has another contract";
  }
  if (application.default_variant && application.code_hash != section.code_hash) {
    return "its source or manifest has changed since it was opened";
  }
  if (!application.default_variant && !section.variants.empty() &&
      !section.variants[0].parameters.empty()) {
    return "that has compile-time parameters, so it must be opened by name, as ServedKernel does";
  }
  if (!application.fingerprint.empty() && !section.fingerprint.empty() &&
      application.fingerprint != section.fingerprint) {
    return "its source or compiler options have another fingerprint";
  }
  return application.function ? function_difference(*application.function, section.function) : "";
}

}  // namespace

Application describe_application(const gridtune_contract& contract,
                                 const gridtune_options& options) {
  if (contract.name == nullptr || *contract.name == '\0') {
    throw Exception(GRIDTUNE_INVALID_CONTRACT, "the contract has no kernel name");
  }
  Application application{contract.name, complete(contract),
                          options.fingerprint != nullptr ? options.fingerprint : ""};
  application.contract.name = nullptr;
  if (const char* problem = contract.dimensions > 3 ? "it has more than three dimensions"
                                                    : contract_problem(application.contract)) {
    throw Exception(GRIDTUNE_INVALID_CONTRACT,
                    application.kernel + ": the contract is impossible: " + problem);
  }
  if (const auto gpu = chosen_gpu(options)) {
    application.device = gpu->model;
    application.limits.sm_count = gpu->model.sm_count;
    application.limits.max_shared_bytes = application.device_shared_bytes = gpu->max_shared_bytes;
  }
  if (options.function != nullptr) {
    apply_function(application, options.function);
  }
  if (options.max_threads != 0) {
    application.limits.max_threads = options.max_threads;
  }
  const auto fallback = default_policy(application.contract, application.limits.max_threads);
  if (!fallback) {
    throw Exception(GRIDTUNE_INVALID_CONTRACT,
                    application.kernel + ": the contract allows no block within the function's " +
                        "limit of " + std::to_string(application.limits.max_threads) + " threads");
  }
  application.fallback = *fallback;
  return application;
}

std::shared_ptr<const ServedVariant> usable_variant(TableVariant variant, const TableEntry& entry) {
  variant.contract = complete(variant.contract);
  const auto cubin = entry.cubins.find(variant.module);
  const bool typed =
      std::ranges::none_of(variant.arguments, [](const auto& type) { return type.name.empty(); });
  return cubin != entry.cubins.end() && typed && contract_problem(variant.contract) == nullptr
             ? std::make_shared<const ServedVariant>(std::move(variant), cubin->second)
             : nullptr;
}

Application describe_by_name(const std::string& name, const gridtune_options& options) {
  const std::optional<Gpu> gpu = chosen_gpu(options);
  const Switches switches = read_switches();
  std::string problem = gpu ? "" : "there is no GPU";
  for (TableFile& table :
       tables_to_read(switches.named_table(options), client_locations(), name, Cubins::read)) {
    table.refresh();
    problem = problem.empty() ? table.problem() : problem;
    if (!gpu || !table.entry()) {
      continue;
    }
    for (const TableSection& section : table.entry()->sections) {
      const bool suits = section.device == gpu->model && !section.variants.empty();
      if (const auto usual =
              suits ? usable_variant(section.variants.front(), *table.entry()) : nullptr) {
        Contract contract = usual->source.contract;
        contract.name = name.c_str();
        gridtune_options limited = options;
        limited.max_threads = usual->source.function.max_threads;
        Application application = describe_application(contract, limited);
        application.code_hash = section.code_hash;
        application.default_variant = usual;
        return application;
      }
    }
  }
  throw Exception(GRIDTUNE_NOT_TUNED,
                  name + ": no code is served for it; run `gridtune tune` on its manifest" +
                      (problem.empty() ? "" : " (" + problem + ")"));
}

Match match_section(const Application& application, const TableEntry& entry) {
  if (!application.device) {
    return {nullptr, "there is no GPU"};
  }
  Match match{nullptr, "it has not been tuned on " + application.device->name};
  for (const TableSection& section : entry.sections) {
    if (section.device != *application.device || section.winners.empty()) {
      continue;
    }
    const std::string reason = difference(application, section);
    if (reason.empty()) {
      return {&section, {}};
    }
    match.reason = std::string{mismatch_prefix} + reason;
  }
  return match;
}

}  // namespace gridtune::client
