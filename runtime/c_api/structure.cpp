// What makes a problem more than a dense product, and the packing of weights.
#include <cstring>
#include <span>

#include "generator/kernels/packing.hpp"
#include "generator/model/epilogue.hpp"
#include "generator/model/types.hpp"
#include "runtime/c_api/boundary.hpp"

namespace gs = gemmsmith;
using gs::refuse;
using gs::c_api::enumerator;
using gs::c_api::guarded;
using gs::c_api::operand_of;
using gs::c_api::required;

namespace {

template <class Body>
gemmsmith_status on_problem(gemmsmith_problem* problem, const Body& body) {
  return guarded([&] { body(required(problem, "the problem")); });
}

gs::Uplo uplo_of(gemmsmith_uplo uplo) { return enumerator<gs::Uplo>(uplo, GEMMSMITH_UPPER + 1, "gemmsmith_uplo"); }

bool can_pack(gemmsmith_type type, int64_t terms) {
  return type >= GEMMSMITH_PACKED_I4 && type < gs::type_count && terms >= 0 && terms < int64_t{1} << 62;
}

}  // namespace

gemmsmith_status gemmsmith_problem_set_epilogue(gemmsmith_problem* problem, const char* text, int count,
                                                const char* const* names) {
  return on_problem(problem, [&](gemmsmith_problem& stated) {
    if (text == nullptr) return stated.rest.epilogue.reset();
    if (count < 0 || count > gs::max_named)
      refuse("an epilogue has 0 to " + std::to_string(gs::max_named) + " tensors");
    gs::Epilogue epilogue{text};
    for (int i = 0; i < count; ++i)
      epilogue.names.emplace_back(&required(names == nullptr ? nullptr : names[i], "a name"));
    stated.rest.epilogue = std::move(epilogue);
  });
}

gemmsmith_status gemmsmith_problem_set_gate(gemmsmith_problem* problem, int32_t label) {
  return on_problem(problem, [&](gemmsmith_problem& stated) { stated.rest.structure.gate = label; });
}

gemmsmith_status gemmsmith_problem_set_ragged(gemmsmith_problem* problem, int32_t label) {
  return on_problem(problem, [&](gemmsmith_problem& stated) { stated.rest.structure.ragged = label; });
}

gemmsmith_status gemmsmith_problem_set_members(gemmsmith_problem* problem, gemmsmith_operand operand, int64_t count,
                                               const int64_t* extents, const int64_t* strides) {
  constexpr int64_t most_members = int64_t{1} << 26;
  return on_problem(problem, [&](gemmsmith_problem& stated) {
    const std::string name(gs::name_of(operand_of(operand)));
    if (operand > GEMMSMITH_D) refuse("a list has no operand after D");
    const auto tensor = stated.tensors.find(operand_of(operand));
    if (tensor == stated.tensors.end()) refuse(name + " has to be set before its members");
    if (count < 0 || count > most_members) refuse("a list has 0 to " + std::to_string(most_members) + " members");
    const int64_t size = count * std::ssize(tensor->second.extents);
    if (size > 0 && extents == nullptr) refuse("the extents of the members of " + name + " are null");
    tensor->second.members = {count, {extents, extents + size}, {strides, strides + (strides == nullptr ? 0 : size)}};
  });
}

gemmsmith_status gemmsmith_problem_set_device_pointers(gemmsmith_problem* problem, int device_pointers) {
  return on_problem(problem, [&](gemmsmith_problem& stated) { stated.device_pointers = device_pointers != 0; });
}

gemmsmith_status gemmsmith_problem_set_triangle(gemmsmith_problem* problem, gemmsmith_uplo uplo, int32_t row,
                                                int32_t column, int hermitian) {
  return on_problem(problem, [&](gemmsmith_problem& stated) {
    stated.rest.structure.triangle = {uplo_of(uplo), row, column, hermitian != 0};
  });
}

gemmsmith_status gemmsmith_problem_set_triangular(gemmsmith_problem* problem, gemmsmith_uplo uplo, int unit,
                                                  int solve) {
  return on_problem(problem, [&](gemmsmith_problem& stated) {
    stated.rest.structure.triangular = {uplo_of(uplo), unit != 0, solve != 0};
  });
}

gemmsmith_status gemmsmith_problem_set_csr(gemmsmith_problem* problem, gemmsmith_type index_type, int64_t nonzeros) {
  return on_problem(problem, [&](gemmsmith_problem& stated) {
    if (index_type != GEMMSMITH_I32 && index_type != GEMMSMITH_I64) refuse("a CSR matrix's indices must be i32 or i64");
    if (nonzeros < 0) refuse("a CSR matrix cannot have " + std::to_string(nonzeros) + " nonzeros");
    stated.rest.structure.nonzeros = nonzeros;
    stated.index_type = static_cast<gs::Type>(index_type);
  });
}

gemmsmith_status gemmsmith_problem_add_window(gemmsmith_problem* problem, gemmsmith_operand operand, int32_t position,
                                              int64_t positions, int32_t tap, int64_t taps, int64_t stride,
                                              int64_t padding, int64_t dilation) {
  return on_problem(problem, [&](gemmsmith_problem& stated) {
    if (operand_of(operand) > gs::operand_b) refuse("only A and B can have windows");
    stated.rest.structure.windows.push_back({operand_of(operand), position, tap, stride, dilation, padding});
    stated.rest.extents[position] = positions;
    stated.rest.extents[tap] = taps;
  });
}

int64_t gemmsmith_packed_row_bytes(gemmsmith_type type, int64_t terms) {
  return can_pack(type, terms) ? gs::kernels::packed_row_bytes(static_cast<gs::Type>(type), terms) : -1;
}

gemmsmith_status gemmsmith_pack_weights(gemmsmith_type type, int64_t rows, int64_t terms, const void* weights,
                                        void* packed) {
  return guarded([&] {
    if (!can_pack(type, terms) || rows < 0) refuse("packing takes a packed type, and counts that are not negative");
    if (rows == 0 || terms == 0) return;
    const int64_t row_bytes = gemmsmith_packed_row_bytes(type, terms);
    if (rows > INT64_MAX / std::max(row_bytes, terms)) refuse("the weights span more than 63 bits");
    const std::span given(&required(static_cast<const signed char*>(weights), "the weights"), rows * terms);
    auto* const bytes = &required(static_cast<gs::u8*>(packed), "the place for the packed weights");
    const auto first = reinterpret_cast<std::uintptr_t>(weights);
    const auto second = reinterpret_cast<std::uintptr_t>(packed);
    if (first < second + rows * row_bytes && second < first + given.size())
      refuse("the packed weights would overlap the weights");
    const int half_range = type == GEMMSMITH_PACKED_I4 ? 8 : type == GEMMSMITH_PACKED_I8 ? 128 : 0;
    const auto wrong =
        std::ranges::find_if(given, [&](int weight) { return half_range == 8 && (weight < -8 || weight > 7); });
    if (wrong != given.end())
      refuse("weight " + std::to_string(wrong - given.begin()) + " is " + std::to_string(*wrong) +
             ", and not from -8 to 7");

    std::memset(bytes, 0, rows * row_bytes);
    for (int64_t i = 0; i < rows * terms; ++i) {
      const int64_t bit = gs::kernels::packed_bit_of(static_cast<gs::Type>(type), i % terms);
      bytes[i / terms * row_bytes + bit / 8] |= static_cast<gs::u8>(given[i] + half_range) << bit % 8;
    }
  });
}
