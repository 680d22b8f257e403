#include "daemon/server/settings.hpp"

#include <arpa/inet.h>
#include <grp.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <filesystem>

#include "client/formats/manifest/toml_section.hpp"
#include "client/model/parse.hpp"
#include "client/system/files/encodings.hpp"
#include "client/system/files/whole_file.hpp"

namespace gridtune {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_settings_bytes = 1 << 20;

std::string text_of(const toml::node& value, std::string_view example) {
  const auto text = value.value_exact<std::string>();
  if (!text || text->empty()) {
    throw Error("expected text in quotes, such as \"{}\"", example);
  }
  return *text;
}

LogLevel parse_level(const std::string& word) {
  constexpr std::array<std::string_view, 4> words{"debug", "info", "warning", "error"};
  const auto* found = std::ranges::find_if(words, [&word](std::string_view each) {
    return std::ranges::equal(word, each, {}, [](unsigned char c) { return std::tolower(c); });
  });
  if (found == words.end()) {
    throw Error("\"{}\" is none of debug, info, warning and error", word);
  }
  return static_cast<LogLevel>(found - words.begin());
}

gid_t parse_group(const toml::node& value) {
  if (const auto number = value.value_exact<std::int64_t>()) {
    if (*number < 0 || *number >= UINT32_MAX) {
      throw Error("{} is no group's number", *number);
    }
    return static_cast<gid_t>(*number);
  }
  const std::string name = text_of(value, "gridtune");
  const group* found = ::getgrnam(name.c_str());
  if (found == nullptr) {
    throw Error("there is no group \"{}\"; `groupadd` makes one", name);
  }
  return found->gr_gid;
}

std::vector<std::string> parse_folders(const toml::node& value, const fs::path& beside) {
  const toml::array* list = value.as_array();
  if (list == nullptr) {
    throw Error("expected a list, such as [\"/opt/kernels\"]");
  }
  std::vector<std::string> folders;
  for (const toml::node& item : *list) {
    folders.push_back(beside / text_of(item, "/opt/kernels"));
  }
  return folders;
}

/// Takes 9400, "9400", "0.0.0.0:9400" or "[::1]:9400".
ListenAddress parse_address(const toml::node& value) {
  const auto number = value.value_exact<std::int64_t>();
  const std::string text = number ? std::to_string(*number) : text_of(value, "127.0.0.1:9464");
  const std::size_t colon = text.rfind(':');
  ListenAddress address;
  int family = AF_INET;
  if (const std::string host = text.substr(0, colon);
      host.starts_with('[') && host.ends_with(']')) {
    address.host = host.substr(1, host.size() - 2);
    family = AF_INET6;
  } else if (colon != std::string::npos && colon != 0 && host != "localhost") {
    address.host = host;
  }
  const char* end = text.data() + text.size();
  in6_addr parsed{};
  if (std::from_chars(text.data() + (colon + 1), end, address.port).ptr != end ||
      address.port == 0 || ::inet_pton(family, address.host.c_str(), &parsed) != 1) {
    throw Error("\"{}\" is neither a port from 1 to 65535 nor such as \"0.0.0.0:9464\"", text);
  }
  return address;
}

void apply(Settings& settings, std::string_view key, const toml::node& value,
           const fs::path& folder) {
  if (key == "worker") {
    settings.worker = folder / text_of(value, "/usr/bin/gridtune-worker");
  } else if (key == "launch_timeout") {
    settings.launch_timeout = parse_duration(text_of(value, "10s"));
  } else if (key == "idle_exit") {
    settings.idle_exit = parse_duration(text_of(value, "10m"));
  } else if (key == "client_timeout") {
    settings.client_timeout = parse_duration(text_of(value, "60s"));
  } else if (key == "keep_measurements") {
    const std::string text = text_of(value, "90d");
    settings.keep_measurements =
        text == "forever" ? std::nullopt : std::optional{parse_duration(text)};
  } else if (key == "admin_group") {
    settings.admin_group = parse_group(value);
  } else if (key == "log_level") {
    settings.log_level = parse_level(text_of(value, "info"));
  } else if (key == "auto_memory") {
    settings.auto_memory = parse_bytes(text_of(value, "4GiB"));
  } else if (key == "plugin_folders") {
    settings.plugin_folders = parse_folders(value, folder);
  } else if (key == "metrics") {
    settings.metrics = parse_address(value);
  } else {
    throw Error(
        "unknown key; the keys are worker, launch_timeout, idle_exit, client_timeout, "
        "keep_measurements, admin_group, log_level, auto_memory, plugin_folders and metrics");
  }
}

}  // namespace

Settings load_settings(const std::string& path) {
  Settings settings;
  if (std::error_code unreadable; fs::status(path, unreadable).type() == fs::file_type::not_found) {
    return settings;
  }
  const toml::table table =
      parse_toml(plain_text(OpenFile{path}.read(max_settings_bytes), path), path);
  for (const auto& [key, value] : table) {
    try {
      apply(settings, key.str(), value, fs::path(path).parent_path());
    } catch (const Error& error) {
      throw Error("{}:{}: {}: {}", path, key.source().begin.line, key.str(), error.what());
    }
  }
  return settings;
}

}  // namespace gridtune
