// The programs that recorder_test.cpp records, by name.
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "tests/client/inject/fake_cuda.hpp"
#include "tests/client/inject/fake_cupti.hpp"
#include "tests/support/proved_ptx.hpp"

namespace {

using fake::allocate;
using fake::launch;
using fake::load;
using fake::Manner;
using fake::Memory;

constexpr std::size_t kib = 1024;

std::uint64_t address_of(std::span<std::uint64_t> memory) {
  return reinterpret_cast<std::uint64_t>(memory.data());
}

fake::Run lasting(std::uint64_t us, unsigned grid = 16) {
  return {.grid = grid, .start_ns = 1000, .end_ns = 1000 + (us * 1000)};
}

/// Its capture has that many bytes twice: before and after.
fake::Run writing(std::span<std::uint64_t> memory, std::uint64_t us) {
  fake::Run run = lasting(us);
  run.argument = address_of(memory);
  run.effect = [memory] { ++memory.front(); };
  return run;
}

void dense() {
  FakeFunction& tiny = load("tiny");
  for (int i = 0; i < 100'000; ++i) {
    launch(tiny, {.grid = 4, .block = 24});
    if (i == 60'000) {
      launch(load("late"), lasting(50'000));
    }
  }
}

void repeat(int times, FakeFunction& kernel, const fake::Run& run) {
  for (int i = 0; i < times; ++i) {
    launch(kernel, run);
  }
}

/// All but the first kernel fall between two samples.
void changing() {
  repeat(3000, load("tiny"), lasting(2));
  FakeFunction& converging = load("converging");
  repeat(4, converging, lasting(20'000));
  repeat(900, converging, lasting(2));
  FakeFunction& growing = load("growing");
  repeat(4, growing, lasting(1));
  repeat(50, growing, lasting(290));
  launch(load("heavy"), lasting(150'000));
}

void faulty() {
  FakeFunction& zero = load("zero");
  launch(zero, {.start_ns = 0});
  launch(zero);
  FakeFunction& reversed = load("reversed");
  launch(reversed, {.end_ns = 999});
  launch(reversed);
  FakeFunction& refused = load("refused");
  launch(refused, {.manner = Manner::refused});
  launch(refused);
}

void graph() {
  FakeFunction& once = load("once");
  FakeFunction& twice = load("twice");
  CUgraph three = fake::capture_graph([&] {
    launch(twice);
    launch(once);
    launch(twice);
  });
  fake::launch_graph(three, 5000);
  launch(once);
}

void reloaded() {
  FakeFunction& kernel = load("first");
  launch(kernel);
  fake::reload(kernel, "second");
  launch(kernel);
  launch(kernel);
}

void killed() {
  repeat(100, load("victim"), {});
  fake::synchronize();
  std::raise(SIGKILL);
}

void indirect() {
  const auto table = allocate(kib);
  const auto values = allocate(4 * kib);
  allocate(8 * kib);  // Nothing leads here.
  table[3] = address_of(values.subspan(5));
  std::ranges::fill(values, 7);
  launch(load("through_table"), {.argument = address_of(table), .effect = [&] { values[5] = 8; }});
}

void unreplayable() {
  launch(load("textured"), {.argument = fake::make_texture()});
  launch(load("on_host"), writing(allocate(kib, Memory::host), 2));
  launch(load("managed"), writing(allocate(kib, Memory::managed), 2));
  launch(load("through_ipc"), writing(allocate(kib, Memory::ipc), 2));
  launch(load("too_large"), writing(allocate(1025 * kib), 2));
  launch(load("cooperative"), {.manner = Manner::cooperative});
  launch(load("clustered"), {.manner = Manner::clustered});
  launch(load("plain"), writing(allocate(1024 * kib), 2));
}

void crowd() {
  for (int i = 0; i < 60; ++i) {
    launch(load("light_" + std::to_string(i)), lasting(100 - i));
  }
  launch(load("heavy"), lasting(1000));
}

void sizes() {
  FakeFunction& kernel = load("sized");
  for (const unsigned grid : {2, 4, 8, 16, 1, 32, 64}) {
    launch(kernel, lasting(grid, grid));
  }
}

void grows_heavy() {
  crowd();
  repeat(256, load("frequent"), lasting(1));
}

void warms_up() {
  crowd();
  FakeFunction& kernel = load("warmed");
  launch(kernel, lasting(2, 1));
  launch(kernel, lasting(1'000'000, 65'536));
}

void warms_up_early() {
  FakeFunction& kernel = load("warmed");
  launch(kernel, lasting(2, 132));
  crowd();
  launch(kernel, lasting(1'000'000, 264));
}

void fifth_size() {
  FakeFunction& kernel = load("sized");
  launch(kernel, {.grid = 65'536, .manner = Manner::refused});
  for (const unsigned grid : {100, 101, 102, 103}) {
    launch(kernel, lasting(grid, grid));
  }
  launch(kernel, lasting(1'000'000, 132));
  launch(kernel, lasting(1'000'000, 4096));
}

/// It prints how often its memory was copied.
void many_sizes() {
  FakeFunction& kernel = load("sized");
  fake::Run run = writing(allocate(kib), 1000);
  for (run.grid = 1; run.grid <= 4; ++run.grid) {
    launch(kernel, run);
  }
  run.end_ns = run.start_ns + 1000;
  for (run.grid = 100; run.grid < 300; ++run.grid) {
    launch(kernel, run);
  }
  std::printf("%d copies\n", fake::downloads());
}

void bulky() {
  for (int i = 0; i < 40; ++i) {
    launch(load("light_" + std::to_string(i)), lasting(1));
  }
  const auto memory = allocate(1024 * kib);
  for (int i = 0; i < 20; ++i) {
    launch(load("bulky_" + std::to_string(i)), writing(memory, 100 + i));
  }
}

void one_for_many() {
  const auto memory = allocate(250 * kib);
  for (int i = 0; i < 16; ++i) {
    launch(load("medium_" + std::to_string(i)), writing(memory, 100 - i));
  }
  launch(load("bulky"), writing(allocate(1024 * kib), 1000));
}

/// The recorder has seen its node.
CUgraph graph_of(FakeFunction& kernel, const fake::Run& run = {}) {
  CUgraph made = fake::capture_graph([&] { launch(kernel, run); });
  CUgraphExec executable = nullptr;
  cuGraphInstantiateWithFlags(&executable, made, 0);
  return made;
}

void unloads_under_graphs() {
  FakeFunction& reused = load("unloaded");
  FakeFunction& remade = load("remade");
  CUgraph stale = graph_of(reused);
  CUgraph replaced = graph_of(remade);
  fake::reload(reused, "successor");
  fake::launch_graph(stale, 4);
  fake::launch_graph(replaced);
  fake::launch_graph(graph_of(remade));
}

void graph_grows_heavy() {
  crowd();
  fake::launch_graph(graph_of(load("rare"), lasting(1)), 2);
  fake::launch_graph(graph_of(load("frequent"), lasting(1)), 256);
}

void print_shared() { std::printf("%zu MiB held\n", fake::shared_bytes() / (kib * kib)); }

/// Its copies before and after take 4 MiB.
fake::Run large_run() { return writing(allocate(2048 * kib), 1000); }

/// After a launch, it allocates a little and then all of the GPU's memory, in rows of 1 MiB.
void greedy(CUresult (*allocate_rows)(std::size_t)) {
  launch(load("large"), large_run());
  for (const std::size_t rows : {std::size_t{64}, fake::gpu_bytes / (kib * kib)}) {
    std::printf("result %d, ", allocate_rows(rows));
    print_shared();
  }
}

constexpr std::size_t texels_in_a_row = 64 * kib;

CUresult array(std::size_t rows) {
  const CUDA_ARRAY_DESCRIPTOR shape{texels_in_a_row, rows, CU_AD_FORMAT_FLOAT, 4};
  return cuArrayCreate(nullptr, &shape);
}

CUresult array_3d(std::size_t rows) {
  const CUDA_ARRAY3D_DESCRIPTOR shape{texels_in_a_row / 8, 8, rows, CU_AD_FORMAT_FLOAT, 4};
  return cuArray3DCreate(nullptr, &shape);
}

CUresult mipmap(std::size_t rows) {
  const CUDA_ARRAY3D_DESCRIPTOR shape{texels_in_a_row / 8, 8, rows, CU_AD_FORMAT_FLOAT, 4};
  return cuMipmappedArrayCreate(nullptr, &shape, 1);
}

CUresult allocation_node(std::size_t rows) {
  CUDA_MEM_ALLOC_NODE_PARAMS node{.bytesize = rows * kib * kib};
  return cuGraphAddMemAllocNode(nullptr, nullptr, nullptr, 0, &node);
}

void input_not_held() {
  fake::fail_copies_on_gpu();
  launch(load("large"), large_run());
  print_shared();
}

void output_not_held() {
  fake::Run run = large_run();
  run.effect = fake::fail_copies_on_gpu;
  repeat(2, load("large"), run);
  print_shared();
}

void dependent() {
  FakeFunction& kernel = load("fill");
  CUmodule module = nullptr;
  cuModuleLoadData(&module, gridtune::test::fill_ptx);
  fake::Run run = writing(allocate(16 * kib), 1000);
  run.manner = Manner::dependent;
  launch(kernel, run);
}

void disk_fills() {
  const fake::Run run = writing(allocate(kib), 2);
  launch(load("before"), run);
  fake::set_disk_full(true);
  launch(load("meanwhile"), run);
  FakeFunction& again = load("again");
  launch(again, run);
  fake::set_disk_full(false);
  launch(again, run);
}

void slow() {
  for (const std::uint64_t ms : {480, 300, 200, 100}) {
    launch(load("takes_" + std::to_string(ms)), lasting(ms * 1000));
  }
}

void CUPTIAPI profile(void* /*user*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/,
                      const void* /*data*/) {}

}  // namespace

int main(int /*count*/, char** words) {
  const std::map<std::string, void (*)()> programs{
      {"dense", dense},
      {"changing", changing},
      {"faulty", faulty},
      {"graph", graph},
      {"reloaded", reloaded},
      {"killed", killed},
      {"indirect", indirect},
      {"unreplayable", unreplayable},
      {"crowd", crowd},
      {"sizes", sizes},
      {"grows_heavy", grows_heavy},
      {"warms_up", warms_up},
      {"warms_up_early", warms_up_early},
      {"fifth_size", fifth_size},
      {"many_sizes", many_sizes},
      {"bulky", bulky},
      {"one_for_many", one_for_many},
      {"unloads_under_graphs", unloads_under_graphs},
      {"graph_grows_heavy", graph_grows_heavy},
      {"array", [] { greedy(array); }},
      {"array_3d", [] { greedy(array_3d); }},
      {"mipmap", [] { greedy(mipmap); }},
      {"allocation_node", [] { greedy(allocation_node); }},
      {"input_not_held", input_not_held},
      {"output_not_held", output_not_held},
      {"dependent", dependent},
      {"disk_fills", disk_fills},
      {"slow", slow}};
  if (std::getenv("FAKE_PROFILER") != nullptr) {
    cuptiSubscribe(nullptr, profile, nullptr);
  }
  fake::start();
  programs.at(words[1])();
  std::puts("done");
}
