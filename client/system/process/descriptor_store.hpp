// Keeps open files for other processes, so that one can outlive the process that has opened it.
#pragma once

#include <optional>
#include <string>
#include <thread>

#include "client/system/file_descriptor.hpp"

namespace gridtune {

/// It serves whoever can reach its socket, so that belongs in a private folder.
class DescriptorStore {
 public:
  /// Throws `Error` if it cannot listen there.
  explicit DescriptorStore(const std::string& socket);
  DescriptorStore(const DescriptorStore&) = delete;
  DescriptorStore& operator=(const DescriptorStore&) = delete;
  ~DescriptorStore();

  /// Returns its number in the store at `socket`, or nothing if that does not take it.
  static std::optional<std::uint32_t> put(const std::string& socket, const FileDescriptor& file);
  /// The store keeps its own. The descriptor is invalid if there is none.
  static FileDescriptor get(const std::string& socket, std::uint32_t number);
  static void drop(const std::string& socket, std::uint32_t number);
  /// Whichever process has put them there.
  static void drop_all(const std::string& socket);

 private:
  void serve() const;

  std::string socket_;
  FileDescriptor listener_;
  std::thread thread_;
};

}  // namespace gridtune
