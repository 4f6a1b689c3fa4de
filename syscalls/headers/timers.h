// Timer structs as the kernel reads them, whichever names its headers export.
#pragma once

#include "basic.h"

struct long_itimerspec {
  struct long_timespec it_interval;
  struct long_timespec it_value;
};

struct long_itimerval {
  struct long_timeval it_interval;
  struct long_timeval it_value;
};
