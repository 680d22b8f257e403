#include "tests/client/lib/default_stream_launches.hpp"

const gridtune::test::Launches gridtune::test::LAUNCHES{
    [](const Kernel<float*, std::size_t>& kernel) { kernel.launch(1, nullptr, nullptr, 1); },
    [](const ServedKernel& kernel, void* stream) { kernel.launch(1, stream, 1.0F); },
    [](const ServedKernel& kernel) { kernel.set_variable("offset", "abcd", 4); }};
