// Threads that only wait, for bench/record.R.
#include <pthread.h>
#include <unistd.h>

static void* idle(void* nothing) {
  for (;;) pause();
  return nothing;
}

void start_threads(const int* count) {
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 18);
  pthread_t thread;
  for (int i = 0; i < *count; ++i) pthread_create(&thread, &small, idle, NULL);
}
