// Writes the man pages and the shell completions of gridtune and gridtuned from their CLI11 trees.
// The completions run neither program, so Tab never starts a daemon.
#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <fstream>

#include "client/cli/command_line.hpp"
#include "daemon/server/options.hpp"

namespace gridtune {
namespace {

using CLI::App;
using CLI::Option;

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// Such as "gridtune plugin add".
std::string full_name(const App& app) {
  return (app.get_parent() != nullptr ? full_name(*app.get_parent()) + ' ' : "") + app.get_name();
}

/// Concatenates `describe` of the command and of every command under it.
std::string for_each_command(const App& app, std::string (*describe)(const App&)) {
  std::string text = describe(app);
  for (const App* command : app.get_subcommands({})) {
    text += for_each_command(*command, describe);
  }
  return text;
}

/// Such as {"-o", "--output"}; none for a positional argument.
std::vector<std::string> flags_of(const Option& option) {
  std::vector<std::string> flags;
  for (const std::string& name : option.get_snames()) {
    flags.push_back('-' + name);
  }
  for (const std::string& name : option.get_lnames()) {
    flags.push_back("--" + name);
  }
  return flags;
}

/// Such as "SIZE"; empty for a flag that takes no value.
std::string value_name(const Option& option) {
  if (option.get_positional()) {
    return option.get_name(/*positional=*/true);
  }
  return option.get_items_expected_max() == 0 ? "" : option.get_type_name();
}

bool takes_file(const Option& option) {
  return std::ranges::any_of(std::array{"FILE", "PATH", "DIR", "PROGRAM"}, [&](const char* word) {
    return value_name(option).find(word) != std::string::npos;
  });
}

/// A value that is named in small letters, such as "on|off", is one of those words.
std::string choices(const Option& option) {
  const std::string name = value_name(option);
  return !name.empty() && std::islower(name[0]) != 0 ? replaced(name, "|", " ") : "";
}

/// Escapes text for roff, in which a line that starts with a dot or a quote is a request.
std::string roff(std::string text) {
  for (const auto& [plain, escaped] : {std::pair{"\\", "\\e"},
                                       {"-", "\\-"},
                                       {"^", "\\(ha"},
                                       {"'", "\\(aq"},
                                       {"`", "\\(ga"},
                                       {"\n.", "\n\\&."}}) {
    text = replaced(std::move(text), plain, escaped);
  }
  return text.starts_with('.') ? "\\&" + text : text;
}

/// A command's own options: those that its parent has too are described there.
std::string man_options(const App& app) {
  const App* parent = app.get_parent();
  std::string text;
  for (const Option* option : app.get_options()) {
    const std::string flags = fmt::to_string(fmt::join(flags_of(*option), ", "));
    if (!option->get_description().empty() &&
        (parent == nullptr || parent->get_option_no_throw(option->get_name()) == nullptr)) {
      text +=
          fmt::format(".TP\n\\fB{}\\fR{}\\fI{}\\fR\n{}{}.\n", roff(flags), flags.empty() ? "" : " ",
                      value_name(*option), roff(option->get_description()),
                      option->get_required() && !flags.empty() ? "; required" : "");
    }
  }
  return text;
}

std::string man_command(const App& app) {
  if (app.get_parent() == nullptr) {
    return app.get_subcommands({}).empty() ? "" : ".SH COMMANDS\n";
  }
  std::string usage = full_name(app);
  for (const Option* option : app.get_options(&Option::get_positional)) {
    usage += ' ' + CLI::Formatter{}.make_option_usage(option);
  }
  const std::string details = app.get_footer();
  return fmt::format(".SS \"{}\"\n{}.\n{}{}", roff(usage), roff(app.get_description()),
                     details.empty() ? "" : roff(details) + '\n', man_options(app));
}

/// The footer has titles such as "Environment:", each above its indented lines. Two spaces
/// separate a term from its meaning, and a line that is indented further goes on with that.
std::string man_footer(const App& app) {
  std::istringstream lines{app.get_footer()};
  std::string text;
  std::string title;
  for (std::string line; std::getline(lines, line);) {
    const std::string words = roff(CLI::detail::trim_copy(line));
    if (const std::size_t gap = words.find("  "); gap != std::string::npos) {
      text += fmt::format(".TP\n\\fB{}\\fR\n{}\n", words.substr(0, gap),
                          words.substr(words.find_first_not_of(' ', gap)));
    } else if (line.starts_with(' ')) {
      text += words + (title == "EXAMPLES" ? "\n.br\n" : "\n");
    } else if (!line.empty()) {
      title = line.substr(0, line.size() - 1);
      std::ranges::transform(title, title.begin(), ::toupper);
      text += fmt::format(".SH {}\n", title);
    }
  }
  return text;
}

/// The first paragraph of a program's description is its summary.
std::string man_page(const App& app) {
  const std::string description = roff(app.get_description());
  const std::size_t summary = description.find("\n\n");
  return fmt::format(
      ".TH {0} 1 \"\" gridtune\n.SH NAME\n{0} \\- {1}\n.SH SYNOPSIS\n\\fB{0}\\fR [OPTION]...{2}\n"
      ".SH DESCRIPTION\n{3}.SH OPTIONS\n{4}{5}{6}",
      app.get_name(), description.substr(0, summary),
      app.get_subcommands({}).empty() ? "" : " COMMAND [ARGUMENT]...",
      description.substr(summary + 2), man_options(app), for_each_command(app, man_command),
      man_footer(app));
}

constexpr const char* bash_script = R"sh(_gridtune() {{
  local typed=$2 previous=$3 command=${{1##*/}} word flags commands words valued filed files
  for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}" ''; do
    case $command in
{}    esac
    [[ -n $word && " $commands " == *" $word "* ]] && command+=" $word"
  done
  COMPREPLY=()
  if [[ " $valued " == *" $previous "* ]]; then
    [[ " $filed " != *" $previous "* ]] || compopt -o default
  elif [[ $typed == -* ]]; then
    mapfile -t COMPREPLY < <(compgen -W "$flags" -- "$typed")
  elif $files; then
    compopt -o default
  else
    mapfile -t COMPREPLY < <(compgen -W "$commands $words" -- "$typed")
  fi
}}
complete -F _gridtune gridtune gridtuned
)sh";

