#include "daemon/worker/cuda/call_plugin.hpp"

#include <map>
#include <optional>

#include "client/cuda/toolkit/shared_allocation.hpp"
#include "client/formats/call/call.hpp"
#include "client/system/process/descriptor_store.hpp"
#include "daemon/worker/cuda/buffer.hpp"
#include "daemon/worker/cuda/errors.hpp"
#include "daemon/worker/cuda/fixed_memory.hpp"
#include "daemon/worker/cuda/module.hpp"

namespace gridtune::worker {
namespace {

/// A program's next call often has the same builds, so their modules outlast a plugin.
std::shared_ptr<const Module> shared_module(const std::string& hash, std::string_view cubin) {
  constexpr std::size_t most_modules = 512;
  static std::map<std::string, std::shared_ptr<const Module>> loaded;
  if (const auto found = loaded.find(hash); found != loaded.end()) {
    return found->second;
  }
  if (loaded.size() >= most_modules) {
    loaded.clear();
  }
  return loaded.emplace(hash, std::make_shared<const Module>(cubin)).first->second;
}

std::vector<AddressRange> ranges_of(const std::vector<CallArray>& arrays) {
  std::vector<AddressRange> ranges;
  std::ranges::transform(arrays, std::back_inserter(ranges), [](const CallArray& each) {
    return AddressRange{each.address, each.address + each.bytes};
  });
  return ranges;
}

/// With room for canaries, so that an access just outside an array is seen and does not fault.
std::vector<AddressRange> pages_around(std::vector<AddressRange> ranges) {
  for (AddressRange& range : ranges) {
    range = {range.begin - canary_bytes, range.end + canary_bytes};
  }
  return pages_of(ranges);
}

/// The buffers of the arrays, whose copies lie at `held`. Neighbours share the gap between them.
std::vector<BufferSpec> buffers_of(const std::vector<CallArray>& arrays, std::uint64_t held,
                                   const std::vector<std::string>& scrambled) {
  const std::vector<AddressRange> ranges = ranges_of(arrays);
  std::vector<BufferSpec> buffers;
  for (const CallArray& array : arrays) {
    const std::size_t i = buffers.size();
    const std::uint32_t width = bytes_of_element(array.type);
    const auto room = [&](std::size_t before, std::size_t after) {
      const bool has_both = before < ranges.size() && after < ranges.size();
      const std::uint64_t share =
          has_both ? (ranges[after].begin - ranges[before].end) / 2 : canary_bytes;
      return static_cast<std::uint32_t>(std::min<std::uint64_t>(share, canary_bytes) / width *
                                        width);
    };
    const auto copy_at = [&](std::uint64_t offset) {
      return std::string_view{reinterpret_cast<const char*>(held + offset), array.bytes};
    };
    const bool is_random = array.is_real() && std::ranges::count(scrambled, array.name) != 0;
    const bool has_contents = array.role != GRIDTUNE_OUT && !is_random;
    buffers.push_back({.id = static_cast<std::uint32_t>(i),
                       .name = array.name,
                       .type = array.type,
                       .role = array.role,
                       .count = array.bytes / width,
                       .fill = is_random ? GRIDTUNE_FILL_USUAL : GRIDTUNE_FILL_CONSTANT,
                       .restore_each_launch = array.is_restored,
                       .contents = has_contents ? copy_at(array.contents) : std::string_view{},
                       .expected = array.expected && scrambled.empty() ? copy_at(*array.expected)
                                                                       : std::string_view{},
                       .address = array.address,
                       .front_bytes = room(i - 1, i),
                       .tail_bytes = room(i, i + 1),
                       .is_ignored = array.is_ignored});
  }
  return buffers;
}

class CalledKernel final : public Kernel {
 public:
  CalledKernel(const Call& call, const Archive& archive, std::uint64_t held,
               const CaptureInput& input)
      : Kernel(call.kernel), call_(call), buffers_(buffers_of(call.arrays, held, input.scrambled)) {
    for (const Build& build : call.builds) {
      auto module = shared_module(build.cubin_hash, cubin_of_build(archive, code_.size()));
      CUfunction function = module->function(build.function.symbol);
      code_.push_back({std::move(module), function});
    }
  }

  [[nodiscard]] std::vector<Instance> instances() const override {
    return {{code_.front().function}};
  }

  [[nodiscard]] DeclaredTolerance tolerance() const override {
    return {call_.relative_tolerance, call_.absolute_tolerance};
  }

  void declare(Declarer& declarer, const Size& /*size*/, const Launch& launch) const override {
    const std::size_t index = call_.launches ? 0 : build_of_launch(launch);
    const Build& build = call_.builds.at(index);
    for (const BufferSpec& buffer : buffers_) {
      declarer.add_buffer(buffer);
    }
    for (const auto& [symbol, bytes] : build.variables) {
      if (const auto variable = code_[index].module->variable(symbol)) {
        declarer.set_variable(*variable, bytes);
      }
    }
    declarer.add_step(
        GRIDTUNE_PHASE_MAIN, code_[index].function, call_.launches ? launch : build.launch,
        std::vector<std::string_view>{build.arguments.begin(), build.arguments.end()});
  }

 private:
  struct Code {
    std::shared_ptr<const Module> module;
    CUfunction function = nullptr;
  };

  const Call& call_;
  std::vector<BufferSpec> buffers_;
  std::vector<Code> code_;
};

class CallPlugin final : public Plugin {
 public:
  explicit CallPlugin(const std::string& path)
      : Plugin(path),
        archive_(bytes()),
        call_(read_call(archive_)),
        memory_(pages_around(ranges_of(call_.arrays))) {
    add(call_.kernel);
  }

  [[nodiscard]] bool holds_addresses() const override { return true; }
  void before_context() override { memory_.reserve(); }
  KernelPtx ptx(const WorkerRequest& /*request*/) override {
    return {call_.ptx, call_.builds.front().function.symbol,
            std::string{cubin_of_build(archive_, 0)}};
  }

  const Kernel& kernel(std::size_t /*index*/, const WorkerRequest& request,
                       const DeviceModel& /*device*/) override {
    memory_.map();
    if (!held_) {
      const FileDescriptor file = DescriptorStore::get(call_.store, call_.allocation);
      if (!file) {
        throw Error("its program no longer holds the arrays");
      }
      held_.emplace(file, call_.held_bytes);
    }
    const CaptureInput& input = request.capture_input;
    return kernels_.try_emplace(input, call_, archive_, held_->address(), input).first->second;
  }

 private:
  Archive archive_;
  Call call_;
  FixedMemory memory_;
  std::optional<SharedAllocation> held_;
  std::map<CaptureInput, CalledKernel> kernels_;
};

}  // namespace

std::unique_ptr<Plugin> load_call_plugin(const std::string& path) {
  return std::make_unique<CallPlugin>(path);
}

}  // namespace gridtune::worker
