// http_pair completing|silent: an HTTP client and its server on one ring. A request fails if its
// number ends in 7, and number 20 takes a tenth of a second. Silent sends skip their completions.
#include <liburing.h>
#include <netinet/in.h>

#include "scenario.h"

enum { REQUESTS = 40, BYTES = 128 };

static struct io_uring ring;

// The send comes last, so that the receive is waiting for it.
static void pass(int from, int to, const char* text, int is_silent) {
  char received[BYTES];
  io_uring_prep_recv(io_uring_get_sqe(&ring), to, received, sizeof received, 0);
  struct io_uring_sqe* send = io_uring_get_sqe(&ring);
  io_uring_prep_send(send, from, text, strlen(text), 0);
  if (is_silent) send->flags |= IOSQE_CQE_SKIP_SUCCESS;
  require(io_uring_submit_and_wait(&ring, is_silent ? 1 : 2) == 2, "io_uring_enter");
  io_uring_cq_advance(&ring, io_uring_cq_ready(&ring));
}

int main(int count, char** words) {
  const int is_silent = count > 1 && strcmp(words[1], "silent") == 0;
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t length = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
  require(bind(listener, (void*)&address, length) == 0 && listen(listener, 1) == 0 &&
              getsockname(listener, (void*)&address, &length) == 0 &&
              connect(client, (void*)&address, length) == 0,
          "connecting");
  const int server = accept(listener, NULL, NULL);
  require(io_uring_queue_init(8, &ring, 0) == 0, "io_uring_setup");
  for (int number = 0; number < REQUESTS; number++) {
    char text[BYTES];
    snprintf(text, sizeof text, "GET /n/%d HTTP/1.1\r\n\r\n", number);
    pass(client, server, text, is_silent);
    if (number == 20) usleep(100000);
    snprintf(text, sizeof text, "HTTP/1.1 %d X\r\nContent-Length: 2\r\n\r\nok",
             number % 10 == 7 ? 500 : 200);
    pass(server, client, text, is_silent);
  }
  return 0;
}
