// Built, with libgridtune's sources, under ThreadSanitizer, which fails the test at any data race.
#include <sys/socket.h>

#include <atomic>
#include <thread>

#include "client/system/socket_address.hpp"
#include "tests/client/lib/library.hpp"

namespace gridtune {
namespace {

TEST_F(Library, QueriesThatRaceWithPublishingSeeWholeWinners) {
  constexpr int n = 100'000'000;  // enough to reach every cap
  const FileDescriptor demand{::socket(AF_UNIX, SOCK_DGRAM, 0)};
  ASSERT_EQ(::bind(demand.get(), SocketAddress{folder_ / "demand"}.get(), SocketAddress::length()),
            0);
  const auto publish_kth = [this](unsigned k) {
    publish({{n, {n, 2 * n}, Policy::capped(32 * k, k)}});
  };
  publish_kth(1);
  const Handle handle = open();
  std::atomic<std::uint32_t> seen = 0;
  std::vector<std::jthread> readers(3);
  for (auto& reader : readers) {
    reader = std::jthread{[&](const std::stop_token& stop) {
      for (unsigned i = 0; !stop.stop_requested(); ++i) {
        const Answer answer = i % 16 == 0 ? fresh_query(handle, n) : handle.query(n);
        EXPECT_EQ(answer.grid.x * 32, answer.block.x * card.sm_count);
        EXPECT_EQ(handle.query(1 << (i % 19)).origin, Origin::default_launch);
        EXPECT_EQ(handle.explain(), "");
        // Relaxed, so that the test lends the library no ordering that it lacks.
        seen.store(answer.block.x, std::memory_order_relaxed);
        std::this_thread::yield();
      }
    }};
  }
  for (unsigned round = 1; round < 60; ++round) {
    const unsigned k = 1 + (round % 30);
    publish_kth(k);
    while (seen.load(std::memory_order_relaxed) != 32 * k) {
      std::this_thread::yield();
    }
  }
}

TEST_F(Library, NoAnswerChangesOnceFreezeHasReturned) {
  const Handle handle = open();
  std::atomic<unsigned> queries = 0;
  const std::jthread reader{[&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      static_cast<void>(handle.query(1000));
      ++queries;
    }
  }};
  for (unsigned round = 0; round < 300; ++round) {
    publish({{1000, {1000, 1000}, Policy::exact(32 * (1 + (round % 30)))}});
    handle.freeze(false);  // The reader's next query reads the new table.
    for (unsigned pause = 0; pause < round % 8; ++pause) {
      std::this_thread::yield();
    }
    handle.freeze();
    const Answer frozen = handle.query(1000);
    for (const unsigned before = queries; queries < before + 2;) {
      std::this_thread::yield();
    }
    ASSERT_EQ(handle.query(1000).block, frozen.block) << "in round " << round;
  }
}

}  // namespace
}  // namespace gridtune
