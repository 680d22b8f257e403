#include "daemon/catalog/store_gate.hpp"

#include <utility>

namespace gridtune {

void StoreGate::close(StoreAccess allowed) {
  before_closing_();
  allowed_ = allowed;
}

void StoreGate::open() {
  allowed_ = StoreAccess::writes;
  resume();
}

void StoreGate::run(StoreAccess access, Task task) {
  if (access == StoreAccess::writes ? idle() : allows(access)) {
    task();
  } else {
    waiting_.push_back(std::move(task));
  }
}

Host::Task StoreGate::gated(Task task) {
  return [this, task = std::move(task)]() mutable { run(StoreAccess::writes, std::move(task)); };
}

void StoreGate::resume() {
  if (waiting_.empty() || std::exchange(resuming_, true)) {
    return;
  }
  host_.post([this] {
    resuming_ = false;
    if (!is_closed()) {
      const Task task = std::move(waiting_.front());
      waiting_.pop_front();
      resume();
      task();
    }
  });
}

}  // namespace gridtune
