#include "client/formats/manifest/signature.hpp"

#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <span>

#include "client/formats/manifest/source_text.hpp"
#include "client/model/error.hpp"
#include "client/model/text.hpp"

namespace gridtune {
namespace {

using Tokens = std::span<const std::string_view>;
using Aliases = std::map<std::string, std::string, std::less<>>;

bool is_one_of(std::string_view token, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, token) != 0;
}

/// Takes a bracket and all up to its partner from `rest`, and returns what is between them.
Tokens take_group(Tokens& rest) {
  const std::string_view open = rest.front();
  const char close = open == "(" ? ')' : static_cast<char>(open[0] + 2);
  std::size_t end = 1;
  for (int depth = 1; end < rest.size(); ++end) {
    depth += (rest[end] == open ? 1 : 0) - (rest[end][0] == close ? 1 : 0);
    if (depth == 0) {
      break;
    }
  }
  const Tokens inside = rest.subspan(1, end - 1);
  rest = rest.subspan(std::min(end + 1, rest.size()));
  return inside;
}

std::vector<Tokens> split_at_commas(Tokens rest) {
  std::vector<Tokens> items;
  while (!rest.empty()) {
    const Tokens item = rest;
    while (!rest.empty() && rest.front() != ",") {
      if (is_one_of(rest.front(), {"(", "<", "["})) {
        take_group(rest);
      } else {
        rest = rest.subspan(1);
      }
    }
    items.push_back(item.first(item.size() - rest.size()));
    rest = rest.subspan(rest.empty() ? 0 : 1);
  }
  return items;
}

std::optional<ElementType> resolve(std::string spelling, const Aliases& aliases) {
  for (std::size_t hops = 0;
       hops < aliases.size() && !find_type(spelling) && aliases.contains(spelling); ++hops) {
    spelling = aliases.at(spelling);
  }
  return find_type(spelling);
}

SignatureParameter read_parameter(Tokens tokens, const Aliases& aliases) {
  SignatureParameter parameter;
  std::vector<std::string_view> words;
  for (const std::string_view token : tokens) {
    parameter.is_const = parameter.is_const || (token == "const" && !parameter.is_pointer);
    parameter.is_pointer = parameter.is_pointer || token == "*" || token == "[";
    if (token == "=" || token == "[") {
      break;
    }
    if (!is_one_of(token, {"const", "volatile", "struct", "*", "std", "::", "cuda", "__restrict__",
                           "__restrict", "__grid_constant__"})) {
      words.push_back(token);
    }
  }
  if (words.size() > 1 && is_identifier(words.back()) &&
      !is_one_of(words.back(), {"int", "long", "short", "char"})) {
    parameter.name = words.back();
    words.pop_back();
  }
  if (words.size() > 1 && words.back() == "int") {
    words.pop_back();
  }
  parameter.spelling = fmt::format("{}", fmt::join(words, " "));
  parameter.type = resolve(parameter.spelling, aliases);
  return parameter;
}

std::vector<SignatureParameter> read_parameters(Tokens list, const Aliases& aliases) {
  std::vector<SignatureParameter> parameters;
  for (const Tokens item : split_at_commas(list)) {
    if (item.size() != 1 || item.front() != "void") {
      parameters.push_back(read_parameter(item, aliases));
    }
  }
  return parameters;
}

/// Walks through a file's declarations.
class SourceScanner {
 public:
  explicit SourceScanner(Tokens tokens) : rest_(tokens) {}

  std::vector<Signature> scan() {
    while (!rest_.empty()) {
      const std::string_view token = take();
      if (token == "template" && next_is("<")) {
        template_parameters_ = read_parameters(take_group(rest_), aliases_);
      } else if (token == "__global__") {
        read_kernel();
      } else if (token == "namespace" || token == "{" || token == "}") {
        track_scope(token);
      } else if (token == "typedef" || token == "using" || token == "define") {
        read_alias(token);
      }
      if (is_one_of(token, {";", "{", "__global__"})) {
        template_parameters_.clear();
      }
    }
    return std::move(kernels_);
  }

