// Loads, stores and asynchronous copies by threads.
#include <cstring>

#include "runtime/devices/host/instructions.hpp"
#include "runtime/devices/host/machine.hpp"

namespace gemmsmith::host {
namespace {

void check_alignment(const char* instruction, const void* address, int bytes) {
  const i64 begin = range_of(address, bytes).begin;
  if ((begin & (bytes - 1)) != 0) fault("{} of {} bytes at {:#x} is misaligned", instruction, bytes, begin);
}

}  // namespace

GlobalMemory& global_memory_for(const Thread& self, const char* instruction) {
  const Grid& grid = self.machine->grid();
  GlobalMemory* const memory = self.prior_grid_done ? grid.memory : grid.settled_memory;
  if (memory == nullptr) fault("{} comes before this thread's wait_for_prior_grid", instruction);
  return *memory;
}

void check_global_load(Thread& self, const void* address, int bytes) {
  constexpr const char* instruction = "load_global";
  check_alignment(instruction, address, bytes);
  global_memory_for(self, instruction).check_load(instruction, address, bytes);
}

void check_global_store(Thread& self, const void* address, int bytes) {
  constexpr const char* instruction = "store_global";
  check_alignment(instruction, address, bytes);
  global_memory_for(self, instruction).check_store(instruction, address, bytes);
}

const void* shared_to_load(Thread& self, SharedAddress address, int bytes) {
  return self.block->shared.to_load("load_shared", address, bytes, self.index);
}

void* shared_to_store(Thread& self, SharedAddress address, int bytes) {
  return self.block->shared.to_store("store_shared", address, bytes, self.index);
}

kernels::Word load_shared_of(Thread& self, int rank, SharedAddress address) {
  constexpr const char* instruction = "load_shared_of";
  SharedMemory& shared = peer_block(self, instruction, rank).shared;
  kernels::Word word;
  std::memcpy(&word, shared.to_inspect(instruction, shared.mapped(address), sizeof(word)), sizeof(word));
  return word;
}

void copy_async(Thread& self, SharedAddress target, const void* source, int bytes, int source_bytes) {
  constexpr const char* instruction = "copy_async";
  if (source_bytes < 0 || source_bytes > bytes) fault("copy_async of {} bytes reads {}", bytes, source_bytes);
  check_alignment(instruction, source, bytes);
  // A GPU's memory checker takes a copy of any bytes for a read of all of them.
  if (source_bytes > 0) global_memory_for(self, instruction).check_load(instruction, source, bytes);
  std::memset(self.block->shared.to_store(instruction, target, bytes, self.index), poison_byte, bytes);
  self.copies.push({target, source, bytes, source_bytes});
}

void wait_for_copies(Thread& self, int pending) {
  self.copies.drain(pending, [&](const Copy& copy) {
    std::byte* const target = self.block->shared.to_store("copy_async", copy.target, copy.bytes, self.index);
    std::memset(target, 0, copy.bytes);
    if (copy.source_bytes > 0) std::memcpy(target, copy.source, copy.source_bytes);
  });
}

}  // namespace gemmsmith::host
