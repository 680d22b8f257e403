// A program for `gridtune run`. Each way of launching prints a digest of what it has computed.
#include <cuda.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

/// Each thread's count shows one that ran twice or not at all, and one past the end.
__global__ void count(unsigned* counts, int first, int end) {
  const int i = first + static_cast<int>((blockIdx.x * blockDim.x) + threadIdx.x);
  if (i < end) {
    counts[i] += i % 7 + 1;
  }
}

__global__ void count_all(unsigned* counts) {
  counts[(blockIdx.x * blockDim.x) + threadIdx.x] += 3;
}

__global__ void count_in_strides(unsigned* counts, int n) {
  for (int i = static_cast<int>((blockIdx.x * blockDim.x) + threadIdx.x); i < n;
       i += static_cast<int>(gridDim.x * blockDim.x)) {
    counts[i] += 5;
  }
}

__global__ void count_blocks(unsigned* counts) {
  counts[blockIdx.x] = threadIdx.x / blockDim.x + 1;
}

namespace {

constexpr int n = 1 << 22;
constexpr int block = 32;
constexpr int room = 4 * n;

int blocks_for(int items) { return (items + block - 1) / block; }

class Counts {
 public:
  Counts() {
    cudaMalloc(&data, room * sizeof(unsigned));
    cudaMemset(data, 0, room * sizeof(unsigned));
    cudaStreamCreate(&stream);
  }
  Counts(const Counts&) = delete;
  Counts& operator=(const Counts&) = delete;
  ~Counts() {
    std::vector<unsigned> all(room);
    const cudaError_t error =
        cudaMemcpy(all.data(), data, room * sizeof(unsigned), cudaMemcpyDeviceToHost);
    const auto mix = [](unsigned long long digest, unsigned each) {
      return (digest * 1'000'003) + each;
    };
    std::printf("%llx %d\n", std::accumulate(all.begin(), all.end(), 0ULL, mix), error);
    cudaFree(data);
  }

  void launch(int items) const { count<<<blocks_for(items), block, 0, stream>>>(data, 0, items); }

