#include "client/lib/table_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>
#include <memory>
#include <system_error>
#include <utility>

#include "client/system/file_descriptor.hpp"
#include "client/system/planted_files.hpp"

namespace gridtune::client {
namespace {

std::string read_at(const FileDescriptor& file, std::uint64_t offset, std::size_t length) {
  std::string bytes(length, '\0');
  const ssize_t got =
      TEMP_FAILURE_RETRY(::pread(file.get(), bytes.data(), length, static_cast<off_t>(offset)));
  if (got < 0) {
    throw std::system_error(errno, std::generic_category());
  }
  bytes.resize(static_cast<std::size_t>(got));
  return bytes;
}

/// Makes a path absolute, since the application may change its working folder later.
std::string absolute_path(const std::string& path) {
  std::error_code error;
  const std::string absolute = std::filesystem::absolute(path, error);
  return error ? path : absolute;
}

}  // namespace

TableFile::TableFile(const std::string& path, Source source, std::string kernel, Cubins cubins)
    : path_(absolute_path(path)), source_(source), kernel_(std::move(kernel)), cubins_(cubins) {}

TableFile::Stamp TableFile::current_stamp() const {
  struct stat status{};
  if (::stat(path_.c_str(), &status) != 0) {
    return {};
  }
  return {static_cast<std::int64_t>(status.st_ino), status.st_size, status.st_ctim.tv_sec,
          status.st_ctim.tv_nsec};
}

bool TableFile::refresh() {
  const Stamp stamp = current_stamp();
  if (stamp == stamp_) {
    return false;
  }
  stamp_ = stamp;
  const std::string earlier_problem = std::exchange(problem_, {});
  try {
    read();
  } catch (const DamagedTable& damage) {
    problem_ = "the table " + path_ + " cannot be used: " + damage.what();
  } catch (const std::system_error& error) {
    problem_ = error.code() == std::errc::no_such_file_or_directory
                   ? "it has not been tuned: there is no table at " + path_
                   : "the table " + path_ + " cannot be read: " + error.code().message();
    // An error such as a lack of descriptors can pass without the file changing.
    if (stamp != Stamp{}) {
      stamp_.reset();
    }
  }
  return problem_.empty() || problem_ != earlier_problem;
}

void TableFile::abandon() {
  stamp_.reset();
  std::construct_at(&entry_);
  std::construct_at(&problem_);
}

void TableFile::read() {
  // Without O_NONBLOCK, a FIFO in the table's place would stop the application.
  const FileDescriptor file{::open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) {
    throw std::system_error(errno, std::generic_category());
  }
  if (source_ == Source::found && is_suspect(path_, status)) {
    stamp_.reset();  // Its folders may be mended without the file changing.
    throw DamagedTable(suspect_words);
  }
  entry_ = find_entry(
      [&file](std::uint64_t offset, std::size_t length) { return read_at(file, offset, length); },
      kernel_, cubins_);
}

std::vector<TableFile> tables_to_read(const char* named, std::span<const Locations> daemons,
                                      const std::string& kernel, Cubins cubins) {
  if (named != nullptr) {
    return {{named, TableFile::Source::named, kernel, cubins}};
  }
  std::vector<TableFile> tables;
  for (const Locations& locations : daemons) {
    tables.emplace_back(locations.table(), TableFile::Source::found, kernel, cubins);
  }
  return tables;
}

}  // namespace gridtune::client
