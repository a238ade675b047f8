// Plans and explanations.
#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>

#include "generator/compile/source.hpp"
#include "generator/generator.hpp"
#include "generator/support/error.hpp"
#include "runtime/c_api/boundary.hpp"
#include "runtime/plan/background.hpp"

namespace gs = gemmsmith;
using gs::c_api::create;
using gs::c_api::guarded;
using gs::c_api::item_at;
using gs::c_api::required;

struct gemmsmith_plan {
  void execute(const gs::Inputs& inputs) const {
    prospect ? prospect->execute(*first, inputs) : first->plan.execute(inputs);
    static constinit std::atomic<bool> has_warned = false;
    if (!warning.empty() && !has_warned.exchange(true)) gs::say(warning);
  }

  std::optional<gs::PlanForm> first;
  std::shared_ptr<gs::Prospect> prospect;  // null but under `background`
  std::string warning;
};

/// The C structs point into the members above them.
struct gemmsmith_explanation {
  std::string canonical_form;
  gs::Selection selection;  // with its kernels' sources flattened
  std::vector<gs::RankedCandidate> ranked;
  gemmsmith_explanation_info info;
  std::vector<gemmsmith_candidate> candidates;
  std::vector<gemmsmith_launch> launches;
};

namespace {

struct Request {
  Request(gemmsmith_handle* c_handle, const gemmsmith_problem* c_problem, const gemmsmith_options* c_options)
      : handle(required(c_handle, "the handle").handle),
        problem(required(c_problem, "the problem").checked()),
        options(c_options == nullptr ? gs::Options{} : c_options->options),
        conditions(gs::conditions_for(problem, options)) {}

  std::shared_ptr<gs::Handle> handle;
  gs::Problem problem;
  gs::Options options;
  gs::Conditions conditions;
};

std::vector<gs::RankedCandidate> variations_of(const std::string& solution, const Request& request) {
  std::vector<gs::RankedCandidate> ranked;
  const gs::Target& target = request.handle->target();
  for (const auto& [candidate, parameter] : gs::variations(request.problem, request.conditions, target, solution)) {
    ranked.push_back({candidate, std::string(parameter)});
  }
  return ranked;
}

/// A caller with an earlier header has a shorter struct. One with a later header has a longer one, which is fine while
/// what this version cannot read is zero.
gs::Inputs inputs_of(const gemmsmith_arguments& given) {
  constexpr int64_t first_size = offsetof(gemmsmith_arguments, operands);
  constexpr int64_t known_size = first_size + gs::tensor_count * sizeof(void*);
  constexpr int64_t largest_size = 4096;
  if (given.size < first_size || given.size > largest_size) {
    gs::refuse("the size of the arguments is " + std::to_string(given.size) +
               "; set it to sizeof(gemmsmith_arguments)");
  }
  const std::span bytes(reinterpret_cast<const char*>(&given), given.size);
  if (std::ranges::any_of(bytes.subspan(std::min(known_size, given.size)), [](char byte) { return byte != 0; })) {
    throw gs::Error(gs::ErrorKind::unsupported, "the arguments use fields of a later version of gemmsmith");
  }
  gs::Inputs inputs{given.alpha,     given.a,
                    given.b,         given.beta,
                    given.c,         given.d,
                    given.workspace, given.workspace_bytes,
                    given.stream,    {given.scale_a, given.scale_b, given.scale_c, given.scale_d}};
  std::memcpy(inputs.extras.data(), bytes.data() + first_size, std::min(known_size, given.size) - first_size);
  if (std::any_of(inputs.extras.begin(), inputs.extras.begin() + gs::usual_count,
                  [](const void* p) { return p != nullptr; }))
    gs::refuse("A, B, C, D and the bias have fields of their own, and no place among the further operands");
  inputs.extras[gs::operand_bias] = given.bias;
  return inputs;
}

}  // namespace

gemmsmith_status gemmsmith_plan_create(gemmsmith_handle* handle, const gemmsmith_problem* problem,
                                       const gemmsmith_options* options, gemmsmith_plan** plan) {
  return create(plan, [&](gemmsmith_plan& made) {
    Request request(handle, problem, options);
    gs::Choice selection = gs::select(*request.handle, request.problem, request.options);
    if (const gs::Settings& settings = request.handle->settings(); settings.logging)
      settings.log("planning with " + selection.solution + ", as " + selection.reason);
    gs::complete_prediction(selection, request.problem, request.conditions, request.handle->target());
    if (selection.jit == gs::Jit::background)
      made.prospect =
          request.handle->background().prospect_for(request.problem, request.conditions, selection.solution);
    made.warning = std::move(selection.warning);
    const gs::Reach::Limit limit = gs::limit_of(selection.jit);
    made.first.emplace(std::move(request.handle), std::move(request.problem), request.conditions, std::move(selection),
                       limit);
  });
}

