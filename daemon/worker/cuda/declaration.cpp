#include "daemon/worker/cuda/declaration.hpp"

#include <algorithm>
#include <exception>

#include "client/model/text.hpp"
#include "daemon/worker/cuda/data_kernel.hpp"
#include "daemon/worker/kernels/failure.hpp"

namespace gridtune::worker {
namespace {

template <class Struct>
const Struct& whole(const Struct* declared) {
  if (declared == nullptr || declared->struct_size < sizeof(Struct)) {
    throw Error(
        "the plugin passes a buffer or step that is null or whose struct_size is too small");
  }
  return *declared;
}

/// The worker's side of `gridtune_host`.
class Recorder {
 public:
  Recorder(LoadedKernel& kernel, const Placer& placer) : kernel_(kernel), placer_(placer) {}

  Declaration record(const Size& size, const Launch& launch) {
    const gridtune_host host{sizeof(gridtune_host), this, &on_buffer, &on_constant, &on_step};
    const gridtune_launch plain = launch.to_c();
    const char* refusal = kernel_.abi().declare(kernel_.abi().self, &size, &plain, &host);
    if (failure_) {
      std::rethrow_exception(failure_);
    }
    if (refusal != nullptr) {
      throw Rejection("{}", printable(refusal));
    }
    if (main_steps_ != 1) {
      throw Error("the plugin declares {} main steps, and must declare one", main_steps_);
    }
    declared_.launch = launch;
    return std::move(declared_);
  }

 private:
  /// No exception may pass through the plugin, so the first one waits until it has returned.
  template <class Call>
  static void guarded(void* self, Call call) noexcept {
    auto& recorder = *static_cast<Recorder*>(self);
    try {
      if (!recorder.failure_) {
        call(recorder);
      }
    } catch (...) {
      recorder.failure_ = std::current_exception();
    }
  }

  static std::uint64_t on_buffer(void* self, const gridtune_buffer* buffer) {
    std::uint64_t address = 0;
    guarded(self, [&](Recorder& recorder) { address = recorder.add(whole(buffer)); });
    return address;
  }

  static void on_constant(void* self, const void* symbol, const void* bytes, std::uint64_t size) {
    guarded(self, [&](Recorder& recorder) {
      const std::uint64_t address = recorder.kernel_.variable(symbol, size);
      recorder.declared_.constants.push_back({address, {static_cast<const char*>(bytes), size}});
    });
  }

  static void on_step(void* self, const gridtune_step* step) {
    guarded(self, [&](Recorder& recorder) { recorder.add(whole(step)); });
  }

  std::uint64_t add(const gridtune_buffer& described) {
    Buffer buffer = read_buffer(described);
    if (const Buffer* known = declared_.buffer(described.id)) {
      if (known->bytes() != buffer.bytes() || known->role != buffer.role) {
        throw Error("the plugin's buffers \"{}\" and \"{}\" differ, but have the same id",
                    printable(known->name), printable(buffer.name));
      }
      return known->device.address;
    }
    if (kernel_.is_data()) {
      const auto& data = static_cast<const DataBuffer&>(described);
      buffer.given_values = data.contents;
      buffer.given_expected = data.expected;
      buffer.given_address = data.address;
    }
    if (placer_(buffer) && buffer.fill == GRIDTUNE_FILL_HOST) {
      buffer.host_values = std::make_shared<std::byte[]>(buffer.bytes());
      described.generate(described.generate_context, buffer.host_values.get());
    }
    return declared_.buffers.emplace_back(std::move(buffer)).device.address;
  }

  void add(const gridtune_step& described) {
    if (described.phase != GRIDTUNE_PHASE_MAIN && Launch::from_c(described.launch).empty()) {
      return;
    }
    Step step = kernel_.step(described);
    switch (described.phase) {
      case GRIDTUNE_PHASE_MAIN:
        declared_.steps.insert(declared_.steps.begin(), std::move(step));
        ++main_steps_;
        break;
      case GRIDTUNE_PHASE_FINISH:
        declared_.steps.push_back(std::move(step));
        break;
      case GRIDTUNE_PHASE_SETUP:
        declared_.setup.push_back(std::move(step));
        break;
      case GRIDTUNE_PHASE_REFERENCE:
        declared_.reference.push_back(std::move(step));
        break;
      default:
        throw Error("the plugin declares a step of the unknown phase {}", described.phase);
    }
  }

  LoadedKernel& kernel_;
  const Placer& placer_;
  Declaration declared_;
  unsigned main_steps_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

const Buffer* Declaration::buffer(std::uint32_t id) const {
  const auto found =
      std::ranges::find(buffers, id, [](const Buffer& each) { return each.device.id; });
  return found != buffers.end() ? &*found : nullptr;
}

Declaration declare(LoadedKernel& kernel, const Size& size, const Launch& launch,
                    const Placer& placer) {
  if (launch.blocks() == 0 || launch.block.volume() == 0) {
    throw Rejection("the launch has no threads");
  }
  return Recorder{kernel, placer}.record(size, launch);
}

}  // namespace gridtune::worker