  unsigned* data = nullptr;
  cudaStream_t stream = nullptr;
};

void usual() {
  const Counts counts;
  for (int i = 0; i < 20; ++i) {
    counts.launch(n);
    count_all<<<blocks_for(n), block>>>(counts.data);
    count_in_strides<<<16, 64>>>(counts.data, n);
  }
}

void other_sizes() {
  const Counts counts;
  counts.launch(n + 77);
  counts.launch(n / 3);
  count_all<<<blocks_for(n) + 1, block>>>(counts.data);
  count_in_strides<<<7, 96>>>(counts.data, (3 * n) + 1);
}

/// Its grid is odd, so no larger block has the same total, and more threads would count more.
void in_chunks() {
  const Counts counts;
  count<<<blocks_for(n) + 1, block>>>(counts.data, 0, 2 * n);
}

void with_attributes() {
  const Counts counts;
  cudaLaunchAttribute attribute{.id = cudaLaunchAttributePriority};
  const cudaLaunchConfig_t config{blocks_for(n), block, 0, counts.stream, &attribute, 1};
  cudaLaunchKernelEx(&config, count, counts.data, 0, n);
  attribute = {.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  attribute.val.programmaticStreamSerializationAllowed = 1;
  cudaStreamSynchronize(counts.stream);
  cudaLaunchKernelEx(&config, count, counts.data, 0, n);
}

void refused() {
  const Counts counts;
  count<<<n / 2048, 2048>>>(counts.data, 0, n);
  std::printf("%d\n", cudaGetLastError());
  count<<<blocks_for(n), block, 1 << 20>>>(counts.data, 0, n);
  std::printf("%d\n", cudaGetLastError());
}

/// It halves a node's grid, and relies on the block that it finds there.
void in_graph() {
  const Counts counts;
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(counts.stream, cudaStreamCaptureModeGlobal);
  counts.launch(n);
  cudaStreamEndCapture(counts.stream, &graph);
  cudaGraphInstantiate(&executable, graph);
  for (int i = 0; i < 20; ++i) {
    cudaGraphLaunch(executable, counts.stream);
  }
  cudaGraphNode_t node = nullptr;
  std::size_t one = 1;
  cudaKernelNodeParams parameters{};
  cudaGraphGetNodes(graph, &node, &one);
  cudaGraphKernelNodeGetParams(node, &parameters);
  std::printf("%u x %u\n", parameters.gridDim.x, parameters.blockDim.x);
  parameters.gridDim.x = blocks_for(n) / 2;
  cudaGraphExecKernelNodeSetParams(executable, node, &parameters);
  cudaGraphLaunch(executable, counts.stream);
  cudaGraphExecUpdateResultInfo updated{};
  std::printf("%d\n", cudaGraphExecUpdate(executable, graph, &updated));
  cudaGraphLaunch(executable, counts.stream);
}

void after_reset() {
  Counts{}.launch(n);
  cudaDeviceReset();
  const Counts counts;
  count_blocks<<<blocks_for(n), block>>>(counts.data);
  counts.launch(n);
}

void on_threads() {
  const Counts counts;
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int part = 0; part < 4; ++part) {
    threads.emplace_back([&counts, part] {
      for (int i = 0; i < 300; ++i) {
        count<<<blocks_for(n), block, 0, cudaStreamPerThread>>>(counts.data, part * n,
                                                                (part + 1) * n);
      }
      cudaStreamSynchronize(cudaStreamPerThread);
    });
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
}

/// It takes nearly all memory that was free before a launch, of which a recording has copies.
void greedy() {
  const Counts counts;
  count_blocks<<<1, block>>>(counts.data);
  cudaDeviceSynchronize();
  std::size_t free = 0;
  std::size_t total = 0;
  cudaMemGetInfo(&free, &total);
  count_in_strides<<<16, 64>>>(counts.data, n);
  void* all = nullptr;
  std::printf("%d\n", cudaMalloc(&all, free - (room * sizeof(unsigned))));
  cudaFree(all);
}

/// It launches nothing, and takes most of the memory.
void hoarder() {
  std::size_t free = 0;
  std::size_t total = 0;
  cudaMemGetInfo(&free, &total);
  void* all = nullptr;
  cudaMalloc(&all, free - (room * sizeof(unsigned)));
}

#define DRIVER(function) driver<decltype(function)>(#function)

template <class Function>
Function* driver(const char* name) {
  void* found = nullptr;
  cudaGetDriverEntryPointByVersion(name, &found, CUDA_VERSION, cudaEnableDefault);
  return reinterpret_cast<Function*>(found);
}

/// One array is mapped in several pieces, as PyTorch's expandable segments are.
void in_pieces() {
  constexpr std::size_t bytes = n * sizeof(unsigned);
  constexpr std::size_t piece = bytes / 4;
  const Counts counts;
  const CUmemAllocationProp place{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                  .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  const CUmemAccessDesc access{place.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  CUdeviceptr array = 0;
  DRIVER(cuMemAddressReserve)(&array, bytes, 0, 0, 0);
  for (std::size_t at = 0; at < bytes; at += piece) {
    CUmemGenericAllocationHandle memory = 0;
    DRIVER(cuMemCreate)(&memory, piece, &place, 0);
    DRIVER(cuMemMap)(array + at, piece, 0, memory, 0);
  }
  DRIVER(cuMemSetAccess)(array, bytes, &access, 1);
  auto* const data = reinterpret_cast<unsigned*>(array);
  cudaMemset(data, 0, bytes);
  for (int i = 0; i < 20; ++i) {
    count<<<blocks_for(n), block>>>(data, 0, n);
  }
  cudaMemcpy(counts.data, data, bytes, cudaMemcpyDeviceToDevice);
}

/// For the benchmark: the host's time for a launch, in the best of many batches.
void cost() {
  const Counts counts;
  const auto time = [&counts](const char* name, auto launch) {
    constexpr int batch = 100;
    std::chrono::duration<double, std::nano> best{1e9};
    for (int round = 0; round < 60; ++round) {
      const auto start = std::chrono::steady_clock::now();
      for (int i = 0; i < batch; ++i) {
        launch(i);
      }
      best = std::min<decltype(best)>(best, std::chrono::steady_clock::now() - start);
      cudaStreamSynchronize(counts.stream);
    }
    std::printf("%s: %.0f ns\n", name, best.count() / batch);
  };
  time("untuned", [&](int) { count_blocks<<<1, block, 0, counts.stream>>>(counts.data); });
  time("served", [&](int) { counts.launch(n); });
  time("served, with another bound each time", [&](int i) {
    count<<<blocks_for(n), block, 0, counts.stream>>>(counts.data, 0, n - (i % block));
  });
}

}  // namespace

int main(int words, char** word) {
  const std::map<std::string, void (*)()> ways{{"usual", usual},
                                               {"other_sizes", other_sizes},
                                               {"in_chunks", in_chunks},
                                               {"with_attributes", with_attributes},
                                               {"refused", refused},
                                               {"in_graph", in_graph},
                                               {"after_reset", after_reset},
                                               {"on_threads", on_threads},
                                               {"greedy", greedy},
                                               {"hoarder", hoarder},
                                               {"in_pieces", in_pieces},
                                               {"cost", cost}};
  for (int i = 1; i < words; ++i) {
    ways.at(word[i])();
  }
}
