#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/daemon_client.hpp"
#include "client/cli/commands/paths.hpp"
#include "client/cli/commands/plugin_paths.hpp"
#include "client/cli/text/listings.hpp"
#include "client/cli/text/phrases.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/model/error.hpp"

namespace gridtune::cli {

Output plugin_add(const Arguments& arguments) {
  if (arguments.names.empty() && !arguments.bundled) {
    throw UsageError("plugin add needs a PATH, or --bundled");
  }
  std::vector<std::string> files;
  std::vector<std::string> errors;
  if (arguments.bundled) {
    files = plugins_in(bundled_folder());
    if (files.empty()) {
      errors.push_back(
          fmt::format("{} has no bundled plugins; building them needs the CUDA toolkit",
                      bundled_folder().string()));
    }
  }
  for (const std::string& path : arguments.names) {
    std::error_code unreadable;
    const std::vector<std::string> found =
        std::filesystem::is_directory(path, unreadable)
            ? plugins_in(path)
            : std::vector{plugin_path(path).value_or(absolute_path(path))};
    if (found.empty()) {
      errors.push_back(fmt::format("the folder {} has no plugins (*.so or *.toml)", path));
    }
    files.insert(files.end(), found.begin(), found.end());
  }
  // A daemon that cannot start is one error here, and not one for each file below.
  std::vector<PluginInfo> before = files.empty() ? std::vector<PluginInfo>{} : ask::plugin_list();

  std::string text;
  std::vector<PluginInfo> added;
  for (const std::string& file : files) {
    try {
      added.push_back(ask::plugin_add(file));
      text += added_text(added.back(), before);
      before.insert(before.begin(), added.back());
    } catch (const Error& error) {
      errors.emplace_back(error.what());
    }
  }
  return output_under("plugins", added, text, errors);
}

Output plugin_list(const Arguments& /*arguments*/) {
  const std::vector<PluginInfo> known = ask::plugin_list();
  return output_under("plugins", known, plugins_text(known));
}

Output plugin_remove(const Arguments& arguments) {
  const auto removed = ask::call<PluginInfo>("plugin_remove", NameArgument{arguments.name});
  return output(line(fmt::format("Removed plugin {}: {}", removed.name, joined(removed.kernels))),
                removed);
}

}  // namespace gridtune::cli
