#include "generator/model/lowering.hpp"

namespace gemmsmith {
namespace {

class Lowering {
 public:
  Lowering(const Problem& problem, const std::vector<Listed>& listed) : problem_(problem), listed_(listed) {}

  Expression lower() && {
    u8 result = problem_.epilogue ? own_epilogue() : usual_epilogue();
    if (problem_.scaled) result = append(lowered_, {Op::times_scale_d, result});
    append(lowered_, {Op::store, result, operand_d});
    const auto is_narrow = [&](Operand output) { return bytes_of(problem_.tensor(output).type) <= 2; };
    lowered_.coarse = std::ranges::all_of(outputs_of(problem_), is_narrow);
    return lowered_;
  }

 private:
  [[nodiscard]] u8 place_of(Operand role, int gate = 0) const {
    auto place = std::ranges::find(listed_, Listed{role, gate});
    if (place == listed_.end()) place = std::ranges::find(listed_, Listed{role});
    return static_cast<u8>(operand_count + (place - listed_.begin()));
  }

  u8 input(Operand role, int gate) { return append(lowered_, {Op::input, place_of(role, gate)}); }

  u8 accumulator(int gate) {
    u8 sum = append(lowered_, {Op::sum, static_cast<u8>(gate)});
    for (const Operand scales : {operand_scales_a, operand_scales_b}) {
      if (problem_.has(scales) && !is_within_sum(problem_, scales))
        sum = append(lowered_, {Op::multiply, sum, input(scales, gate)});
    }
    return append(lowered_, {Op::plus_c, append(lowered_, {Op::times_alpha, sum})});
  }

  u8 biased(int gate) {
    const u8 value = accumulator(gate);
    return problem_.has(operand_bias) ? append(lowered_, {Op::add, value, input(operand_bias, gate)}) : value;
  }

  u8 usual_epilogue() {
    u8 value = biased(0);
    if (problem_.activation != Activation::none) value = append(lowered_, {kernels::op_of(problem_.activation), value});
    return problem_.structure.gate ? append(lowered_, {Op::multiply, value, biased(1)}) : value;
  }

  u8 own_epilogue() {
    const Expression parsed = parse_epilogue(problem_);
    lowered_.constant_count = parsed.constant_count;
    std::ranges::copy(parsed.constants, lowered_.constants);
    std::array<u8, Expression::max_nodes> numbers{};
    for (int i = 0; i + 1 < parsed.size; ++i) {
      kernels::Node node = parsed.nodes[i];
      const std::array arguments{&node.x, &node.y, &node.z};
      for (int j = 0; j < kernels::arity_of(node.op); ++j) *arguments[j] = numbers[*arguments[j]];
      if (node.op == Op::input) node.x = place_of(static_cast<Operand>(node.x));
      if (node.op == Op::store) node.y = place_of(static_cast<Operand>(node.y));
      numbers[i] = node.op == Op::sum ? accumulator(node.x) : append(lowered_, node);
    }
    return numbers[parsed.nodes[parsed.size - 1].x];
  }

  const Problem& problem_;
  const std::vector<Listed>& listed_;
  Expression lowered_ = Expression();
};

}  // namespace

bool is_within_sum(const Problem& problem, Operand operand) {
  if (!is_scale(operand)) return has_blocks(operand);
  const std::vector<Label>& labels = problem.tensor(operand).labels;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (problem.own_extent(operand, i) > 1 && (problem.is_summed(labels[i]) || problem.block_bits(operand, i) > 0))
      return true;
  }
  return false;
}

std::vector<Listed> list_operands(const Problem& problem) {
  std::vector<Listed> listed;
  const std::optional<Label>& gate = problem.structure.gate;
  for (const auto& [role, tensor] : problem.extras) {
    listed.push_back({role});
    const bool is_in_epilogue = role == operand_bias || (is_scale(role) && !is_within_sum(problem, role));
    if (is_in_epilogue && gate && tensor.has(*gate)) listed.push_back({role, 1});
  }
  return listed;
}

std::shared_ptr<const Expression> lower_epilogue(const Problem& problem, const std::vector<Listed>& listed) {
  const Expression lowered = Lowering(problem, listed).lower();
  return lowered.size == bare_epilogue.size && !problem.epilogue ? nullptr
                                                                 : std::make_shared<const Expression>(lowered);
}

}  // namespace gemmsmith
