#include "settings.hpp"

#include <grp.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <filesystem>
#include <sstream>

#include "parse.hpp"
#include "whole_file.hpp"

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
  } else {
    throw Error(
        "unknown key; the keys are worker, launch_timeout, idle_exit, client_timeout, "
        "keep_measurements, admin_group and log_level");
  }
}

/// What stands before the "=" on a line that does not parse, followed by ": ".
std::string key_on_line(const std::string& text, std::size_t number) {
  std::istringstream lines{text};
  std::string line;
  for (std::size_t i = 0; i < number; ++i) {
    std::getline(lines, line);
  }
  std::string key;
  std::istringstream{line.substr(0, line.find('='))} >> key;
  return key.empty() || key.starts_with('#') || line.find('=') == std::string::npos ? ""
                                                                                    : key + ": ";
}

}  // namespace

Settings load_settings(const std::string& path) {
  Settings settings;
  if (std::error_code unreadable; fs::status(path, unreadable).type() == fs::file_type::not_found) {
    return settings;
  }
  const std::string text = OpenFile{path}.read(max_settings_bytes);
  toml::table table;
  try {
    table = toml::parse(text);
  } catch (const toml::parse_error& error) {
    const auto line = error.source().begin.line;
    throw Error("{}:{}: {}{}", path, line, key_on_line(text, line), error.description());
  }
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
