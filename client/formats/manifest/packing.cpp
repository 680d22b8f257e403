// Gathers a manifest's files into a package.
#include <algorithm>
#include <filesystem>
#include <map>

#include "client/formats/manifest/blanks.hpp"
#include "client/formats/manifest/data_file.hpp"
#include "client/formats/manifest/package.hpp"
#include "client/formats/manifest/source_text.hpp"
#include "client/model/error.hpp"
#include "client/model/text.hpp"
#include "client/system/files/encodings.hpp"

namespace gridtune {
namespace {

namespace fs = std::filesystem;

/// Conditions are not evaluated, so <torch/extension.h> alone reaches 4,900 headers with 14 MB.
constexpr std::size_t max_headers = 32'768;
constexpr std::size_t max_source_bytes = 256 << 20;

/// Windows separates folders with backslashes.
std::optional<fs::path> find_file(std::string name, const std::vector<fs::path>& folders) {
  for (int spelling = 0; spelling < 2; ++spelling) {
    for (const fs::path& folder : folders) {
      if (std::error_code absent; fs::is_regular_file(folder / name, absent)) {
        return fs::canonical(folder / name);
      }
    }
    std::ranges::replace(name, '\\', '/');
  }
  return std::nullopt;
}

class Packer {
 public:
  Packer(const fs::path& path, const FileReader& read)
      : folder_(fs::canonical(fs::absolute(path).parent_path())),
        read_(read),
        archive_(PluginKind::manifest, [this](std::string_view part) { bytes_ += part; }) {
    const std::string text = plain_text(read(path), path.filename().native());
    const bool is_t1 = package_parts::is_t1_path(path.native());
    if (!is_t1) {
      refuse_blanks(text, path.filename());
    }
    manifest_ = package_parts::read_manifest(text, path.filename());
    archive_.add("name", path.filename().string());
    archive_.add("manifest", text);
    homes_ = {folder_};
    if (is_t1) {
      homes_.push_back(folder_.parent_path());  // Kernel Tuner looks there too.
    }
  }

  std::string pack(const std::vector<std::string>& usual_folders) {
    for (const std::string& folder : manifest_.include_folders) {
      include_folders_.push_back(folder_ / folder);
    }
    include_folders_.insert(include_folders_.end(), usual_folders.begin(), usual_folders.end());
    add_source(required_file(manifest_.source, manifest_.source_place));
    for (const Argument* buffer : manifest_.buffers()) {
      add_data(*buffer, buffer->fill);
      add_data(*buffer, buffer->expected.value_or(Contents{}));
    }
    archive_.finish();
    return std::move(bytes_);
  }

 private:
  [[nodiscard]] fs::path required_file(const std::string& name, const Place& place) const {
    const auto found = find_file(name, homes_);
    if (!found) {
      throw Error("{}: there is no file {}", place, (folder_ / name).string());
    }
    return *found;
  }

  [[nodiscard]] std::string text_of(const fs::path& file) const {
    return source_code(read_(file), file.native());
  }

  void add_source(const fs::path& file) {
    const SourceKind kind = source_kind(manifest_.source);
    if (kind != SourceKind::cuda) {
      archive_.add("source", kind == SourceKind::ptx ? text_of(file) : read_(file));
      return;
    }
    std::string first_lines;
    for (const std::string& header : manifest_.first_headers) {
      const auto own = included_header(fmt::format("#include \"{}\"", header), folder_);
      first_lines += fmt::format("#include \"{}\"\n", own.value_or(header));
    }
    archive_.add("source", first_lines + self_contained(file));
    for (std::size_t number = 0; number < headers_.size(); ++number) {
      archive_.add(package_parts::header_name(number), self_contained(fs::path{headers_[number]}));
    }
  }

  /// The parameters that come as macros, but for those that this code undefines on purpose.
  [[nodiscard]] std::set<std::string> given_macros(const std::string& code) const {
    std::set<std::string> names;
    for (const Parameter& parameter : manifest_.parameters) {
      if (word_positions(manifest_.kernel, parameter.name).empty() &&
          word_positions(code, "undef " + parameter.name).empty()) {
        names.insert(parameter.name);
      }
    }
    return names;
  }