 private:
  [[nodiscard]] bool next_is(std::string_view token) const {
    return !rest_.empty() && rest_.front() == token;
  }

  std::string_view take() {
    const std::string_view token = rest_.front();
    rest_ = rest_.subspan(1);
    return token;
  }

  Tokens up_to(std::initializer_list<std::string_view> ends) {
    const auto end = std::ranges::find_first_of(rest_, ends);
    const Tokens taken{rest_.begin(), end};
    rest_ = {end, rest_.end()};
    return taken;
  }

  void track_scope(std::string_view token) {
    if (token == "namespace") {
      const Tokens name = up_to({"{", ";"});
      opening_ = next_is("{") && !name.empty() ? fmt::format("{}::", fmt::join(name, "")) : "";
    } else if (token == "{") {
      scopes_.push_back(std::exchange(opening_, {}));
    } else if (!scopes_.empty()) {
      scopes_.pop_back();
    }
  }

  void read_alias(std::string_view keyword) {
    if (keyword == "typedef") {
      const SignatureParameter alias = read_parameter(up_to({";", "{"}), aliases_);
      aliases_.emplace(alias.name, alias.is_pointer ? "" : alias.spelling);
    } else if (keyword == "define" && rest_.size() > 1) {
      aliases_.emplace(rest_[0], rest_[1]);
    } else if (rest_.size() > 2 && rest_[1] == "=") {
      const std::string name{take()};
      aliases_.emplace(
          name, read_parameter(up_to({";"}).subspan(name == ";" ? 0 : 1), aliases_).spelling);
    }
  }

  void read_kernel() {
    std::string_view name;
    Tokens list;
    do {
      const Tokens before = up_to({"(", ";"});
      if (before.empty() || !next_is("(")) {
        return;
      }
      name = before.back();
      list = take_group(rest_);
    } while (
        is_one_of(name, {"__launch_bounds__", "__maxnreg__", "__cluster_dims__", "__attribute__"}));
    up_to({"{", ";"});
    if (!next_is("{") || !is_identifier(name)) {
      return;
    }
    Aliases aliases = aliases_;
    for (const SignatureParameter& parameter : template_parameters_) {
      aliases[parameter.name] = "float";
    }
    kernels_.push_back({fmt::format("{}{}", fmt::join(scopes_, ""), name), template_parameters_,
                        read_parameters(list, aliases),
                        fmt::format(" {} ", fmt::join(take_group(rest_), " "))});
  }

  Tokens rest_;
  Aliases aliases_;
  std::vector<std::string> scopes_;
  std::string opening_;
  std::vector<SignatureParameter> template_parameters_;
  std::vector<Signature> kernels_;
};

/// ".param .u64 .ptr .align 1 name", or ".param .align 8 .b8 name[16]".
SignatureParameter read_ptx_parameter(Tokens tokens) {
  SignatureParameter parameter;
  const auto number = [](std::string_view digits) {
    std::uint32_t value = 0;
    return std::from_chars(digits.begin(), digits.end(), value).ptr == digits.end() ? value : 0;
  };
  std::uint32_t items = 1;
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    const std::string_view token = tokens[i];
    const std::uint32_t bits = number(token.substr(1));
    parameter.is_pointer = parameter.is_pointer || token == "ptr";
    items = tokens[i - 1] == "[" ? number(token) : items;
    if (tokens[i - 1] == "." && bits != 0 && parameter.bytes == 0) {
      parameter.bytes = bits / 8;
      parameter.spelling = fmt::format("{}{}", token[0] == 'f' ? "float" : "int", bits);
    }
  }
  parameter.bytes *= items;
  parameter.type =
      items == 1 && !parameter.is_pointer ? find_type(parameter.spelling) : std::nullopt;
  return parameter;
}

