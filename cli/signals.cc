#include "cli/signals.h"

#include <pthread.h>

#include <atomic>
#include <csignal>

namespace nearbound {
namespace {

pthread_t main_thread;
std::atomic<bool> caught = false;

// Threads that a library started before main() do not share its signal mask, so
// what reaches them is passed on.
void OnSignal(int number) {
  if (pthread_equal(pthread_self(), main_thread) == 0) {
    pthread_kill(main_thread, number);
    return;
  }
  caught = true;
  std::signal(SIGINT, SIG_DFL);
}

sigset_t StopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  return signals;
}

}  // namespace

void CatchStopSignals() {
  main_thread = pthread_self();
  std::signal(SIGINT, OnSignal);
  std::signal(SIGTERM, OnSignal);
}

absl::Status CheckStopSignals() {
  return caught ? absl::CancelledError("interrupted") : absl::OkStatus();
}

void BlockStopSignals() {
  const sigset_t signals = StopSignals();
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  CatchStopSignals();
}

void BlockReloadSignal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  main_thread = pthread_self();
  std::signal(SIGHUP, OnSignal);
}

void WaitForStopSignal(const std::function<void()>& reload) {
  BlockStopSignals();
  sigset_t signals = StopSignals();
  if (reload) sigaddset(&signals, SIGHUP);
  int number = 0;
  while (!caught && sigwait(&signals, &number) == 0 && number == SIGHUP) {
    reload();
  }
}

}  // namespace nearbound
