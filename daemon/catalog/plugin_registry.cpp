#include "daemon/catalog/plugin_registry.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "client/formats/archive/archive.hpp"
#include "daemon/catalog/plugin_files.hpp"
#include "daemon/catalog/validation.hpp"

namespace gridtune {
namespace {

namespace fs = std::filesystem;

Error cannot(const char* verb, const std::string& path, const std::string& reason) {
  return reason.find(path) != std::string::npos ? Error("{}", reason)
                                                : Error("cannot {} {}: {}", verb, path, reason);
}

bool share_a_kernel(const PluginInfo& a, const PluginInfo& b) {
  return std::ranges::find_first_of(a.kernels, b.kernels) != a.kernels.end();
}

/// The plugin that `added` is a newer build of: from the same path, or else moved from another.
const PluginInfo* predecessor(const PluginInfo& added, const std::vector<PluginInfo>& known) {
  auto found = std::ranges::find(known, added.path, &PluginInfo::path);
  if (found == known.end()) {
    found = std::ranges::find_if(known, [&added](const PluginInfo& old) {
      return fs::path(old.path).stem() == fs::path(added.path).stem() && share_a_kernel(old, added);
    });
  }
  return found != known.end() ? &*found : nullptr;
}

/// Two projects may each have a kernel.toml, and the second must not take the first's place.
std::string free_name(const std::string& path, const std::vector<PluginInfo>& known) {
  const std::string stem = fs::path(path).stem();
  std::string name = stem;
  for (int number = 2; std::ranges::count(known, name, &PluginInfo::name) != 0; ++number) {
    name = fmt::format("{}-{}", stem, number);
  }
  return name;
}

}  // namespace

PluginRegistry::PluginRegistry(Host& host, Store& store, Publisher& publisher,
                               BackgroundTasks& background, Locations locations)
    : host_(host),
      store_(store),
      publisher_(publisher),
      background_(background),
      locations_(std::move(locations)) {
  fs::create_directories(locations_.plugins());
  delete_unused_copies();
  upgrade();
}

void PluginRegistry::upgrade() {
  const std::vector<std::string> outdated = store_.outdated_plugins();
  for (const PluginInfo& plugin : outdated.empty() ? std::vector<PluginInfo>{} : store_.plugins()) {
    if (!std::ranges::binary_search(outdated, plugin.name)) {
      continue;
    }
    background_.run_in_worker<std::vector<KernelSpec>>(
        "",
        [copy = retain(plugin.copy)](Worker& worker, const Cancellation& cancellation) {
          std::vector<KernelSpec> kernels = worker.inspect(*copy, cancellation);
          std::ranges::for_each(kernels, check_spec);
          return kernels;
        },
        [this, plugin](const Answer<std::vector<KernelSpec>>& kernels) {
          try {
            if (std::ranges::count(store_.outdated_plugins(), plugin.name) != 0) {
              publisher_.commit(store_, plugin.kernels,
                                [&] { adopt_winners(plugin, kernels.get()); });
            }
          } catch (const std::exception& error) {
            host_.log(LogLevel::warning, fmt::format("cannot inspect the plugin {} again: {}",
                                                     plugin.name, error.what()));
          }
        });
  }
}

/// The copy is the very build that they were tuned for, whatever the old hash missed of it. That
/// does not hold for winners that are imported later.
void PluginRegistry::adopt_winners(const PluginInfo& plugin,
                                   const std::vector<KernelSpec>& kernels) {
  std::vector<KernelSpec> fully_covered = kernels;
  for (KernelSpec& kernel : fully_covered) {
    kernel.format_1_coverage = UINT32_MAX;
  }
  store_.put_plugin(plugin, plugin.copy, fully_covered);
  store_.put_plugin(plugin, plugin.copy, kernels);
}

template <class T, class Use>
void PluginRegistry::inspect_and(const std::vector<OpenFile>& files, Captures captures, Use use,
                                 Reply<T> reply) {
  background_.run_in_worker<std::vector<Inspected>>(
      "",
      [files, captures, folder = locations_.plugins()](Worker& worker,
                                                       const Cancellation& cancellation) {
        std::vector<Inspected> all;
        all.reserve(files.size());
        for (const OpenFile& file : files) {
          all.push_back(copy_and_inspect(file, captures, folder, worker, cancellation));
        }
        return all;
      },
      [this, use = std::move(use),
       reply = std::move(reply)](const Answer<std::vector<Inspected>>& all) {
        reply(Answer<T>::of([&] { return use(all.get()); }));
        release_copies();
      });
  keep_copies();
}

void PluginRegistry::add(const OpenFile& file, Reply<PluginInfo> reply) {
  inspect_and(
      {file}, Captures::copied,
      [this](const auto& all) { return enter(all, [](const auto&) {}).front(); }, std::move(reply));
}

void PluginRegistry::add_all(const std::vector<OpenFile>& files, Approval approve,
                             Reply<std::vector<PluginInfo>> reply) {
  inspect_and(
      files, Captures::copied,
      [this, approve = std::move(approve)](const auto& all) { return enter(all, approve); },
      std::move(reply));
}

void PluginRegistry::inspect(const std::vector<OpenFile>& files,
                             Reply<std::vector<UnregisteredPlugin>> reply) {
  const auto pin_all = [this](const std::vector<Inspected>& all) {
    std::vector<UnregisteredPlugin> plugins;
    plugins.reserve(all.size());
    for (const Inspected& inspected : all) {
      plugins.push_back({inspected.copy.empty()
                             ? std::make_shared<const std::string>(inspected.path)
                             : retain(inspected.copy),
                         inspected.kernels});
    }
    return plugins;
  };
  inspect_and(files, Captures::in_place, pin_all, std::move(reply));
}

PluginRegistry::Inspected PluginRegistry::copy_and_inspect(const OpenFile& file, Captures captures,
                                                           const std::string& folder,
                                                           Worker& worker,
                                                           const Cancellation& cancellation) {
  const bool stays = captures == Captures::in_place && plugin_kind(file) == PluginKind::capture &&
                     is_readable_at_its_path(file);
  Inspected inspected{file.path(), stays ? "" : write_plugin_copy(folder, file)};
  const std::string copy = stays ? file.path() : folder + "/" + inspected.copy;
  try {
    inspected.kernels = worker.inspect(copy, cancellation);
    if (inspected.kernels.empty()) {
      throw Error("it declares no kernels");
    }
    if (inspected.kernels.front().kind == PluginKind::call) {
      throw Error("it is a call, which lasts only while its program waits for it");
    }
    std::ranges::for_each(inspected.kernels, check_spec);
  } catch (const std::exception& error) {
    throw cannot("load", file.path(), replace_all(error.what(), copy, file.path()));
  }
  return inspected;
}

std::vector<PluginInfo> PluginRegistry::enter(const std::vector<Inspected>& all,
                                              const Approval& approve) {
  std::vector<PluginInfo> known = store_.plugins();
  std::vector<PluginInfo> plugins;
  std::vector<std::string> affected;
  for (const Inspected& inspected : all) {
    if (const KernelSpec& first = inspected.kernels.front();
        first.kind == PluginKind::capture && !first.capture.proved) {
      throw Error("cannot add {}: only a proved kernel is served, and {}", inspected.path,
                  first.capture.reason);
    }
    PluginInfo plugin{.path = inspected.path, .added = host_.unix_time(), .copy = inspected.copy};
    std::ranges::transform(inspected.kernels, std::back_inserter(plugin.kernels),
                           &KernelSpec::name);
    std::ranges::sort(plugin.kernels);
    for (const KernelSpec& kernel : inspected.kernels) {
      for (const std::string& contradiction : kernel.contradictions) {
        plugin.notes.push_back(fmt::format("{}: {}", kernel.name, contradiction));
      }
    }
    std::ranges::copy(plugin.kernels, std::back_inserter(affected));
    for (const PluginInfo& other : plugins) {
      if (share_a_kernel(other, plugin)) {
        throw Error("cannot add both {} and {}: each has the kernel \"{}\"; give one another name",
                    other.path, plugin.path,
                    *std::ranges::find_first_of(other.kernels, plugin.kernels));
      }
    }
    if (const PluginInfo* old = predecessor(plugin, known)) {
      plugin.name = old->name;
      std::ranges::copy(old->kernels, std::back_inserter(affected));
    } else {
      plugin.name = free_name(plugin.path, known);
      known.push_back(plugin);
    }
    plugins.push_back(std::move(plugin));
  }
  publisher_.commit(store_, affected, [&] {
    for (std::size_t i = 0; i < all.size(); ++i) {
      try {
        store_.put_plugin(plugins[i], all[i].copy, all[i].kernels);
      } catch (const std::exception& error) {
        throw cannot("add", all[i].path, error.what());
      }
    }
    approve(plugins);
  });
  known = store_.plugins();
  for (PluginInfo& plugin : plugins) {
    plugin.suspended = std::ranges::find(known, plugin.name, &PluginInfo::name)->suspended;
    host_.log(LogLevel::info,
              fmt::format("added {}, with {}", plugin.path, name_list(plugin.kernels)));
  }
  return plugins;
}

PluginInfo PluginRegistry::remove(const std::string& name) {
  std::vector<std::string> names;
  for (const PluginInfo& plugin : store_.plugins()) {
    if (plugin.name == name) {
      publisher_.commit(store_, plugin.kernels, [&] { store_.remove_plugin(name); });
      delete_unused_copies();
      host_.log(LogLevel::info, "removed the plugin " + name);
      return plugin;
    }
    names.push_back(plugin.name);
  }
  throw Error("unknown plugin \"{}\"; {}", name,
              names.empty() ? "none is registered" : "the registered ones are " + name_list(names));
}

SharedCopy PluginRegistry::retain(const std::string& copy) {
  SharedCopy shared = retained_[copy].lock();
  if (!shared) {
    shared = std::make_shared<const std::string>(locations_.plugins() + "/" + copy);
    retained_[copy] = shared;
  }
  return shared;
}

void PluginRegistry::release_copies() {
  --deletion_holds_;
  delete_unused_copies();
}

void PluginRegistry::delete_unused_copies() {
  // A database that is recovered will want its copies.
  if (deletion_holds_ > 0 || has_lost_database(locations_.database())) {
    return;
  }
  std::erase_if(retained_, [](const auto& copy) { return copy.second.expired(); });
  try {
    const std::vector<std::string> copies = store_.plugin_copies();
    const std::set<std::string> registered(copies.begin(), copies.end());
    for (const fs::directory_entry& file : fs::directory_iterator(locations_.plugins())) {
      const std::string name = file.path().filename();
      if (is_copy_name(name) && !registered.contains(name) && !retained_.contains(name)) {
        fs::remove(file.path());
      }
    }
  } catch (const std::exception& error) {
    host_.log(LogLevel::warning, fmt::format("cannot delete old plugin copies: {}", error.what()));
  }
}

}  // namespace gridtune
