#include "client/compiler/cubin_cache.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "client/formats/archive/archive.hpp"
#include "client/model/text.hpp"
#include "client/protocol/json_fields.hpp"
#include "client/system/files/whole_file.hpp"

namespace gridtune {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_entry_bytes = 1 << 30;
constexpr std::string_view ending = ".compiled";

std::string entry_path(const std::string& folder, std::uint64_t key) {
  return fmt::format("{}/{}{}", folder, hash_text(key), ending);
}

}  // namespace

std::string stamp_of(const std::string& tool) {
  struct stat info{};
  ::stat(tool.c_str(), &info);
  return fmt::format("{} {} {}", tool, info.st_size, info.st_mtim.tv_sec);
}

std::optional<Binary> CubinCache::find(std::uint64_t key) const try {
  const OpenFile file{entry_path(folder_, key)};
  const std::string bytes = file.read(max_entry_bytes);
  const Archive archive{bytes};
  archive.verify();
  ::futimens(file.descriptor(), nullptr);
  Binary binary{std::string{archive.at("cubin")}, std::string{archive.at("symbol")}};
  Json::parse(archive.at("parameters")).get_to(binary.parameter_bytes);
  for (const Json& item : Json::parse(archive.at("variables"))) {
    binary.variables.push_back({item.at(0), item.at(1), item.at(2)});
  }
  binary.ptx = archive.at("ptx");
  return binary;
} catch (const std::exception&) {
  return std::nullopt;
}

void CubinCache::keep(std::uint64_t key, const Binary& binary) const try {
  fs::create_directories(folder_);
  Replacement entry{entry_path(folder_, key), Readers::owner};
  ArchiveWriter archive{PluginKind::manifest,
                        [&entry](std::string_view part) { entry.file().write(part); }};
  archive.add("cubin", binary.cubin);
  archive.add("symbol", binary.symbol);
  archive.add("parameters", dump(binary.parameter_bytes));
  Json variables = Json::array();
  for (const auto& [symbol, is_constant, is_read] : binary.variables) {
    variables.push_back(Json::array({symbol, is_constant, is_read}));
  }
  archive.add("variables", variables.dump());
  archive.add("ptx", binary.ptx);
  archive.finish();
  entry.commit();
} catch (const std::exception&) {
  return;
}

void CubinCache::trim(std::uint64_t bytes) const {
  std::error_code gone;
  std::vector<std::pair<fs::file_time_type, fs::path>> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator{folder_, gone}) {
    if (entry.path().filename().string().find(ending) != std::string::npos) {
      entries.emplace_back(entry.last_write_time(gone), entry.path());
    }
  }
  std::ranges::sort(entries, std::greater{});
  std::uint64_t total = 0;
  for (const auto& [used, path] : entries) {
    const std::uint64_t length = fs::file_size(path, gone);
    total += gone ? 0 : length;
    if (total > bytes) {
      fs::remove(path, gone);
    }
  }
}

}  // namespace gridtune
