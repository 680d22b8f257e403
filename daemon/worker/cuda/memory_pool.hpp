// Device memory that only grows, so that one size after another, and one kernel after another,
// allocate next to nothing.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>

namespace gridtune::worker {

/// Puts new memory behind reserved addresses.
void map_memory(std::uint64_t address, std::uint64_t bytes);

/// Mapped memory between two unmapped pages.
class Region {
 public:
  explicit Region(std::uint64_t least_bytes);
  Region(const Region&) = delete;
  Region& operator=(const Region&) = delete;
  ~Region();

  [[nodiscard]] std::uint64_t begin() const { return reserved_ + page_; }
  [[nodiscard]] std::uint64_t end() const { return begin() + bytes_; }
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  std::uint64_t page_ = 0;
  std::uint64_t bytes_ = 0;
  std::uint64_t reserved_ = 0;
};

/// What a region is for. The first six have one region for each buffer id.
enum class Use : std::uint8_t {
  working,
  pristine,
  expected,
  movements,
  unnudged,
  mirrored,
  results,
  eviction,
};

class MemoryPool {
 public:
  /// A region that is too small is replaced, which loses its contents and its addresses.
  const Region& reserve(Use use, std::uint32_t id, std::uint64_t bytes);
  /// Changes whenever addresses are lost.
  [[nodiscard]] std::uint64_t generation() const { return generation_; }
  void clear();
  /// An allocation past this limit fails as out of memory.
  void limit_to(std::optional<std::uint64_t> bytes) { limit_ = bytes; }

 private:
  void require_room(std::uint64_t bytes) const;

  std::optional<std::uint64_t> limit_;
  std::map<std::pair<Use, std::uint32_t>, Region> regions_;
  std::uint64_t generation_ = 0;
};

}  // namespace gridtune::worker
