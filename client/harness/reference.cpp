#include "client/harness/reference.hpp"

#include "client/harness/tables.hpp"

namespace gemmsmith::harness {
namespace {

// Enough to keep a large GPU busy.
constexpr i64 wanted_threads = i64{1} << 18;
constexpr i64 wanted_tiles = 512;

constexpr i64 min_slice_terms = 256;                   // a shorter slice costs more to store than to sum
constexpr i64 max_products_of_a_block = i64{1} << 21;  // among many pieces, a smaller one is not worth a launch
constexpr i64 max_checked_pieces = 8;

i64 entries_of(const Piece& piece) {
  return size_of(piece.geometry.outputs) * parts_of(piece.geometry.types[operand_d]);
}

bool has_long_sum(const Geometry& geometry) {
  return geometry.used[operand_a] && size_of(geometry.terms) > max_checked_terms;
}

class Reference {
 public:
  Reference(Testbed& testbed, const Sources& sources)
      : testbed_(testbed), tables_(testbed), sources_(sources), elements_(sources.elements) {}

  Memory compute(const std::vector<Piece>& pieces) && {
    if (std::ranges::any_of(pieces, [](const Piece& piece) { return piece.geometry.used[operand_a]; })) {
      for (const Operand input : {operand_a, operand_b}) derive(input);
    }
    i64 entries = 0;
    for (const Piece& piece : pieces) entries += entries_of(piece);
    Memory results = testbed_.allocate(entries * i64{sizeof(double)});
    testbed_.set_bytes(results.get(), 0, entries * i64{sizeof(double)});

    std::vector<ScalePass> scalings;
    auto* sums = reinterpret_cast<double*>(results.get());
    for (const Piece& piece : pieces) {
      const Geometry& geometry = piece.geometry;
      const Space outputs = tables_.space_of(geometry.outputs);
      if (geometry.used[operand_a]) sum(piece, outputs, sums, pieces.size() > 1);
      scalings.push_back({elements_of(piece, operand_c), elements_of(piece, operand_bias), outputs, geometry.alpha,
                          geometry.beta, geometry.activation, geometry.scale_d, sums, geometry.hermitian, piece.side});
      sums += entries_of(piece);
    }
    tables_.run_all(small_sums_);
    tables_.run_all(scalings);

    const i64 checks = std::min(std::ssize(pieces), max_checked_pieces);
    for (i64 check = 0; check < checks; ++check) {
      const i64 i = check * (std::ssize(pieces) - 1) / std::max<i64>(checks - 1, 1);
      if (!has_long_sum(pieces[i].geometry)) SpotCheck{testbed_, pieces[i], sources_}.check_results(scalings[i].sums);
    }
    testbed_.synchronize();
    return results;
  }

 private:
  void derive(Operand input) {
    const std::optional<Derived>& derived = sources_.derived[input];
    if (!derived) return;
    const Type type = is_complex(derived->type) ? Type::c128 : Type::f64;
    dense_[input] = testbed_.allocate(derived->size * bytes_of(type));
    elements_[input] = {type, dense_[input].get()};
    testbed_.run(DerivePass{*derived, reinterpret_cast<double*>(dense_[input].get())}, derived->size);
  }

  [[nodiscard]] Elements elements_of(const Piece& piece, Operand operand) const {
    if (!piece.geometry.used[operand]) return {piece.geometry.types[operand], nullptr};
    return elements_[operand].from(piece.origins[operand]);
  }

  void sum(const Piece& piece, const Space& outputs, double* sums, bool one_of_many) {
    const Factors factors{elements_of(piece, operand_a), elements_of(piece, operand_b), sources_.conjugates[operand_a],
                          sources_.conjugates[operand_b]};
    const Space terms = tables_.space_of(piece.geometry.terms);
    const Slices whole{terms, 1, terms.size, entries_of(piece), sums};
    if (sources_.pattern != nullptr) {
      tables_.ready().run(SparseSumPass{factors, sources_.sparse, outputs, sums}, whole.entries);
    } else if (one_of_many && !has_long_sum(piece.geometry) && whole.entries * terms.size <= max_products_of_a_block) {
      small_sums_.push_back({factors, outputs, whole});
    } else {
      sum_in_slices(piece, factors, outputs, whole);
    }
  }

  void sum_in_slices(const Piece& piece, const Factors& factors, const Space& outputs, const Slices& whole) {
    const auto space_of = [&](Operand order, bool (*keep)(const Index&)) {
      return tables_.space_of(select(piece.geometry.outputs, order, keep));
    };
    TiledSumPass tiled{factors, space_of(operand_a, [](const Index& index) { return !index.in_b; }),
                       space_of(operand_b, [](const Index& index) { return index.in_b && !index.in_a; }),
                       space_of(operand_d, [](const Index& index) { return index.in_b && index.in_a; }), whole};

    // A tile costs the same however little of it is used, and a full one is some twenty times faster than its threads
    // would be on their own.
    const i64 tiles = tiled.tiles();
    const i64 entries_in_tile = whole.entries / tiles;
    const i64 terms_in_step = std::min<i64>(whole.terms.size, TiledSumPass::lanes);
    const bool use_tiles =
        16 * entries_in_tile * terms_in_step >= TiledSumPass::side * TiledSumPass::side * TiledSumPass::lanes;

    Slices& slices = tiled.slices;
    const i64 wanted_slices = std::max<i64>(use_tiles ? wanted_tiles / tiles : wanted_threads / outputs.size, 1);
    slices.length = std::clamp(ceil_div(whole.terms.size, wanted_slices), min_slice_terms, max_checked_terms);
    slices.count = ceil_div(whole.terms.size, slices.length);
    if (slices.count > 1) slices.sums = scratch(slices.count * slices.entries);
    if (use_tiles) {
      tables_.ready().run(tiled);
    } else {
      tables_.ready().run(DirectSumPass{factors, outputs, slices}, slices.count * outputs.size);
    }
    if (slices.count == 1) return;
    if (has_long_sum(piece.geometry)) SpotCheck{testbed_, piece, sources_}.check_slices(slices);

    // The upper half of the slices is added to the lower until one is left.
    for (i64 count = slices.count; count > 1; count = ceil_div<i64>(count, 2)) {
      const FoldPass fold{slices.sums, slices.sums + ceil_div<i64>(count, 2) * slices.entries,
                          count / 2 * slices.entries};
      testbed_.run(fold, fold.count);
    }
    testbed_.run(FoldPass{whole.sums, slices.sums, whole.entries}, whole.entries);
  }

  double* scratch(i64 count) {
    if (count > scratch_count_) {
      testbed_.synchronize();
      scratch_.reset();
      scratch_ = testbed_.allocate(count * i64{sizeof(double)});
      scratch_count_ = count;
    }
    return reinterpret_cast<double*>(scratch_.get());
  }

  Testbed& testbed_;
  Tables tables_;
  const Sources& sources_;
  std::array<Elements, usual_count> elements_;
  std::array<Memory, 2> dense_;  // of the derived inputs
  std::vector<DirectSumPass> small_sums_;
  Memory scratch_;
  i64 scratch_count_ = 0;
};

}  // namespace

Memory compute_reference(Testbed& testbed, const std::vector<Piece>& pieces, const Sources& sources) {
  return pieces.empty() ? nullptr : Reference(testbed, sources).compute(pieces);
}

}  // namespace gemmsmith::harness
