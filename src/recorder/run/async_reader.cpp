#include "recorder/run/async_reader.h"

#include <atomic>
#include <stdexcept>
#include <string>
#include <utility>

#include "os/self.h"

namespace autometric {
namespace {

constexpr std::int64_t hour_ns = 3'600'000'000'000;
constexpr std::int64_t exit_patience_ns = 50'000'000;
constexpr std::int64_t exit_poll_ns = 100'000;

}  // namespace

struct AsyncReader::Shared {
  std::unique_ptr<Task> task;
  os::WakeEvent request;
  os::WakeEvent response;
  std::atomic<bool> busy{false};
  std::atomic<bool> stopping{false};
  std::atomic<int> holders{2};
  std::int64_t cost_ns = 0;
};

AsyncReader::AsyncReader(std::unique_ptr<Task> task) : owner_(os::own_pid()) {
  auto shared = std::make_unique<Shared>();
  shared->task = std::move(task);
  const std::string failure = os::start_thread(serve, shared.get());
  if (!failure.empty()) throw std::runtime_error(failure);
  shared_ = shared.release();
}

AsyncReader::~AsyncReader() {
  // A fork has no such thread, and the events' locks may be held for good.
  if (os::own_pid() != owner_) return;
  shared_->stopping = true;
  shared_->request.ring();

  // Be the one to delete it if possible: free() on the other thread would
  // reserve an arena.
  const std::int64_t deadline = os::steady_ns() + exit_patience_ns;
  while (shared_->holders > 1 && os::steady_ns() < deadline) {
    shared_->response.wait_until(os::steady_ns() + exit_poll_ns);
  }
  if (--shared_->holders == 0) delete shared_;
}

bool AsyncReader::busy() const { return shared_->busy; }

void AsyncReader::ask() {
  shared_->busy = true;
  shared_->request.ring();
}

bool AsyncReader::wait_until(std::int64_t deadline_ns) {
  while (busy() && os::steady_ns() < deadline_ns) {
    shared_->response.wait_until(deadline_ns);
  }
  return !busy();
}

std::int64_t AsyncReader::cost_ns() const { return shared_->cost_ns; }

void* AsyncReader::serve(void* argument) {
  auto* const shared = static_cast<Shared*>(argument);
  while (!shared->stopping) {
    if (!shared->busy) {
      shared->request.wait_until(os::steady_ns() + hour_ns);
      continue;
    }
    const std::int64_t before = os::thread_cpu_ns().value_or(0);
    shared->task->run();
    shared->cost_ns = os::thread_cpu_ns().value_or(before) - before;
    shared->busy = false;
    shared->response.ring();
  }
  shared->task->finish();
  if (--shared->holders == 0) delete shared;
  return nullptr;
}

}  // namespace autometric
