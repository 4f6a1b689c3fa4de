// The address space and its NUMA policy.
#include <linux/membarrier.h>
#include <linux/mempolicy.h>
#include <sys/uio.h>

#include "conformance.h"

enum { UNKNOWN_BIT = 1 << 20, TWO_PAGES = 2 * PAGE_BYTES };

static char* two_pages(int sharing) {
  char* pages = mmap(NULL, TWO_PAGES, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);
  require(pages != MAP_FAILED, "mmap");
  pages[0] = 1;
  return pages;
}

static void mappings(void) {
#ifdef __i386__
  const unsigned long old[] = {0, PAGE_BYTES, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0};
  SYS(mmap, old);
  SYS(mmap, BAD_POINTER);
  SYS(mmap2, 0, 0, -1, -1, BAD_FD, 0x100001);
#else
  SYS(mmap, 0, 0, -1, -1, BAD_FD, 3);
  SYS(mmap, 0, 0, UNKNOWN_BIT, 4, BAD_FD, 0);
#endif
  char* pages = two_pages(MAP_PRIVATE);
  SYS(mprotect, pages, PAGE_BYTES, PROT_READ | PROT_WRITE);
  SYS(mprotect, 1, 1, PROT_NONE);
  unsigned char resident[2];
  SYS(mincore, pages, PAGE_BYTES + 1, resident);
  SYS(mincore, 1, 1, resident);
  SYS(msync, pages, TWO_PAGES, MS_SYNC);
  SYS(msync, pages, 1, -1);
  for (int advice = 0; advice < 27; ++advice) SYS(madvise, 1, 0, advice);
  SYS(madvise, pages, PAGE_BYTES, MADV_WILLNEED);
  SYS(mremap, 1, 2, 3, -1, 5);
  SYS(mremap, 1, 2, 3, MREMAP_FIXED, 5);
  SYS(munmap, SYS(mremap, pages, TWO_PAGES, PAGE_BYTES, MREMAP_MAYMOVE), PAGE_BYTES);
  SYS(munmap, 1, 0);
  SYS(remap_file_pages, two_pages(MAP_SHARED), PAGE_BYTES, 0, 1, 0);
  SYS(remap_file_pages, 1, 2, 3, 4, -1);
  SYS(mseal, two_pages(MAP_PRIVATE), PAGE_BYTES, 0);
  SYS(mseal, 1, 2, -1);
  SYS(map_shadow_stack, 1, 2, -1);
}

static void locks_and_keys(void) {
  char* pages = two_pages(MAP_PRIVATE);
  SYS(mlock, pages, 1);
  SYS(mlock, PAGE_BYTES, 1);
  SYS(mlock2, pages, 1, MLOCK_ONFAULT);
  SYS(mlock2, pages, 1, UNKNOWN_BIT);
  SYS(munlock, pages, 1);
  SYS(munlock, PAGE_BYTES, 1);
  SYS(mlockall, MCL_FUTURE | MCL_ONFAULT);
  SYS(mlockall, -1);
  SYS(munlockall);
  const long key = SYS(pkey_alloc, 0, 0);
  SYS(pkey_alloc, -1, -1);
  SYS(pkey_mprotect, pages, PAGE_BYTES, PROT_READ, -1);
  SYS(pkey_mprotect, 1, 2, PROT_READ, 99);
  SYS(pkey_free, key);
  SYS(pkey_free, -1);
}

static void descriptors(void) {
  const int file =
      SYS(memfd_create, "a name that is longer than the limit on strings", MFD_CLOEXEC);
  SYS(memfd_create, "huge", -1);
  SYS(memfd_create, BAD_POINTER, 21 << 26);
  SYS(memfd_secret, 0);
  SYS(memfd_secret, -1);
  SYS(userfaultfd, O_CLOEXEC | 1);
  SYS(userfaultfd, UNKNOWN_BIT);
  const uint64_t range[] = {PAGE_BYTES, 10};
  uint64_t cached[5];
  SYS(cachestat, file, range, cached, 0);
  SYS(cachestat, BAD_FD, BAD_POINTER, cached, -1);
}

static void other_processes(void) {
  char from[] = "some bytes", to[20] = {0};
  const struct iovec source = {from, 10}, targets[] = {{to, 4}, {to + 4, 16}};
  SYS(process_vm_readv, getpid(), targets, 2, &source, 1, 0);
  SYS(process_vm_readv, getpid(), targets, 2, &source, 1, -1);
  SYS(process_vm_writev, getpid(), &source, 1, targets, 2, 0);
  SYS(process_vm_writev, getpid(), &source, 1, BAD_POINTER, 2, 0);
  const struct iovec page = {two_pages(MAP_PRIVATE), PAGE_BYTES};
  SYS(process_madvise, SYS(pidfd_open, getpid()), &page, 1, MADV_COLD, 0);
  SYS(process_madvise, BAD_FD, &page, 1, -1, -1);
  SYS(membarrier, MEMBARRIER_CMD_QUERY);
  SYS(membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
  SYS(membarrier, 0x200);
  SYS(membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_RSEQ, MEMBARRIER_CMD_FLAG_CPU, 0);
  SYS(membarrier, UNKNOWN_BIT, UNKNOWN_BIT);
}

static void policies(void) {
  char* pages = two_pages(MAP_PRIVATE);
  unsigned long nodes[32] = {1};
  int mode = 0;
  SYS(set_mempolicy, MPOL_BIND | MPOL_F_STATIC_NODES, nodes, 66);
  SYS(get_mempolicy, &mode, nodes, 1025, NULL, 0);
  SYS(get_mempolicy, &mode, NULL, 0, pages, MPOL_F_NODE | MPOL_F_ADDR);
  SYS(get_mempolicy, &mode, nodes, 3, NULL, -1);
  for (int bits = 0; bits < 3; ++bits) SYS(set_mempolicy, 9, nodes, bits);
  SYS(set_mempolicy, -1, BAD_POINTER, 2);
  SYS(set_mempolicy, MPOL_DEFAULT, NULL, 0);
  SYS(mbind, pages, PAGE_BYTES, MPOL_BIND, nodes, 2, MPOL_MF_MOVE);
  SYS(mbind, 1, 2, 6, nodes, 2, -1);
  SYS(set_mempolicy_home_node, pages, PAGE_BYTES, 0, 0);
  SYS(set_mempolicy_home_node, 1, 2, -1, -1);
  SYS(migrate_pages, 0, 2, nodes, nodes);
  SYS(migrate_pages, -1, 70, nodes, BAD_POINTER);
  const void* addresses[] = {pages, NULL};
  int status[2] = {0};
  SYS(move_pages, 0, 2, addresses, NULL, status, 0);
  SYS(move_pages, 0, 2, addresses, status, status, -1);
}

int main(void) {
  mappings();
  locks_and_keys();
  descriptors();
  other_processes();
  policies();
}
