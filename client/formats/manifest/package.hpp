// A manifest with all the files that it names. This is what the daemon keeps and workers read, so
// that a sweep never mixes two states of the user's folder.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "client/formats/archive/archive.hpp"
#include "client/formats/manifest/manifest.hpp"

namespace gridtune {

enum class SourceKind : std::uint8_t { cuda, ptx, cubin };

SourceKind source_kind(std::string_view path);

/// What sets one variant's code apart. Variants with equal recipes share a cubin.
struct Recipe {
  std::string prelude;  ///< the definitions of its macros
  std::string kernel;
  std::vector<std::string> options;

  auto operator<=>(const Recipe&) const = default;
};

struct Header {
  std::string name;  ///< as the package's own #include lines have it
  std::string_view text;
};

/// Reads a package in place, so the bytes must outlive it.
class Package {
 public:
  explicit Package(std::string_view bytes);

  [[nodiscard]] const Archive& archive() const { return archive_; }
  [[nodiscard]] const Manifest& manifest() const { return manifest_; }
  [[nodiscard]] SourceKind kind() const { return source_kind(manifest_.source); }
  [[nodiscard]] std::string_view source() const { return source_; }
  [[nodiscard]] const std::vector<Header>& headers() const { return headers_; }
  /// The hash of the source and its headers.
  [[nodiscard]] std::uint64_t source_hash() const { return source_hash_; }
  /// The values of a buffer's file, in the buffer's type.
  [[nodiscard]] std::string_view data(const Argument& buffer, const Contents& contents) const;

  [[nodiscard]] KernelSpec spec() const;
  [[nodiscard]] Recipe recipe(const Configuration& configuration) const;
  [[nodiscard]] bool mentions(std::string_view identifier) const {
    return identifiers_.contains(identifier);
  }

 private:
  [[nodiscard]] std::uint64_t code_hash() const;
  [[nodiscard]] std::uint64_t criteria_hash() const;

  Archive archive_;
  Manifest manifest_;
  std::string_view source_;
  std::vector<Header> headers_;
  std::uint64_t source_hash_ = 0;
  std::set<std::string, std::less<>> identifiers_;
};

/// Whether the file is one to `pack`, by its name.
bool is_manifest_path(std::string_view path);

/// Gives the bytes of a file. Errors name it.
using FileReader = std::function<std::string(const std::string& path)>;

/// Reads and checks the manifest or T1 file at `path`, and all that it names. Headers are also
/// sought in `usual_folders`.
std::string pack(const std::string& path, const FileReader& read,
                 const std::vector<std::string>& usual_folders = {});
/// The same without the checks, for a manifest that is only to be compiled.
std::string pack_unchecked(const std::string& path, const FileReader& read,
                           const std::vector<std::string>& usual_folders);

/// The names of a package's parts, which `pack` writes and `Package` reads.
namespace package_parts {

bool is_t1_path(std::string_view path);
Manifest read_manifest(const std::string& text, const std::string& file);
std::string header_name(std::size_t number);
std::string data_name(const Argument& buffer, const Contents& contents);

}  // namespace package_parts

/// Evaluates the manifest's expressions and contents, and throws any `Error` before a sweep starts.
void validate_package(const Package& package);

}  // namespace gridtune
