#include "client/output/case_json.hpp"

#include "client/spec/notation.hpp"
#include "generator/model/types.hpp"

namespace gemmsmith::client {
namespace {

using Json = Records::Json;

constexpr std::array<const char*, operand_count> operand_keys{"a", "b", "c", "d"};

Json scalar_json(std::complex<double> value) {
  return value.imag() == 0 ? Json(value.real()) : Json::array({value.real(), value.imag()});
}

Json sizes_json(const Problem& problem) {
  Json sizes = Json::object();
  for (const auto& [label, extent] : problem.extents) sizes[utf8_of(label)] = extent;
  return sizes;
}

Json with_layout(const Case& item, Operand operand, Json json) {
  json["strides"] = item.problem.tensor(operand).strides;
  json["offset"] = item.offsets[operand];
  return json;
}

Json with_type_and_layout(const Case& item, Operand operand, Json json) {
  json["type"] = name_of(item.problem.tensor(operand).type);
  return with_layout(item, operand, std::move(json));
}

Json fused_json(const Case& item, Operand operand) {
  return with_type_and_layout(item, operand, {{"indices", letters_of(item.problem.tensor(operand))}});
}

void add_extras(const Case& item, Json& json) {
  const Problem& problem = item.problem;
  if (problem.has(operand_bias)) json["bias"] = fused_json(item, operand_bias);
  if (problem.activation != Activation::none) json["activation"] = name_of(problem.activation);
  if (problem.scaled) json["scales"] = Json::object();
  for (int operand = 0; operand < operand_count; ++operand) {
    if (const auto& scale = item.scales[operand]) json["scales"][operand_keys[operand]] = *scale;
  }
  if (problem.device_scalars) json["device_scalars"] = true;
  if (problem.pointer_batch) json["pointer_batch"] = utf8_of(*problem.pointer_batch);
  if (!problem.epilogue) return;
  json["epilogue"] = problem.epilogue->text;
  for (int number = 0; const std::string& name : problem.epilogue->names) {
    json["tensors"][name] = fused_json(item, named_operand(number++));
  }
}

Json blocks_json(const Case& item, Operand operand) {
  const std::vector<Label>& labels = item.problem.tensor(operand).labels;
  Json blocks{{"indices", letters_of(item.problem.tensor(operand))}};  // since other tools may sort the keys
  for (std::size_t i = 0; i < labels.size(); ++i)
    blocks[utf8_of(labels[i])] = i64{1} << item.problem.block_bits(operand, i);
  return with_layout(item, operand, std::move(blocks));
}

void add_input_keys(const Case& item, Operand input, Json& json) {
  const Problem& problem = item.problem;
  const char* const key = operand_keys[input];
  if (problem.has(scales_of(input))) json["block_scales"][key] = blocks_json(item, scales_of(input));
  if (problem.has(zeros_of(input))) json["zeros"][key] = blocks_json(item, zeros_of(input));
  if (const auto label = problem.label_of(indices_of(input))) {
    json["gather"][key] = with_type_and_layout(
        item, indices_of(input), {{"index", utf8_of(*label)}, {"extent", own_extent_along(problem, input, *label)}});
  }
  for (const Window& window : problem.structure.windows) {
    if (window.operand != input) continue;
    json["windows"][key].push_back({{"position", utf8_of(window.position)},
                                    {"tap", utf8_of(window.tap)},
                                    {"extent", own_extent_along(problem, input, window.position)},
                                    {"stride", window.stride},
                                    {"dilation", window.dilation},
                                    {"padding", window.padding}});
  }
}

void add_structure(const Case& item, Json& json) {
  const Structure& structure = item.problem.structure;
  if (structure.gate) json["gate"] = utf8_of(*structure.gate);
  if (structure.ragged) {
    json["ragged"] = with_type_and_layout(
        item, operand_group_ends,
        {{"index", utf8_of(*structure.ragged)}, {"groups", letters_of(item.problem.tensor(operand_group_ends))}});
    if (item.contents.group_ends) json["ragged"]["ends"] = *item.contents.group_ends;
  }
  if (const auto& triangle = structure.triangle) {
    json["triangle"] = {{"uplo", uplo_name(triangle->uplo)},
                        {"row", utf8_of(triangle->row)},
                        {"column", utf8_of(triangle->column)},
                        {"hermitian", triangle->hermitian}};
  }
  if (const auto& triangular = structure.triangular) {
    json["triangular"] = {
        {"uplo", uplo_name(triangular->uplo)}, {"unit", triangular->unit}, {"solve", triangular->solves}};
  }
  if (structure.nonzeros) {
    const Contents& contents = item.contents;
    json["sparse"] = contents.matrix ? Json{{"file", contents.matrix->path}}
                                     : Json{{"nonzeros", *structure.nonzeros},
                                            {"pattern", pattern_names.at(static_cast<std::size_t>(contents.pattern))}};
    json["sparse"]["type"] = name_of(item.problem.tensor(operand_columns).type);
  }
}

void add_members(const Problem& problem, const Members& members, Json& json) {
  Json list = Json::array();
  for (i64 number = 0; number < members.count; ++number) {
    const Problem member = problem.member(number);
    Json& own = list.emplace_back(Json{{"sizes", sizes_json(member)}});
    for (int operand = 0; operand < operand_count; ++operand) {
      own[operand_keys[operand]]["strides"] = member.tensors[operand].strides;
    }
  }
  json["members"] = std::move(list);
  json["device_pointers"] = members.device_pointers;
}

}  // namespace

Json case_json(const Case& item) {
  const Problem& problem = item.problem;
  Json types;
  for (int operand = 0; operand < operand_count; ++operand) {
    types[operand_keys[operand]] = name_of(problem.tensors[operand].type);
  }
  if (problem.compute != Compute::standard) types["compute"] = name_of(problem.compute);

  Json json = Json::object();
  json.get_ref<Json::object_t&>().reserve(12);  // growing copies every field
  json["name"] = item.name;
  json["contraction"] = contraction_of(problem);
  json["sizes"] = sizes_json(problem);
  json["types"] = std::move(types);
  for (const Operand operand : {operand_a, operand_b, operand_c, operand_d}) {
    Json& tensor = json[operand_keys[operand]] = with_layout(item, operand, {});
    if (operand < operand_c) tensor["conj"] = problem.tensors[operand].conjugate;
  }
  json["alpha"] = scalar_json(item.alpha);
  json["beta"] = scalar_json(item.beta);
  json["in_place"] = item.in_place;
  json["count"] = item.count;
  add_extras(item, json);
  for (const Operand input : {operand_a, operand_b}) add_input_keys(item, input, json);
  add_structure(item, json);
  if (const auto& members = problem.structure.members) add_members(problem, *members, json);
  return json;
}

}  // namespace gemmsmith::client
