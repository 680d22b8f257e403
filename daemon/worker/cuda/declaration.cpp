#include "daemon/worker/cuda/declaration.hpp"

#include <algorithm>

#include "client/model/text.hpp"
#include "daemon/worker/kernels/failure.hpp"

namespace gridtune::worker {
namespace {

class DeclarationBuilder final : public Declarer {
 public:
  DeclarationBuilder(LoadedKernel& kernel, const Placer& placer)
      : kernel_(kernel), placer_(placer) {}

  Declaration build(const Size& size, const Launch& launch) {
    declared_.buffers.reserve(4);  // Most kernels have no more, and a sweep declares thousands.
    kernel_.source().declare(*this, size, launch);
    if (main_steps_ != 1) {
      throw Error("the plugin declares {} main steps, and must declare one", main_steps_);
    }
    declared_.launch = launch;
    return std::move(declared_);
  }

  std::uint64_t add_buffer(const BufferSpec& spec) override {
    Buffer buffer = read_buffer(spec);
    if (const Buffer* known = declared_.buffer(spec.id)) {
      if (known->bytes() != buffer.bytes() || known->role != buffer.role) {
        throw Error("the plugin's buffers \"{}\" and \"{}\" differ, but have the same id",
                    printable(known->name), printable(buffer.name));
      }
      return known->device.address;
    }
    if (placer_(buffer) && buffer.fill == GRIDTUNE_FILL_HOST) {
      buffer.host_values = std::make_shared<std::byte[]>(buffer.bytes());
      spec.generate(buffer.host_values.get());
    }
    return declared_.buffers.emplace_back(std::move(buffer)).device.address;
  }

  void set_variable(const Variable& variable, std::string_view bytes) override {
    if (bytes.size() > variable.bytes) {
      throw Error("the plugin copies {} bytes to a device variable of {}", bytes.size(),
                  variable.bytes);
    }
    declared_.constants.push_back({variable.address, std::string{bytes}});
  }

  void add_step(gridtune_phase phase, CUfunction function, const Launch& launch,
                std::span<const std::string_view> arguments) override {
    Step step = kernel_.step(function, launch, arguments);
    switch (phase) {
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
    }
  }

 private:
  LoadedKernel& kernel_;
  const Placer& placer_;
  Declaration declared_;
  unsigned main_steps_ = 0;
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
  return DeclarationBuilder{kernel, placer}.build(size, launch);
}

}  // namespace gridtune::worker
