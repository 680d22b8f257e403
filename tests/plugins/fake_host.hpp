// The worker's side of the plugin ABI, with no GPU: it records what a plugin declares.
#pragma once

#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include <gridtune/geometry.hpp>
#include <gridtune/plugin_abi.h>

namespace gridtune::plugin_test {

using Bytes = std::vector<unsigned char>;

inline Bytes bytes_at(const void* data, std::size_t size) {
  const auto* first = static_cast<const unsigned char*>(data);
  return {first, first + size};
}

template <class T>
std::vector<T> values_in(const Bytes& bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
  return values;
}

class FakeHost {
 public:
  struct SeenBuffer : gridtune_buffer {
    std::string label;
    Bytes generated;
  };

  struct SeenStep : gridtune_step {
    std::vector<Bytes> values;

    template <class T>
    [[nodiscard]] T argument(std::size_t index) const {
      return values_in<T>(values.at(index)).at(0);
    }
  };

  static std::uint64_t address_of(std::uint32_t id) { return std::uint64_t{id + 1} << 32; }

  /// The plugin's message, or an empty string.
  std::string declare(const gridtune_plugin_kernel& kernel, Size size,
                      const Launch& launch = {4, 256}) {
    const gridtune_host host{sizeof host, this, on_buffer, on_constant, on_step};
    const gridtune_launch c_launch = launch.to_c();
    const char* error = kernel.declare(kernel.self, &size, &c_launch, &host);
    return error != nullptr ? error : "";
  }

  std::string check(const gridtune_plugin_kernel& kernel, Size size) {
    const gridtune_results results{sizeof results, this, on_read};
    const gridtune_launch launch = Launch{4, 256}.to_c();
    const char* error = kernel.check(kernel.self, &size, &launch, &results);
    return error != nullptr ? error : "";
  }

  std::vector<SeenBuffer> buffers;
  std::vector<SeenStep> steps;
  std::map<const void*, Bytes> constants;
  std::map<std::string, std::vector<int>> before;
  std::map<std::string, std::vector<int>> after;

 private:
  static std::uint64_t on_buffer(void* self, const gridtune_buffer* buffer) {
    constexpr std::size_t type_bytes[] = {1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8};
    SeenBuffer seen{*buffer, buffer->name, {}};
    if (buffer->fill == GRIDTUNE_FILL_HOST) {
      seen.generated.resize(buffer->count * type_bytes[buffer->type]);
      buffer->generate(buffer->generate_context, seen.generated.data());
    }
    static_cast<FakeHost*>(self)->buffers.push_back(seen);
    return address_of(buffer->id);
  }

  static void on_constant(void* self, const void* symbol, const void* bytes, std::uint64_t size) {
    static_cast<FakeHost*>(self)->constants[symbol] = bytes_at(bytes, size);
  }

  static void on_step(void* self, const gridtune_step* step) {
    SeenStep seen{*step, {}};
    for (std::uint32_t i = 0; i < step->argument_count; ++i) {
      seen.values.push_back(bytes_at(step->arguments[i], step->argument_sizes[i]));
    }
    static_cast<FakeHost*>(self)->steps.push_back(seen);
  }

  static const void* on_read(void* self, const char* name, int after, std::uint64_t* bytes) {
    const FakeHost& host = *static_cast<FakeHost*>(self);
    const auto& copies = after != 0 ? host.after : host.before;
    const auto found = copies.find(name);
    if (found == copies.end()) {
      return nullptr;
    }
    *bytes = found->second.size() * sizeof(int);
    return found->second.data();
  }
};

}  // namespace gridtune::plugin_test
