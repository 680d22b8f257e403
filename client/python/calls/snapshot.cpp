// Copies of a call's arrays on the GPU, which a worker can map. It never sees the program's own.
#include <fcntl.h>
#include <sys/stat.h>

#include "client/cuda/toolkit/shared_allocation.hpp"
#include "client/formats/call/call.hpp"
#include "client/model/text.hpp"
#include "client/python/calls/arrays.hpp"
#include "client/python/calls/driver_errors.hpp"
#include "client/python/calls/functions.hpp"
#include "client/python/calls/kernel_spec.hpp"
#include "client/system/files/scratch_directory.hpp"
#include "client/system/files/whole_file.hpp"
#include "client/system/locations.hpp"
#include "client/system/process/descriptor_store.hpp"

namespace gridtune::calls {
namespace {

class Snapshot {
 public:
  Snapshot(std::vector<CallArray> views, CUstream stream, bool with_expected)
      : arrays_(join_views(std::move(views))),
        stream_(stream),
        bytes_(bytes_to_hold(arrays_)),
        with_expected_(with_expected),
        held_(held_bytes()) {
    copy_arrays_to(0);
  }

  void keep_expected() const { copy_arrays_to(bytes_); }

  /// Completes the call with the arrays, and returns the path of its file.
  std::string write(Call call, const std::vector<std::vector<ptx::Access>>& access,
                    std::span<const std::string_view> cubins) {
    if (!folder_) {
      share();
    }
    call.arrays = arrays_;
    assign_roles(call.arrays, call.builds, access);
    for (CallArray& array : call.arrays) {
      if (with_expected_ && array.role != GRIDTUNE_IN && !array.is_ignored) {
        array.expected = bytes_ + array.contents;
      }
    }
    call.store = folder_->path() + "/arrays";
    call.allocation = allocation_;
    call.held_bytes = held_bytes();
    // A worker knows a plugin by its path, and the job's title shows the file's name.
    const std::string& name = call.kernel.name;
    const std::string path =
        fmt::format("{}/{}.{}", folder_->path(),
                    name.substr(0, std::min(name.find_first_of("/@"), longest_stem)), ++files_);
    const OpenFile file{path, FileDescriptor{::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC,
                                                    S_IRUSR | S_IWUSR)}};
    write_call(call, cubins, [&file](std::string_view part) { file.write(part); });
    return path;
  }

 private:
  static constexpr std::size_t longest_stem = 100;

  [[nodiscard]] std::uint64_t held_bytes() const {
    return std::max<std::uint64_t>(with_expected_ ? 2 * bytes_ : bytes_, 1);
  }

  void copy_arrays_to(std::uint64_t offset) const {
    for (const CallArray& array : arrays_) {
      require(GRIDTUNE_DRIVER(cuMemcpyAsync, held_.address() + offset + array.contents,
                              array.address, array.bytes, stream_),
              "copy an array");
    }
    require(GRIDTUNE_DRIVER(cuStreamSynchronize, stream_), "copy the arrays");
  }

  /// In the daemon's folder, which it can see even if it has a /tmp of its own.
  void share() {
    const std::filesystem::path stem = user_locations().calls();
    folder_.emplace(stem.parent_path(), partial_stem(stem.filename()));
    store_.emplace(folder_->path() + "/arrays");
    const auto number = DescriptorStore::put(folder_->path() + "/arrays", held_.file());
    allocation_ = number ? *number : throw Error("cannot share the arrays with a worker");
  }

  std::vector<CallArray> arrays_;
  CUstream stream_;
  std::uint64_t bytes_;
  bool with_expected_;
  SharedAllocation held_;
  std::optional<ScratchDirectory> folder_;
  std::optional<DescriptorStore> store_;
  std::uint32_t allocation_ = 0;
  unsigned files_ = 0;
};

Snapshot& snapshot_of(const Request& request) {
  return *reinterpret_cast<Snapshot*>(request.get<std::uintptr_t>("snapshot"));
}

}  // namespace

Json take_snapshot(const Request& request) {
  return reinterpret_cast<std::uintptr_t>(
      new Snapshot{request.get<std::vector<CallArray>>("views"),
                   reinterpret_cast<CUstream>(request.get<std::uintptr_t>("stream")),
                   request.get<bool>("with_expected")});
}

Json keep_expected(const Request& request) {
  snapshot_of(request).keep_expected();
  return {};
}

Json write_call_file(const Request& request) {
  auto call = request.get<Call>("call");
  if (!call.launches) {
    call.kernel = spec_of_configurations(call, request.get<std::uint32_t>("dimensions"));
  }
  std::vector<std::vector<ptx::Access>> access;
  for (const Json& parameters : required_field(request.json, "access")) {
    std::ranges::transform(parameters, std::back_inserter(access.emplace_back()),
                           [](const Json& each) {
                             return ptx::Access{read_required<bool>(each, "reads"),
                                                read_required<bool>(each, "writes")};
                           });
  }
  return snapshot_of(request).write(std::move(call), access, request.blobs);
}

Json drop_snapshot(const Request& request) {
  delete &snapshot_of(request);
  return {};
}

}  // namespace gridtune::calls
