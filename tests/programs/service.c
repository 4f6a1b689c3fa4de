// A server with many threads that wait for work, and some that are stuck in a request.
#include <arpa/inet.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#include "scenario.h"

#define FRAME __attribute__((noinline)) static

static pthread_mutex_t queue_lock, accounts;
static pthread_cond_t work_came, answer_came;
static pthread_barrier_t accounts_are_held;

static void spawn(void* (*part)(void*), void* argument) {
  pthread_t thread;
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 256 << 10);
  require(pthread_create(&thread, &small, part, argument) == 0, "pthread_create");
}

static int listener(void) {
  const struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const int fd = socket(AF_INET, SOCK_STREAM, 0);
  require(bind(fd, (const void*)&address, sizeof address) == 0 && listen(fd, 1) == 0, "listen");
  return fd;
}

static int silent_peer(void) {
  int ends[2];
  require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
  return ends[0];
}

FRAME void watch(int fd) {
  struct epoll_event event = {.events = EPOLLIN};
  const int set = epoll_create1(0);
  epoll_ctl(set, EPOLL_CTL_ADD, fd, &event);
  epoll_wait(set, &event, 1, -1);
}

FRAME void queue_pop(void) {
  pthread_mutex_lock(&queue_lock);
  pthread_cond_wait(&work_came, &queue_lock);
}

FRAME void charge_card(void) {
  pthread_mutex_lock(&queue_lock);
  pthread_cond_wait(&answer_came, &queue_lock);
}

FRAME void load_user(void) { poll(&(struct pollfd){silent_peer(), POLLIN}, 1, -1); }

FRAME void* worker(void* job) {
  prctl(PR_SET_NAME, job ? "busy" : "idle");
  job ? ((void (*)(void))job)() : queue_pop();
  return NULL;
}

FRAME void* acceptor(void* unused) {
  accept(listener(), NULL, NULL);
  return unused;
}

FRAME void* reactor(void* holds_lock) {
  if (holds_lock) {
    prctl(PR_SET_NAME, "holder");
    pthread_mutex_lock(&accounts);
    pthread_barrier_wait(&accounts_are_held);
  }
  watch(eventfd(0, 0));
  return NULL;
}

FRAME void ask_cache(void) { watch(silent_peer()); }

FRAME void post_entry(void) {
  pthread_barrier_wait(&accounts_are_held);
  pthread_mutex_lock(&accounts);
}

static void idle(long count) {
  while (count-- > 0) spawn(worker, NULL);
  spawn(acceptor, NULL);
  spawn(reactor, NULL);
  pause();
}

static void stuck(long count) {
  pthread_barrier_init(&accounts_are_held, NULL, 2);
  spawn(reactor, &accounts);
  void (*const jobs[])(void) = {post_entry, load_user, ask_cache, charge_card, charge_card};
  for (size_t i = 0; i < sizeof jobs / sizeof *jobs; i++) spawn(worker, (void*)jobs[i]);
  idle(count);
}

// Each depth makes another stack.
FRAME void* nap(void* depth) {
  depth ? (void)nap((char*)depth - 1) : (void)sleep(1000);
  return NULL;
}

static void varied(long count) {
  while (count-- > 0) spawn(nap, (void*)count);
  spawn(worker, (void*)load_user);
  pause();
}

static void master(long count) {
  while (count-- > 0 && fork() != 0) continue;
  pause();
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"idle", idle}, {"stuck", stuck}, {"varied", varied}, {"master", master}, {}};
  return run_scenario(scenarios, argc, argv);
}
