// Epilogues for a tile whose sum is shared among several blocks, and the kernel that finishes stream-K's tiles.
//
// Each block sets its sums down as its threads hold them, subtile after subtile. Whoever finishes a subtile has the
// same threads pick up their own words from every block and add them in a fixed order, so no layout is involved.
#pragma once

#include "../numbers.hpp"
#include "orders/stream.hpp"

namespace gemmsmith::kernels {

/// One subtile of a tile's sums. To an epilogue it looks like an atom whose first subtile that is.
template <class Config, class Atom>
class SubtileSums {
  using Map = typename Atom::Map;
  static constexpr int threads = Config::spec.consumer_threads();
  static constexpr int subtiles = Config::spec.subtiles;
  static constexpr int subtile_columns = Map::columns / subtiles;

 public:
  using Sum = typename Atom::Sum;
  static constexpr int per_word = sizeof(Word) / sizeof(Sum);
  static constexpr int words = Map::rows * subtile_columns / per_word;
  static constexpr int tile_bytes = subtiles * words * threads * sizeof(Word);

  GS_DEVICE explicit SubtileSums(int thread) : thread_(thread) {}

  /// Calls `store(offset, word)` for all of a thread's sums.
  template <class Store>
  static GS_DEVICE void set_down(const Atom& atom, int thread, const Store& store) {
    GS_UNROLL
    for (int word = 0; word < subtiles * words; ++word) {
      Run run;
      GS_UNROLL
      for (int e = 0; e < per_word; ++e) {
        const int number = word % words * per_word + e;
        run.at[e] = atom.at(number / subtile_columns, word / words * subtile_columns + number % subtile_columns);
      }
      store(offset_of(word, thread), bit_cast<Word>(run));
    }
  }

  /// Adds one block's sums, of which `load(offset)` gives a word.
  template <class Load>
  GS_DEVICE void add(int subtile, const Load& load) {
    GS_UNROLL
    for (int word = 0; word < words; ++word) {
      const auto run = bit_cast<Run>(load(offset_of(subtile * words + word, thread_)));
      GS_UNROLL
      for (int e = 0; e < per_word; ++e) sums_[word * per_word + e] = sums_[word * per_word + e] + run.at[e];
    }
  }

  [[nodiscard]] GS_DEVICE Sum at(int i, int j) const { return sums_[i * subtile_columns + j]; }

 private:
  using Run = Vector<Sum, per_word>;

  static GS_DEVICE u32 offset_of(int word, int thread) { return (word * threads + thread) * sizeof(Word); }

  Sum sums_[words * per_word] = {};
  int thread_;
};

/// The blocks of a cluster each have a part of one tile's sum, and no other work. They leave their sums where their
/// stages were, and block `p` finishes subtile `p` from the shared memory of all.
template <class Config, class Atom, class Staged>
class ClusterEpilogue : public Staged {
  static constexpr int blocks = Config::spec.cluster_k;
  static constexpr int subtiles = Config::spec.subtiles;
  static constexpr bool buffers_on_stages = Config::spec.producers == 0;
  using Sums = SubtileSums<Config, Atom>;

 public:
  using Staged::Staged;
  static constexpr int fetches = min_of(Staged::fetches, 1);

  GS_DEVICE bool prepare(const Work& work) {
    return rank() < subtiles && Staged::prepare(Staged::from_subtile(work, rank()));
  }

  GS_DEVICE void fetch(const Work& work, int /*number*/) { Staged::fetch(Staged::from_subtile(work, rank()), 0); }

  GS_DEVICE void store(const Work& work, const Atom& atom) {
    this->sync_storer();  // no warp still reads a stage
    Sums::set_down(atom, this->thread(), [](u32 offset, Word word) { store_shared(shared_base() + offset, word); });
    arrive_cluster_with_stores();
    wait_cluster();
    Sums sums(this->thread());
    if (rank() < subtiles) {
      GS_UNROLL
      for (int block = 0; block < blocks; ++block) {
        sums.add(rank(), [&](u32 offset) { return load_shared_of(block, shared_base() + offset); });
      }
    }
    // A block's sums must stay until its peers have read them.
    arrive_cluster_with_stores();
    if constexpr (buffers_on_stages) wait_cluster();
    if (rank() < subtiles) this->store_first_subtile(Staged::from_subtile(work, rank()), sums);
    if constexpr (!buffers_on_stages) wait_cluster();
  }

 private:
  static GS_DEVICE int rank() { return BandOrder<Config>::rank_k(); }
};

/// Stream-K: whole tiles leave as usual, and parts of the tail's tiles go to their slots in workspace.
template <class Config, class Atom, class Staged>
class StreamEpilogue : public Staged {
  using Sums = SubtileSums<Config, Atom>;

 public:
  using Staged::Staged;

  GS_DEVICE bool prepare(const Work& work) { return work.slot == Work::whole && Staged::prepare(work); }

  GS_DEVICE void store(const Work& work, const Atom& atom) {
    if (work.slot == Work::whole) return Staged::store(work, atom);
    char* const slot = this->arguments().tail.sums + i64{work.slot} * Sums::tile_bytes;
    Sums::set_down(atom, this->thread(), [&](u32 offset, Word word) { store_global(slot + offset, word); });
  }
};

/// The kernel after one with a `StreamEpilogue`. A work item is one subtile of one of the tail's tiles.
template <class Config, class Order, class Atom, class Staged>
class TailKernel {
  static constexpr int cluster = Config::spec.cluster();
  static constexpr int subtiles = Config::spec.subtiles;
  static constexpr int barriers = Config::spec.shared.barriers;
  using Sums = SubtileSums<Config, Atom>;

 public:
  using Arguments = typename Order::Arguments;
  static constexpr int threads = Config::spec.consumer_threads();
  static constexpr int blocks_per_sm = 1;

  static GS_DEVICE void run(const Arguments& args) {
    const int thread = thread_index();
    const int subtile = Order::first_item() % subtiles;
    const int tile = Order::first_item() / subtiles;
    const Work work = Staged::from_subtile(Order::whole_work(args.tail.first_item + tile, args), subtile);
    if (thread == 0) Staged::set_up(args, shared_base() + barriers);
    if constexpr (Config::spec.producers > 0) fence_barrier_init();
    sync_block();
    release_next_grid();
    wait_for_prior_grid();
    if (!work.stores) return;

    Staged epilogue(args, shared_base() + barriers, 0, thread);
    if (epilogue.prepare(work)) epilogue.fetch(work, 0);
    Sums sums(thread);
    const StepRange shares = Order::shares_of(tile, args);
    GS_ROLLED
    for (int share = shares.first; share < shares.first + shares.count; ++share) {
      const char* const slot = args.tail.sums + i64{Order::slot_of(share, tile)} * Sums::tile_bytes;
      sums.add(subtile, [&](u32 offset) { return load_global<Word>(slot + offset); });
    }
    epilogue.store_first_subtile(work, sums);
    epilogue.finish();
  }
};

}  // namespace gemmsmith::kernels
