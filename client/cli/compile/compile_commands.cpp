#include "client/cli/compile/compile_commands.hpp"

#include <algorithm>
#include <filesystem>

#include "client/protocol/json_fields.hpp"
#include "client/system/files/whole_file.hpp"

namespace gridtune::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_database_bytes = 512 << 20;

/// Splits as a shell does, and expands nothing.
std::vector<std::string> shell_words(std::string_view command) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (std::size_t i = 0; i < command.size(); ++i) {
    const char c = command[i];
    if (c == '\\' && quote != '\'' && i + 1 < command.size()) {
      words.back() += command[++i];
    } else if (quote != 0 ? c == quote : c == '"' || c == '\'') {
      quote = quote != 0 ? '\0' : c;
    } else if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  std::erase(words, "");
  return words;
}

std::vector<std::string> options_of(const Json& entry, const fs::path& folder) {
  const std::vector<std::string> words = entry.contains("arguments")
                                             ? entry.at("arguments").get<std::vector<std::string>>()
                                             : shell_words(entry.at("command").get<std::string>());
  const fs::path source = (folder / entry.at("file").get<std::string>()).lexically_normal();
  std::vector<std::string> options;
  auto word = std::ranges::find_if(words, [](const auto& each) { return each.starts_with('-'); });
  for (; word != words.end() && *word != "&&"; ++word) {
    const bool has_next = word + 1 != words.end();
    if ((*word == "--options-file" || *word == "-optf") && has_next) {
      const std::string listed = OpenFile{folder / *++word}.read(max_database_bytes);
      std::ranges::copy(shell_words(listed), std::back_inserter(options));
    } else if (*word == "--dependency-output" && has_next) {
      ++word;
    } else if (!word->starts_with("--generate-dependencies") &&
               (folder / *word).lexically_normal() != source) {
      options.push_back(*word);
    }
  }
  return options;
}

/// How well an entry's file stands for `source`: 0 for not at all.
std::size_t match_score(const fs::path& file, const fs::path& source) {
  if (std::error_code absent; fs::equivalent(file, source, absent)) {
    return SIZE_MAX;
  }
  const auto ending = source.extension().string();
  if (file.extension() != ".cu" || (ending != ".cuh" && !ending.starts_with(".h"))) {
    return 0;
  }
  const auto shared = std::mismatch(file.begin(), file.end(), source.begin(), source.end()).first;
  return static_cast<std::size_t>(std::distance(file.begin(), shared));
}

std::optional<CompileCommand> command_in(const fs::path& database, const fs::path& source) {
  const std::string text = OpenFile{database}.read(max_database_bytes);
  try {
    check_json_nesting(text);
    const Json entries = Json::parse(text);
    const auto folder_of = [&database](const Json& entry) {
      return database.parent_path() / entry.at("directory").get<std::string>();
    };
    const Json* best = nullptr;
    std::size_t best_match_score = 0;
    for (const Json& entry : entries) {
      const fs::path file = folder_of(entry) / entry.at("file").get<std::string>();
      if (const std::size_t each = match_score(file.lexically_normal(), source);
          each > best_match_score) {
        best = &entry;
        best_match_score = each;
      }
    }
    if (best == nullptr) {
      return std::nullopt;
    }
    return CompileCommand{database, folder_of(*best), options_of(*best, folder_of(*best))};
  } catch (const std::exception& error) {
    throw Error("{}: {}; mend it, or do without it with --compile-commands ''", database.string(),
                json_complaint(error));
  }
}

}  // namespace

std::optional<CompileCommand> find_compile_command(const std::string& source_path,
                                                   const std::optional<std::string>& database) {
  const fs::path source = fs::absolute(source_path).lexically_normal();
  if (database) {
    auto command = database->empty() ? std::nullopt : command_in(fs::absolute(*database), source);
    if (!command && !database->empty()) {
      throw Error("{} has no command for {}", *database, source_path);
    }
    return command;
  }
  for (fs::path folder = source; folder.has_relative_path();) {
    folder = folder.parent_path();
    for (const char* name : {"compile_commands.json", "build/compile_commands.json"}) {
      if (std::error_code absent; fs::is_regular_file(folder / name, absent)) {
        if (auto command = command_in(folder / name, source)) {
          return command;
        }
      }
    }
  }
  return std::nullopt;
}

}  // namespace gridtune::cli
