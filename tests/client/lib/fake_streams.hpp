// The fake driver's streams. They run nothing, and know which work CUDA would order after which.
// A piece of work is a number. A stream is a small number too: 1 is the legacy stream, and 2 the
// per-thread stream.
#pragma once

#include <cstdint>

extern "C" {
std::uintptr_t fake_create_stream(int non_blocking);
int fake_add_work(std::uintptr_t stream);
/// The latest launch or copy.
int fake_last_work();
std::uintptr_t fake_stream_of(int work);
int fake_follows(int later, int earlier);

void fake_begin_capture(std::uintptr_t stream);
/// Returns whether the capture kept CUDA's rules.
int fake_end_capture();
int fake_is_captured(int work);

int fake_live_events();
}
