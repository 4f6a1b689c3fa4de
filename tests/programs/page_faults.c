// Takes major page faults on ./cold.bin, and prints "TID ADDRESS OFFSET" for each that the kernel
// has counted. It has a 32-bit twin.
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "scenario.h"

enum { SKIPPED_PAGES = 3, PAGES_OF_A_THREAD = 16, MOST_THREADS = 32 };

static long page;
static int file;
static char* mapping;

static void make_cold(long pages) {
  require(madvise(mapping, pages * page, MADV_DONTNEED) == 0, "madvise");
  require(posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED) == 0, "fadvise");
}

static void map_cold(long pages) {
  page = sysconf(_SC_PAGESIZE);
  file = open("cold.bin", O_RDONLY);
  mapping = mmap(0, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, SKIPPED_PAGES * page);
  require(mapping != MAP_FAILED, "mmap");
  require(madvise(mapping, pages * page, MADV_RANDOM) == 0, "madvise");
  make_cold(pages);
}

static long major_faults(void) {
  struct rusage usage;
  require(getrusage(RUSAGE_THREAD, &usage) == 0, "getrusage");
  return usage.ru_majflt;
}

static void tell_if_major(long faults_before, const char* place) {
  if (major_faults() == faults_before) return;
  dprintf(1, "%d %lu %ld\n", gettid(), (unsigned long)place,
          (long)(place - mapping) + SKIPPED_PAGES * page);
}

__attribute__((noinline)) static void* touch_pages(void* first) {
  for (long index = 0; index < PAGES_OF_A_THREAD; index++) {
    const char* place = (char*)first + index * (page + 7);
    const long before = major_faults();
    (void)*(const volatile char*)place;
    tell_if_major(before, place);
  }
  return NULL;
}

static void touch(long rounds) {
  map_cold(PAGES_OF_A_THREAD);
  mark(1000);
  touch_pages(mapping);
  mark(1001);
  for (; rounds > 1; rounds--) {
    make_cold(PAGES_OF_A_THREAD);
    touch_pages(mapping);
  }
}

// Keeps the kernel's tree of mappings changing, and several levels deep.
static void* remap(void* unused) {
  static void* areas[500];
  for (unsigned turn = 0;; turn++) {
    void** area = &areas[turn % 500];
    if (*area) munmap(*area, page);
    *area = mmap(0, page, turn % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
  return unused;
}

static void threads(long count) {
  pthread_t all[MOST_THREADS + 1];
  require(count <= MOST_THREADS, "too many threads");
  map_cold(count * PAGES_OF_A_THREAD);
  require(pthread_create(&all[count], NULL, remap, NULL) == 0, "pthread_create");
  for (long index = 0; index < count; index++) {
    char* first = mapping + index * PAGES_OF_A_THREAD * page;
    require(pthread_create(&all[index], NULL, touch_pages, first) == 0, "pthread_create");
  }
  for (long index = 0; index < count; index++) pthread_join(all[index], NULL);
}

__attribute__((noinline)) static void read_into_cold_page(long unused) {
  (void)unused;
  map_cold(1);
  const long before = major_faults();
  require(read(0, mapping, 5) == 5, "read");
  tell_if_major(before, mapping);
  pause();  // A tracer that has just attached may not have read its mappings yet.
}

int main(int argc, char** argv) {
  static const struct scenario scenarios[] = {
      {"touch", touch}, {"threads", threads}, {"read", read_into_cold_page}, {0}};
  return run_scenario(scenarios, argc, argv);
}