std::string bash_case(const App& app) {
  std::string flags;
  std::string valued;
  std::string filed;
  std::string words;
  bool files = false;
  for (const Option* option : app.get_options()) {
    const std::string own = fmt::format("{} ", fmt::join(flags_of(*option), " "));
    flags += own;
    valued += value_name(*option).empty() ? "" : own;
    filed += takes_file(*option) ? own : "";
    words += choices(*option);
    files = files || (option->get_positional() && takes_file(*option));
  }
  std::string commands;
  for (const App* command : app.get_subcommands({})) {
    commands += command->get_name() + ' ';
  }
  return fmt::format(
      "      '{}') flags='{}' valued='{}' filed='{}' commands='{}' words='{}' files={} ;;\n",
      full_name(app), flags, valued, filed, commands, words, files);
}

constexpr const char* zsh_script = R"sh(#compdef gridtune gridtuned
local command=${{1:-$service}} curcontext=$curcontext context state state_descr line
local -A opt_args
local -a commands specs
case $command in
{}esac
(( $#commands )) && specs+=(':command:->command' '*::argument:->argument')
_arguments -C $specs && return
case $state in
  command) _describe command commands ;;
  argument) _gridtune "$command $words[1]" ;;
  *) return 1 ;;
esac
)sh";

std::string zsh_word(const std::string& text) {
  return fmt::format("\n    '{}'", replaced(text, "'", "'\\''"));
}

std::string zsh_case(const App& app) {
  std::string specs;
  for (const Option* option : app.get_options()) {
    const std::string name = value_name(*option);
    const std::string action = takes_file(*option) ? "_files" : '(' + choices(*option) + ')';
    const std::string value = name.empty() ? "" : fmt::format(":{}:{}", name, action);
    const char* repeated = option->get_items_expected_max() > 1 ? "*" : "";
    for (const std::string& flag : flags_of(*option)) {
      specs +=
          zsh_word(fmt::format("{}{}[{}]{}", repeated, flag, option->get_description(), value));
    }
    specs += option->get_positional() ? zsh_word(repeated + value) : "";
  }
  std::string commands;
  for (const App* command : app.get_subcommands({})) {
    commands += zsh_word(command->get_name() + ':' + command->get_description());
  }
  return fmt::format("  '{}') specs=({}) commands=({}) ;;\n", full_name(app), specs, commands);
}

void write(const std::string& path, const std::string& text) {
  if (!(std::ofstream{path} << text << std::flush)) {
    throw std::runtime_error("cannot write " + path);
  }
}

}  // namespace
}  // namespace gridtune

int main() try {
  using namespace gridtune;
  DaemonOptions unused;
  const auto daemon = daemon_command_line(unused);
  std::string bash;
  std::string zsh;
  for (const App* program : std::array<const App*, 2>{&cli::command_tree(), daemon.get()}) {
    write(program->get_name() + ".1", man_page(*program));
    bash += for_each_command(*program, bash_case);
    zsh += for_each_command(*program, zsh_case);
  }
  write("gridtune.bash", fmt::format(bash_script, bash));
  write("gridtune.zsh", fmt::format(zsh_script, zsh));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