  /// Rewrites a source file so that its #include lines name the package's headers, and the
  /// compiler's messages name the user's file. The file's own #define of a parameter is renamed, or
  /// every variant would get that one value.
  std::string self_contained(const fs::path& file) {
    std::string text = text_of(file);
    source_bytes_ += text.size();
    if (source_bytes_ > max_source_bytes) {
      throw Error("{}: with its headers, it is larger than the limit of {} MiB",
                  manifest_.source_place, max_source_bytes >> 20U);
    }
    const std::string code = without_comments(text);
    const std::set<std::string> given = given_macros(code);
    for (std::size_t end = code.size(); end > 0;) {
      const std::size_t start = code.rfind('\n', end - 1) + 1;
      const std::string line = code.substr(start, end - start);
      if (const auto words = tokens_of(line); words.size() > 2 && words[0] == "#" &&
                                              words[1] == "define" &&
                                              given.contains(std::string{words[2]})) {
        text.insert(start + static_cast<std::size_t>(words[2].data() - line.data()),
                    "gridtune_overridden_");
      } else if (const auto name = included_header(line, file.parent_path())) {
        const std::size_t open = code.find_first_of("\"<", start);
        text.replace(open, code.find_first_of("\">", open + 1) + 1 - open, '"' + *name + '"');
      }
      end = start == 0 ? 0 : start - 1;
    }
    std::string label = printable(shortest_name(file));
    std::ranges::replace_if(label, [](char c) { return c == '"' || c == '\\'; }, '_');
    return fmt::format("#line 1 \"{}\"\n{}\n", label, text);
  }

  /// The name is hashed with the code, so it must not depend on where a project or gridtune lies.
  [[nodiscard]] std::string shortest_name(const fs::path& file) const {
    const std::string relative = file.lexically_relative(folder_);
    return relative.starts_with("../") ? file.filename().string() : relative;
  }

  /// Conditions are not evaluated. A header that is nowhere is left to the compiler.
  std::optional<std::string> included_header(const std::string& line, const fs::path& beside) {
    const std::vector<std::string_view> tokens = tokens_of(line);
    const std::size_t open = line.find_first_of("\"<");
    const std::size_t close = line.find_first_of("\">", open + 1);
    if (tokens.size() < 3 || tokens[0] != "#" || tokens[1] != "include" ||
        open == std::string::npos || close == std::string::npos) {
      return std::nullopt;
    }
    std::vector<fs::path> folders = include_folders_;
    if (line[open] == '"') {
      folders.insert(folders.begin(), beside);
    }
    const auto file = find_file(line.substr(open + 1, close - open - 1), folders);
    if (!file) {
      return std::nullopt;
    }
    const auto [known, is_new] = header_numbers_.try_emplace(file->native(), headers_.size());
    if (is_new) {
      headers_.push_back(*file);
    }
    if (headers_.size() > max_headers) {
      throw Error("{}: it includes more than the limit of {} headers", manifest_.source_place,
                  max_headers);
    }
    return package_parts::header_name(known->second);
  }

  void add_data(const Argument& buffer, const Contents& contents) {
    const std::string name = package_parts::data_name(buffer, contents);
    if (contents.file.empty() || !data_.insert(name).second) {
      return;
    }
    std::string bytes = read_(required_file(contents.file, contents.place));
    try {
      archive_.add(name, read_data_file(std::move(bytes), buffer.type, contents.file));
    } catch (const Error& error) {
      throw Error("{}: {} {}", contents.place, contents.file, error.what());
    }
  }

  fs::path folder_;
  const FileReader& read_;
  std::string bytes_;
  ArchiveWriter archive_;
  Manifest manifest_;
  std::vector<fs::path> homes_;
  std::vector<fs::path> include_folders_;
  std::vector<fs::path> headers_;
  std::map<std::string, std::size_t> header_numbers_;
  std::size_t source_bytes_ = 0;
  std::set<std::string> data_;
};

}  // namespace

std::string pack_unchecked(const std::string& path, const FileReader& read,
                           const std::vector<std::string>& usual_folders) {
  return Packer{path, read}.pack(usual_folders);
}

std::string pack(const std::string& path, const FileReader& read,
                 const std::vector<std::string>& usual_folders) {
  std::string bytes = pack_unchecked(path, read, usual_folders);
  validate_package(Package{bytes});
  return bytes;
}

}  // namespace gridtune
