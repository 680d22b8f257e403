// A recording as a file: JSON, gzipped if its name ends in .gz. docs/internals/formats.md has the
// layout.
#pragma once

#include <cstdint>

#include "client/system/files/whole_file.hpp"
#include "daemon/tuning/measure/recording.hpp"

namespace gridtune {

class DocumentWriter;

/// A replay holds its recording in memory, at about 350 bytes for each measurement.
inline constexpr std::uint64_t max_replayed_measurements = 2'500'000;

/// Starts a kernel, whose sizes `add_recorded_size` adds. The sizes in `kernel` are not written.
void begin_recorded_kernel(DocumentWriter& document, const RecordedKernel& kernel);
void add_recorded_size(DocumentWriter& document, const RecordedSize& recorded);

/// Takes plain JSON too. Throws `Error` unless the search can rely on all that the file holds.
Recording read_recording(const OpenFile& file);

}  // namespace gridtune
