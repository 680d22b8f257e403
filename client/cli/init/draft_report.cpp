#include "client/cli/init/draft_report.hpp"

#include <sstream>

#include "client/cli/text/phrases.hpp"
#include "client/cli/text/text_table.hpp"
#include "client/formats/manifest/blanks.hpp"
#include "client/model/text.hpp"
#include "client/protocol/json_fields.hpp"
#include "client/protocol/model_json.hpp"

namespace gridtune::cli {
namespace {

std::string memory_text(std::uint64_t bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB"};
  std::size_t unit = 0;
  auto amount = static_cast<double>(bytes);
  for (; amount >= 1024 && unit + 1 < units.size(); ++unit) {
    amount /= 1024;
  }
  return fmt::format("{:.4g} {}", amount, units.at(unit));
}

/// A draft says why a value is blank in the comment on its line.
std::string reason_for(const Blank& blank, const std::string& manifest) {
  std::istringstream lines{manifest};
  std::string text;
  for (std::uint32_t i = 0; i < blank.line; ++i) {
    std::getline(lines, text);
  }
  const std::size_t comment = text.rfind("  # ");
  return comment != std::string::npos ? text.substr(comment + 4) : "";
}

std::string launch_text(const Draft& draft) {
  std::string text;
  if (draft.launch) {
    text = line(
        fmt::format("The default launch at size {} is {}.", draft.size, to_text(*draft.launch)));
  } else if (draft.is_launch_assumed && !draft.size.empty()) {
    text = line(
        "The default launch is assumed, since the host code shows no single launch. Set "
        "`default_block` to yours.");
  }
  return text + (draft.why_block_is_fixed.empty()
                     ? ""
                     : line(fmt::format("Only the program's own blocks are allowed: {}.",
                                        draft.why_block_is_fixed)));
}

}  // namespace

std::string draft_text(const DraftReport& report) {
  const Draft& draft = report.draft;
  std::string text = line(fmt::format(
      "Wrote {} for {}{}.", report.typed_path, table_name(draft.kernel),
      report.compile_commands.empty() ? "" : ", with the flags in " + report.compile_commands));
  text += draft.files.empty()
              ? ""
              : line(fmt::format("The capture's data is in {} beside it, which only you can read.",
                                 counted(draft.files.size(), "file")));
  text += launch_text(draft);
  for (const std::string& each : draft.assumptions) {
    text += line(each);
  }
  TextTable buffers{
      {{"buffer"}, {"type"}, {"role"}, {"length"}, {"at size " + draft.size, Align::right}}};
  for (const auto& [name, type, role, length, bytes] : draft.buffers) {
    buffers.add({name, type, role, length, bytes ? memory_text(*bytes) : ""});
  }
  text += draft.buffers.empty() ? "" : '\n' + buffers.text();
  const std::vector<Blank> blanks = find_blanks(draft.text, report.typed_path);
  TextTable table{{{"line", Align::right}, {"blank"}, {"why"}}};
  for (const Blank& blank : blanks) {
    table.add({std::to_string(blank.line), blank.key, reason_for(blank, draft.text)});
  }
  return text + (blanks.empty() ? "" : '\n' + table.text()) + '\n' +
         line(fmt::format(
             "{} `gridtune tune {}`.",
             blanks.empty() ? "There are no blanks. Run"
                            : fmt::format("Fill in {}, then run", counted(blanks.size(), "blank")),
             report.typed_path));
}

void to_json(Json& json, const DraftReport& report) {
  const Draft& draft = report.draft;
  json = {{"path", report.path},
          {"bytes", draft.text.size()},
          {"kernel", draft.kernel},
          {"default_launch", draft.launch},
          {"assumptions", draft.assumptions},
          {"buffers", Json::array()},
          {"blanks", Json::array()}};
  for (const DraftBuffer& buffer : draft.buffers) {
    json["buffers"].push_back({{"name", buffer.name},
                               {"type", buffer.type},
                               {"role", buffer.role},
                               {"length", buffer.length},
                               {"bytes", buffer.bytes}});
  }
  for (const Blank& blank : find_blanks(draft.text, report.typed_path)) {
    json["blanks"].push_back(
        {{"line", blank.line}, {"key", blank.key}, {"reason", reason_for(blank, draft.text)}});
  }
}

}  // namespace gridtune::cli
