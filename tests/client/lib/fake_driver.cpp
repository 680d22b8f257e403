#include "tests/client/lib/fake_driver.hpp"

#include <array>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string_view>

namespace {

constexpr int invalid_handle = 400;

struct Card {
  const char* name;
  int sm_count;
};

constexpr std::array<Card, 3> cards{
    {{"Fake GPU", 16}, {"Other GPU", 16}, {"Fake GPU MIG 1g.10gb", 2}}};

thread_local int current_device = 0;

std::string_view visible_cards() {
  const char* list = std::getenv("CUDA_VISIBLE_DEVICES");
  return list != nullptr ? list : "0,1,2";
}

const Card& card_at(int ordinal) {
  return cards.at(visible_cards().at(2 * static_cast<std::size_t>(ordinal)) - '0');
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the driver's names
extern "C" {

void fake_set_device(int device) { current_device = device; }

int cuInit(unsigned /*flags*/) { return 0; }

int cuDeviceGetCount(int* count) {
  *count = static_cast<int>((visible_cards().size() + 1) / 2);
  return 0;
}

int cuCtxGetDevice(int* device) {
  *device = current_device;
  return 0;
}

int cuDeviceGetName(char* name, int length, int device) {
  std::snprintf(name, static_cast<std::size_t>(length), "%s", card_at(device).name);
  return 0;
}

int cuDeviceGetUuid_v2(unsigned char* /*uuid*/, int /*device*/) { return 0; }

int cuDeviceGetAttribute(int* value, int which, int device) {
  const std::map<int, int> attributes{
      {1, 1024},                       // threads of a block
      {8, 48 * 1024},                  // its shared bytes
      {10, 32},                        // threads of a warp
      {12, 65536},                     // registers of a block
      {16, card_at(device).sm_count},  // SMs
      {39, 2048},                      // threads of an SM
      {75, 9},                         // the major compute capability
      {81, 228 * 1024},                // shared bytes of an SM
      {82, 65536},                     // its registers
      {97, 227 * 1024},                // shared bytes of a block after the opt-in
  };
  *value = attributes.contains(which) ? attributes.at(which) : 0;
  return 0;
}

int cuFuncGetAttribute(int* value, int which, const FakeFunction* function) {
  *value = function->attributes[which];
  return function->name != nullptr ? 0 : invalid_handle;
}

int cuFuncSetAttribute(FakeFunction* function, int which, int value) {
  function->attributes[which] = value;
  return 0;
}

int cuFuncGetName(const char** name, const FakeFunction* function) {
  *name = function->name;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
