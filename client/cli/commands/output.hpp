// The result of a command, and the JSON documents that only the CLI defines.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/text/survey.hpp"
#include "client/protocol/daemon_messages.hpp"

namespace gridtune::cli {

struct Output {
  std::string text;  ///< printable already
  std::function<void(Json&)> write_json;
  std::vector<std::string> errors;  ///< a line each; any makes the command fail
  /// The exit status of a program that the command ran. That program has standard output, so `text`
  /// goes to stderr.
  std::optional<int> program_status;
  /// Overrides the search of argv for --json, which may be an argument of the recorded program.
  std::optional<bool> as_json;
};

template <class Document>
Output output(std::string text, Document document, std::vector<std::string> errors = {}) {
  return {std::move(text), [kept = std::move(document)](Json& json) { to_json(json, kept); },
          std::move(errors)};
}

/// The JSON object has `value` under `key`.
template <class Value>
Output output_under(const char* key, const Value& value, std::string text,
                    std::vector<std::string> errors = {}) {
  return {std::move(text), [key, value](auto& json) { json[key] = value; }, std::move(errors)};
}

/// One object, which has the key "error" exactly if the command failed.
std::string json_text(const Output& output);

struct CaptureAdvice {
  std::vector<Advice> advice;
};

struct Written {
  std::string path;
  std::uint64_t bytes = 0;
};

GRIDTUNE_DECLARE_JSON(CaptureAdvice);
GRIDTUNE_DECLARE_JSON(Written);
void to_json(Json& json, const SurveyReport& value);

}  // namespace gridtune::cli
