#include "client/cli/commands/sweep_arguments.hpp"

#include <unistd.h>

#include <algorithm>

#include "client/cli/commands/daemon_client.hpp"
#include "client/cli/commands/paths.hpp"
#include "client/cli/commands/plugin_paths.hpp"
#include "client/formats/manifest/package.hpp"
#include "client/model/add_once.hpp"
#include "client/system/files/whole_file.hpp"

namespace gridtune::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_unknown_kernel(const std::string& name) {
  for (const std::string& file : plugins_in(bundled_folder())) {
    if (fs::path{file}.stem() == name) {
      throw Error(
          "kernel \"{}\" is bundled but not registered; run `gridtune plugin add --bundled`", name);
    }
  }
  throw Error("unknown kernel \"{}\"; `gridtune list` shows the registered ones", name);
}

Part typed_part(const Arguments& arguments) {
  const std::string text = arguments.part.value_or("1/1");
  const std::size_t slash = text.find('/');
  if (slash == std::string::npos) {
    throw UsageError("--part is such as 2/4, not \"{}\"", text);
  }
  return {parse_number<std::uint32_t>(text.substr(0, slash), "a part's number", 1) - 1,
          parse_number<std::uint32_t>(text.substr(slash + 1), "the number of parts", 1)};
}

/// A file that is gone, or is another user's, has not changed: the daemon's copy stands for it.
bool has_changed(const PluginInfo& plugin) {
  if (::access(plugin.path.c_str(), R_OK) != 0) {
    return false;
  }
  try {
    return content_name(ask::plugin_file(plugin.path)) != plugin.copy;
  } catch (const Error& error) {
    throw Error("the plugin {} has changed since it was added, and cannot be used: {}", plugin.name,
                error.what());
  }
}

}  // namespace

std::vector<TypedSize> typed_sizes(const Arguments& arguments) {
  std::vector<TypedSize> sizes;
  std::ranges::transform(arguments.sizes, std::back_inserter(sizes), parse_size);
  return sizes;
}

void add_search_options(const Arguments& arguments, SweepOptions& options) {
  options.seed = parse_number<std::uint64_t>(arguments.seed, "--seed", 0);
  options.part = typed_part(arguments);
  if (arguments.evaluations) {
    options.max_evaluations =
        parse_number<std::uint32_t>(*arguments.evaluations, "--evaluations", 1);
  }
}

TuneRequest sweep_request(const Arguments& arguments) {
  TuneRequest request{.sizes = typed_sizes(arguments)};
  if (arguments.budget) {
    request.budget_ms = parse_duration(*arguments.budget).count();
  }
  request.options.exhaustive = arguments.exhaustive;
  request.options.cache = arguments.cold ? CacheMode::cold : CacheMode::warm;
  request.options.counters = arguments.counters;
  request.options.rewrites = !arguments.no_rewrites;
  add_search_options(arguments, request.options);
  request.detach = arguments.detach;
  return request;
}

Targets find_targets(const std::vector<std::string>& names) {
  std::vector<std::string> registered;
  for (const PluginInfo& plugin : ask::plugin_list()) {
    registered.insert(registered.end(), plugin.kernels.begin(), plugin.kernels.end());
  }
  Targets targets;
  for (const std::string& name : names) {
    std::error_code error;
    if (std::ranges::find(registered, name) != registered.end()) {
      add_once(targets.kernels, name);
    } else if (const auto path = plugin_path(name)) {
      add_once(targets.files, *path);
    } else if (name.ends_with(".so") || is_manifest_path(name) || name.ends_with(".capture")) {
      static_cast<void>(fs::status(name, error));
      throw Error("cannot load the plugin {}: {}", name,
                  error ? error.message() : "it is not a file");
    } else {
      refuse_unknown_kernel(name);
    }
  }
  return targets;
}

std::vector<std::string> edited_plugins(const std::vector<std::string>& kernels) {
  std::vector<std::string> paths;
  for (const PluginInfo& plugin : ask::plugin_list()) {
    const bool named = std::ranges::find_first_of(plugin.kernels, kernels) != plugin.kernels.end();
    if ((named || kernels.empty()) && has_changed(plugin)) {
      paths.push_back(plugin.path);
    }
  }
  return paths;
}

}  // namespace gridtune::cli
