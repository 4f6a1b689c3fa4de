#include "pfx/capture/relief.hpp"

#include <pthread.h>
#include <unistd.h>

#include "pfx/capture/priority.hpp"

namespace pfx {

Relief::Relief(std::function<bool()> work) : work_(std::move(work)) {
  std::promise<pid_t> running;
  std::future<pid_t> tid = running.get_future();
  thread_ = std::async(std::launch::async, [this, running = std::move(running)]() mutable {
    pthread_setname_np(pthread_self(), "pfx-relief");
    running.set_value(gettid());
    serve();
  });
  tid_ = tid.get();
}

void Relief::dismiss() {
  if (!is_dismissed_) give_largest_share(tid_);  // others will wait for it to end
  is_dismissed_ = true;
  called_.raise();
}

void Relief::call(bool in_real_time) const {
  if (in_real_time) give_real_time(tid_);
  give_largest_share(tid_);
  called_.raise();
}

// An exception ends the program, since call() must never meet a tid that another thread now has.
void Relief::serve() noexcept {
  for (DutyLimit duty(4); !is_dismissed_; duty.rest_if_due()) {
    called_.wait(-1);
    called_.take();
    while (!is_dismissed_ && work_()) duty.rest_if_due();
    leave_real_time();
  }
}

}  // namespace pfx
