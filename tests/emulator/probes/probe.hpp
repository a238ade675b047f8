// A probe is a small kernel that exercises some instructions and writes what it saw to D.
#pragma once

#include "intrinsics.hpp"

namespace gemmsmith::kernels {

template <class Settings, int Threads>
struct Probe {
  struct Arguments {
    TensorMap maps[2];
    const char* a;
    const char* b;
    char* d;
    Settings settings;
  };
  static constexpr int threads = Threads;
  static constexpr int blocks_per_sm = 1;
};

struct NoSettings {
  int unused;
};

template <class T>
GS_DEVICE T get(const char* data, i64 index) {
  return load_global<T>(data + index * sizeof(T));
}

template <class T>
GS_DEVICE void put(char* data, i64 index, const T& value) {
  store_global(data + index * sizeof(T), value);
}

/// By the whole block, ready for threads and for the async proxy.
GS_DEVICE void fill_shared(const char* data, int bytes, int threads) {
  for (int word = thread_index(); word < bytes / 16; word += threads) {
    store_shared(shared_base() + 16 * word, get<Word>(data, word));
  }
  fence_async_proxy();
  sync_block();
}

GS_DEVICE void dump_shared(char* data, int bytes, int threads) {
  for (int word = thread_index(); word < bytes / 16; word += threads) {
    put(data, word, load_shared<Word>(shared_base() + 16 * word));
  }
}

GS_DEVICE void sync_cluster() {
  arrive_cluster();
  wait_cluster();
}

/// By the whole cluster.
GS_DEVICE void set_up_barrier(SharedAddress barrier, int arrivals) {
  if (thread_index() == 0) {
    barrier_init(barrier, arrivals);
    fence_barrier_init();
  }
  sync_block();
  sync_cluster();
}

}  // namespace gemmsmith::kernels
