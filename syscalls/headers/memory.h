// Structs that the kernel's headers lack.
#pragma once

struct mmap_arguments {
  unsigned long addr, length, prot, flags, fd, offset;
};

struct cached_range {
  __u64 off, len;
};

struct cached_pages {
  __u64 nr_cache, nr_dirty, nr_writeback, nr_evicted, nr_recently_evicted;
};