/// The list in the last parentheses of a demangled name.
std::vector<SignatureParameter> parameters_in(const std::string& declaration) {
  const std::vector<std::string_view> tokens = tokens_of(declaration);
  const auto open = std::find(tokens.rbegin(), tokens.rend(), "(");
  return open == tokens.rend() || open == tokens.rbegin()
             ? std::vector<SignatureParameter>{}
             : read_parameters({open.base(), tokens.end() - 1}, {});
}

std::string without_spaces(std::string text) {
  std::erase(text, ' ');
  return text;
}

}  // namespace

std::vector<Signature> cuda_signatures(const std::string& source) {
  const std::string code = without_comments(source);
  return SourceScanner{tokens_of(code)}.scan();
}

std::vector<Signature> ptx_signatures(const std::string& ptx) {
  const std::string code = without_comments(ptx);
  std::vector<Signature> kernels;
  constexpr std::string_view mark = ".entry";
  for (std::size_t at = 0; (at = code.find(mark, at)) != std::string::npos;) {
    const std::size_t name =
        std::min(code.find_first_not_of(" \t\n", at + mark.size()), code.size());
    const std::size_t list = std::min(code.find_first_of(" \t\n({", name), code.size());
    at = std::min(code.find_first_of("{;", list), code.size());
    if (code[at] != '{') {
      continue;
    }
    Signature& kernel = kernels.emplace_back(Signature{code.substr(name, list - name)});
    const std::vector<std::string_view> tokens =
        tokens_of(std::string_view{code}.substr(list, at - list));
    Tokens rest{tokens};
    for (const Tokens item :
         split_at_commas(!rest.empty() && rest[0] == "(" ? take_group(rest) : Tokens{})) {
      kernel.parameters.push_back(read_ptx_parameter(item));
    }
    // A mangled name knows more, such as what a pointer points to.
    std::vector<SignatureParameter> typed = parameters_in(demangled(kernel.name));
    for (std::size_t i = 0; typed.size() == kernel.parameters.size() && i < typed.size(); ++i) {
      typed[i].bytes = kernel.parameters[i].bytes;
      kernel.parameters[i] = typed[i];
    }
  }
  return kernels;
}

std::vector<Signature> cubin_signatures(std::string_view cubin) {
  // The name of the section that holds a kernel's parameters.
  constexpr std::string_view mark = ".nv.constant0.";
  std::vector<Signature> kernels;
  for (std::size_t at = 0; (at = cubin.find(mark, at)) != std::string_view::npos;) {
    at += mark.size();
    const std::string name{cubin.substr(at, cubin.find('\0', at) - at)};
    if (std::ranges::count(kernels, name, &Signature::name) == 0) {
      kernels.push_back({.name = name, .parameters = parameters_in(demangled(name))});
    }
  }
  return kernels;
}

const Signature& find_kernel(const std::vector<Signature>& kernels, const std::string& kernel) {
  std::vector<const Signature*> found;
  std::vector<std::string> names;
  for (const Signature& each : kernels) {
    const std::string full = names.emplace_back(demangled(each.name));
    std::string brief = full.substr(0, full.rfind('('));
    brief.erase(0, brief.starts_with("void ") ? 5 : 0);
    if (each.name == kernel || full == kernel ||
        ::fnmatch(without_spaces(kernel).c_str(), without_spaces(brief).c_str(), 0) == 0) {
      found.push_back(&each);
    }
  }
  if (found.size() > 1 && found[0]->name == found[1]->name) {
    throw Error("\"{}\" is overloaded; compile the file with `nvcc --ptx`, and use the PTX",
                kernel);
  }
  if (found.size() != 1) {
    throw Error("{} \"{}\"; {}{}",
                found.empty() ? "there is no kernel" : "several kernels are named", kernel,
                names.empty() ? "the file has none" : "the file has ", fmt::join(names, ", "));
  }
  return *found.front();
}

}  // namespace gridtune
