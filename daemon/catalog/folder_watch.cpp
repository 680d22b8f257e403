#include "daemon/catalog/folder_watch.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

namespace gridtune {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds look_interval{1};

}  // namespace

FolderWatch::FolderWatch(Host& host, const Store& store, PluginRegistry& plugins)
    : host_(host), store_(store), plugins_(plugins), alarm_(host, [this] { look(); }) {}

void FolderWatch::configure(std::vector<std::string> folders, Vet vet) {
  folders_ = std::move(folders);
  vet_ = std::move(vet);
  handled_.clear();
  first_look_ = true;
  look();
}

void FolderWatch::stop() {
  folders_.clear();
  alarm_.disable();
}

FolderWatch::Scan FolderWatch::scan(const std::vector<std::string>& folders) {
  Scan found;
  for (const std::string& folder : folders) {
    std::error_code error;
    for (fs::directory_iterator entry{folder, error}; !error && entry != fs::directory_iterator{};
         entry.increment(error)) {
      const fs::path& path = entry->path();
      struct stat info{};
      if (path.extension() == ".so" && !path.filename().string().starts_with('.') &&
          ::stat(path.c_str(), &info) == 0) {
        found.files[path] = {
            info.st_ctim.tv_sec,
            {info.st_ctim.tv_nsec, static_cast<std::int64_t>(info.st_ino), info.st_size}};
      }
    }
    if (error) {
      found.problems.push_back(fmt::format("cannot watch {}: {}", folder, error.message()));
    }
  }
  return found;
}

void FolderWatch::look() {
  if (folders_.empty() || std::exchange(looking_, true)) {
    return;
  }
  executor_.post([this, folders = folders_] {
    host_.post([this, found = scan(folders)] {
      looking_ = false;
      if (!folders_.empty()) {
        alarm_.expire_within(look_interval);
        compare(found);
      }
    });
  });
}

void FolderWatch::compare(const Scan& found) {
  const Scan before = std::exchange(last_, found);
  for (const std::string& problem : found.problems) {
    if (std::ranges::count(before.problems, problem) == 0) {
      host_.log(LogLevel::warning, problem);
    }
  }
  std::erase_if(handled_, [&found](const auto& file) { return !found.files.contains(file.first); });
  // A refused file is tried again when the plugins change: another may have had its kernels' names.
  std::erase_if(refused_, [this](const auto& file) {
    if (store_.counts().plugins >= file.second) {
      return false;
    }
    handled_.erase(file.first);
    return true;
  });
  const bool first_look = std::exchange(first_look_, false);
  for (const auto& [path, stamp] : found.files) {
    // A file that has changed since the last scan may still be being written.
    if (const auto earlier = before.files.find(path);
        !first_look && (earlier == before.files.end() || earlier->second != stamp)) {
      continue;
    }
    const bool first_sight = !handled_.contains(path);
    if (std::exchange(handled_[path], stamp) != stamp &&
        !(first_sight && is_registered(path, stamp))) {
      load(path);
    }
  }
}

bool FolderWatch::is_registered(const std::string& path, const Stamp& stamp) const {
  // A link may have been pointed at an older file.
  std::error_code gone;
  return !fs::is_symlink(path, gone) &&
         std::ranges::any_of(store_.plugins(), [&](const PluginInfo& plugin) {
           return plugin.path == path && plugin.added > stamp.changed;
         });
}

void FolderWatch::load(const std::string& path) {
  const auto complain = [this, path](const std::exception& error) {
    refused_[path] = store_.counts().plugins;
    host_.log(LogLevel::warning, fmt::format("a watched plugin is left out: {}", error.what()));
  };
  try {
    const OpenFile file{path};
    if (vet_) {
      vet_(file);
    }
    plugins_.add(file, [this, complain](const Answer<PluginInfo>& added) {
      --loading_;
      try {
        static_cast<void>(added.get());
      } catch (const std::exception& error) {
        complain(error);
      }
    });
    ++loading_;
  } catch (const std::exception& error) {
    complain(error);
  }
}

}  // namespace gridtune
