#include <pthread.h>
#include <stddef.h>

void waitInGo(void);

void call_back(void) { waitInGo(); }

static void* call_from_thread(void* unused) {
  waitInGo();
  return unused;
}

void start_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, call_from_thread, NULL);
}