void gemmsmith_plan_destroy(gemmsmith_plan* plan) {
  guarded([&] { delete plan; });
}

const gemmsmith_plan_info* gemmsmith_plan_get_info(const gemmsmith_plan* plan) {
  if (plan == nullptr) return nullptr;
  const gs::PlanForm* const better = plan->prospect ? plan->prospect->better() : nullptr;
  return better != nullptr ? &better->info : &plan->first->info;
}

gemmsmith_status gemmsmith_plan_execute(const gemmsmith_plan* plan, const void* alpha, const void* a, const void* b,
                                        const void* beta, const void* c, void* d, void* workspace,
                                        int64_t workspace_bytes, gemmsmith_stream stream) {
  return gs::c_api::caught([&] {
    required(plan, "the plan").execute({alpha, a, b, beta, c, d, workspace, workspace_bytes, stream});
  });
}

gemmsmith_status gemmsmith_plan_execute_with(const gemmsmith_plan* plan, const gemmsmith_arguments* arguments) {
  return gs::c_api::caught(
      [&] { required(plan, "the plan").execute(inputs_of(required(arguments, "the arguments object"))); });
}

gemmsmith_status gemmsmith_handle_get_measured_us(gemmsmith_handle* handle, const gemmsmith_problem* problem,
                                                  const gemmsmith_options* options, double* us) {
  return guarded([&] {
    const Request request(handle, problem, options);
    required(us, "the result") = request.handle->selector()->tuned_us(request.problem, request.conditions);
  });
}

gemmsmith_status gemmsmith_explanation_create(gemmsmith_handle* handle, const gemmsmith_problem* problem,
                                              const gemmsmith_options* options, gemmsmith_explanation** explanation) {
  return create(explanation, [&](gemmsmith_explanation& made) {
    const Request request(handle, problem, options);
    made.canonical_form = gs::describe(gs::canonical_form(request.problem, {}));
    made.selection = gs::select(*request.handle, request.problem, request.options);
    gs::complete_prediction(made.selection, request.problem, request.conditions, request.handle->target());
    made.ranked = request.options.list_variations
                      ? variations_of(made.selection.solution, request)
                      : gs::candidates_for(*request.handle, request.problem, request.options);

    made.info = {.canonical_form = made.canonical_form.c_str(),
                 .solution = made.selection.solution.c_str(),
                 .reason = made.selection.reason.c_str(),
                 .workspace_bytes = made.selection.program.workspace_bytes,
                 .predicted_us = made.selection.predicted_us};
    for (const auto& [candidate, origin, measured_us] : made.ranked) {
      if (candidate.solution == made.selection.solution) made.info.measured_us = measured_us;
      made.candidates.push_back({.solution = candidate.solution.c_str(),
                                 .predicted_us = candidate.predicted_us,
                                 .workspace_bytes = candidate.workspace_bytes,
                                 .origin = origin.c_str(),
                                 .measured_us = measured_us});
    }
    for (gs::Launch& launch : made.selection.program.launches) {
      launch.kernel.source = gs::flatten(launch.kernel);
      made.launches.push_back({.kernel = launch.kernel.name.c_str(),
                               .source = launch.kernel.source.c_str(),
                               .blocks = launch.blocks,
                               .threads = launch.threads,
                               .cluster = launch.cluster,
                               .shared_bytes = launch.shared_bytes});
    }
  });
}

void gemmsmith_explanation_destroy(gemmsmith_explanation* explanation) { delete explanation; }

const gemmsmith_explanation_info* gemmsmith_explanation_get_info(const gemmsmith_explanation* explanation) {
  return explanation == nullptr ? nullptr : &explanation->info;
}

const gemmsmith_candidate* gemmsmith_explanation_get_candidate(const gemmsmith_explanation* explanation, int index) {
  return explanation == nullptr ? nullptr : item_at(explanation->candidates, index);
}

const gemmsmith_launch* gemmsmith_explanation_get_launch(const gemmsmith_explanation* explanation, int index) {
  return explanation == nullptr ? nullptr : item_at(explanation->launches, index);
}
