#include "client/formats/manifest/package.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "client/formats/manifest/source_text.hpp"
#include "client/model/keys/hash.hpp"
#include "client/model/text.hpp"

namespace gridtune {
namespace {

/// Also notes which of the parameters it has met.
std::string substituted(const std::string& text, const Parameters& values,
                        std::set<std::string>& met) {
  std::string result;
  std::size_t copied = 0;
  for (const std::string_view token : tokens_of(text)) {
    if (const auto found = values.find(std::string{token}); found != values.end()) {
      const auto at = static_cast<std::size_t>(token.data() - text.data());
      result.append(text, copied, at - copied).append(to_text(found->second));
      copied = at + token.size();
      met.insert(found->first);
    }
  }
  return result + text.substr(copied);
}

/// Whether the code has a variable of this name, or defines it as 1.
bool provides_unit(std::string_view text, std::string_view name) {
  const std::string code = without_comments(std::string{text});
  const std::vector<std::string_view> tokens = tokens_of(code);
  constexpr std::array types{"int", "unsigned", "uint", "short", "long", "auto", "float", "double"};
  for (std::size_t i = 1; i + 1 < tokens.size(); ++i) {
    const std::string_view before = tokens[i - 1];
    if (tokens[i] == name && (std::ranges::count(types, before) != 0 || before.ends_with("_t") ||
                              (before == "define" && tokens[i + 1] == "1"))) {
      return true;
    }
  }
  return false;
}

/// A Makefile has -DNAME=\"text\", for the shell's sake.
std::string unescaped(std::string value) {
  if (value.size() >= 4 && value.starts_with("\\\"") && value.ends_with("\\\"")) {
    value.erase(value.size() - 2, 1).erase(0, 1);
  }
  return value;
}

}  // namespace

bool package_parts::is_t1_path(std::string_view path) { return has_ending(path, ".json"); }

Manifest package_parts::read_manifest(const std::string& text, const std::string& file) {
  return is_t1_path(file) ? read_t1_file(text, file) : read_toml_manifest(text, file);
}

std::string package_parts::header_name(std::size_t number) {
  return fmt::format("gridtune_header_{}.h", number);
}

std::string package_parts::data_name(const Argument& buffer, const Contents& contents) {
  return fmt::format("data/{}/{}", buffer.type.name, contents.file);
}

SourceKind source_kind(std::string_view path) {
  if (has_ending(path, ".ptx")) {
    return SourceKind::ptx;
  }
  return has_ending(path, ".cubin") ? SourceKind::cubin : SourceKind::cuda;
}

bool is_manifest_path(std::string_view path) {
  return has_ending(path, ".toml") || package_parts::is_t1_path(path);
}

Package::Package(std::string_view bytes)
    : archive_(bytes),
      manifest_(package_parts::read_manifest(std::string{archive_.at("manifest")},
                                             std::string{archive_.at("name")})),
      source_(archive_.at("source")),
      source_hash_(hash_bytes(source_)) {
  manifest_.check_values_in_options();
  if (kind() != SourceKind::cuda) {
    return;
  }
  identifiers_ = identifiers_in(std::string{source_});
  for (std::string name; archive_.has(name = package_parts::header_name(headers_.size()));) {
    const std::string_view text = headers_.emplace_back(Header{name, archive_.at(name)}).text;
    source_hash_ = hash_bytes(text, source_hash_);
    identifiers_.merge(identifiers_in(std::string{text}));
  }
  for (const auto& [name, value] : manifest_.definitions) {
    identifiers_.merge(identifiers_in(value));
  }
  for (const std::string& name : manifest_.unit_macros) {
    const auto provides = [&name](std::string_view text) { return provides_unit(text, name); };
    if (mentions(name) && !provides(source_) &&
        std::ranges::none_of(headers_, provides, &Header::text)) {
      manifest_.computed_macros.emplace_back(name, Expression{std::int64_t{1}, name});
    }
  }
}

std::string_view Package::data(const Argument& buffer, const Contents& contents) const {
  return archive_.at(package_parts::data_name(buffer, contents));
}

KernelSpec Package::spec() const {
  KernelSpec spec{.name = manifest_.name,
                  .contract = manifest_.contract(manifest_.reference),
                  .code_hash = hash_text(code_hash()),
                  .range = manifest_.range,
                  .sizes = manifest_.sizes,
                  .kind = PluginKind::manifest,
                  .criteria_hash = hash_text(criteria_hash()),
                  .format_1_coverage = UINT32_MAX};
  std::ranges::transform(manifest_.parameters, std::back_inserter(spec.parameters),
                         &Parameter::name);
  return spec;
}

Recipe Package::recipe(const Configuration& configuration) const {
  const Parameters values = values_of(manifest_.parameters, configuration);
  // As a macro, a template argument would break the template's own declaration.
  std::set<std::string> template_arguments;
  Recipe recipe{.kernel = substituted(manifest_.kernel, values, template_arguments)};
  for (const std::string& option : manifest_.options) {
    std::set<std::string> ignored;
    const std::size_t value = std::min(option.find('='), option.size());
    recipe.options.push_back(option.substr(0, value) +
                             substituted(option.substr(value), values, ignored));
  }
  const auto define = [&recipe](const std::string& name, const std::string& value) {
    recipe.prelude += fmt::format("#define {} {}\n", name, value);
  };
  for (const auto& [name, value] : manifest_.definitions) {
    define(name, mentions(name) ? unescaped(value) : value);
  }
  for (const auto& [name, value] : values) {
    if (mentions(name) && !template_arguments.contains(name)) {
      define(name, to_text(value));
    }
  }
  for (const auto& [name, term] : manifest_.computed_macros) {
    if (mentions(name) && !values.contains(name)) {
      define(name, to_text(term.evaluate(manifest_.values(configuration)).parameter()));
    }
  }
  return recipe;
}

/// Hashes all that a winner depends on. Sizes and fills may change without withdrawing a winner.
std::uint64_t Package::code_hash() const {
  const Recipe usual = recipe(manifest_.reference);
  std::vector<std::string> words{manifest_.kernel, usual.prelude, usual.kernel};
  words.insert(words.end(), manifest_.options.begin(), manifest_.options.end());
  for (const Argument& argument : manifest_.arguments) {
    words.push_back(argument.passed_type().name);
  }
  for (const Parameter& parameter : manifest_.parameters) {
    words.push_back(parameter.name);
    for (const ParameterValue& value : parameter.values) {
      words.push_back(to_text(value));
    }
  }
  std::vector<std::optional<Expression>> terms{manifest_.shared_bytes};
  terms.insert(terms.end(), manifest_.block.begin(), manifest_.block.end());
  terms.insert(terms.end(), manifest_.restrictions.begin(), manifest_.restrictions.end());
  for (const AxisTerms& axis : manifest_.axes) {
    terms.insert(terms.end(), {axis.items, axis.at_least, axis.multiple_of});
  }
  for (const std::optional<Expression>& term : terms) {
    words.push_back(term ? term->text() : "");
  }
  return hash_bytes(fmt::format("{}", fmt::join(words, "\n")), source_hash_);
}

/// Hashes the expected outputs and the tolerances.
std::uint64_t Package::criteria_hash() const {
  std::uint64_t hash =
      hash_bytes(fmt::format("{} {} {}", manifest_.relative_tolerance, manifest_.absolute_tolerance,
                             to_text(values_of(manifest_.parameters, manifest_.reference))));
  for (const Argument* buffer : manifest_.buffers()) {
    // The role says whether a buffer is compared at all.
    hash = hash_bytes(fmt::format("\n{} {} ", buffer->type.name,
                                  static_cast<int>(buffer->role.value_or(GRIDTUNE_IN))),
                      hash);
    if (const std::optional<Contents>& expected = buffer->expected) {
      hash = hash_bytes(expected->formula ? expected->formula->text() : "", hash);
      hash = hash_bytes(expected->file.empty() ? "" : data(*buffer, *expected), hash);
    }
  }
  return hash;
}

}  // namespace gridtune
