#include "client/harness/race.hpp"

#include <algorithm>
#include <cmath>

#include "generator/support/error.hpp"

namespace gemmsmith::harness {
namespace {

constexpr int max_calls_in_graph = 256;  // more would take longer to capture than to run
constexpr int max_rounds = 1000;         // each lap takes an event
constexpr int min_laps = 3;              // the fewest whose median drops an outlier
constexpr double longest_lap_us = 2500;  // against the few microseconds that launching a graph costs
constexpr double hopeless_ratio = 4;     // to the fastest: far beyond the noise of one call's time

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[values.size() / 2] + values[(values.size() - 1) / 2]) / 2;
}

/// A contender's place in a race. A lap is one run of its graph.
struct Lane {
  std::size_t contender = 0;
  double estimate_us = 0;  // of one call
  Stopwatch::Graph graph;
  int calls = 1;  // in the graph
  int laps = 0;
  std::vector<double> times_us;  // of one call, in each lap
};

/// Makes the calls again in each lap, in place of a graph.
class WithoutGraphs final : public Stopwatch {
 public:
  explicit WithoutGraphs(Stopwatch& stopwatch) : stopwatch_(stopwatch) {}

  Graph capture(const std::function<void()>& enqueue) override {
    return std::make_shared<std::function<void()>>(enqueue);
  }

  std::vector<double> replay(const std::vector<Graph>& graphs) override {
    std::vector<double> times_us(graphs.size());
    std::ranges::transform(graphs, times_us.begin(), [&](const Graph& graph) {
      return stopwatch_.time_directly(*static_cast<const std::function<void()>*>(graph.get()));
    });
    return times_us;
  }

 private:
  Stopwatch& stopwatch_;
};

Stopwatch::Graph capture(Stopwatch& stopwatch, const Contender& contender, const std::vector<Call>& calls, int count) {
  return stopwatch.capture([&contender, &calls, count] {
    for (int i = 0; i < count; ++i) contender.run(calls[i % calls.size()]);
  });
}

/// The first run of a graph has costs of its own, which matter only beside a short call.
double estimate_us(Stopwatch& stopwatch, const Stopwatch::Graph& one_call, double budget_us) {
  const double first_us = stopwatch.replay({one_call})[0];
  const double time_us = first_us > budget_us ? first_us : stopwatch.replay({one_call})[0];
  return std::max(time_us, 1.0);
}

/// A whole number of times round the sets, where there is time for one, so that no lap starts on warm data.
int calls_in_lap(double lap_us, double call_us, int sets) {
  const auto calls = static_cast<int>(std::clamp<double>(std::round(lap_us / call_us), 1, max_calls_in_graph));
  return calls < sets ? calls : calls / sets * sets;
}

/// Spreads each lane's laps evenly over the rounds, and shuffles every round, since a contender inherits its
/// predecessor's temperature and clock. Round 0 is the warm-up.
void run_rounds(Stopwatch& stopwatch, std::vector<Lane>& lanes, int rounds) {
  std::vector<Lane*> order;
  std::size_t warm_up_laps = 0;
  for (int round = 0; round <= rounds; ++round) {
    const std::size_t first = order.size();
    for (Lane& lane : lanes) {
      const bool due =
          round == 0 ? lane.laps > min_laps : round * lane.laps / rounds != (round - 1) * lane.laps / rounds;
      if (!due) continue;
      order.push_back(&lane);
      std::swap(order.back(),
                order[first + random_bits(round, static_cast<i64>(order.size())) % (order.size() - first)]);
    }
    if (round == 0) warm_up_laps = order.size();
  }

  std::vector<Stopwatch::Graph> graphs(order.size());
  std::ranges::transform(order, graphs.begin(), &Lane::graph);
  const std::vector<double> times_us = stopwatch.replay(graphs);
  for (std::size_t i = warm_up_laps; i < order.size(); ++i) order[i]->times_us.push_back(times_us[i] / order[i]->calls);
}

}  // namespace

std::vector<Timing> race(Stopwatch& timer, const std::vector<Call>& calls, const std::vector<Contender>& contenders,
                         double budget_ms, int min_rounds) {
  WithoutGraphs without_graphs(timer);
  Stopwatch& stopwatch = std::ranges::all_of(contenders, &Contender::capturable) ? timer : without_graphs;
  const double budget_us = 1000 * budget_ms;
  const auto rounds =
      static_cast<int>(std::clamp<double>(budget_us / longest_lap_us, std::max(min_rounds, min_laps), max_rounds));
  std::vector<Timing> timings(contenders.size());

  std::vector<Lane> lanes;
  double fastest_us = infinity();
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    Lane lane{.contender = i};
    try {
      lane.graph = capture(stopwatch, contenders[i], calls, 1);
    } catch (const Error& error) {
      timings[i].failure = error.what();
      continue;
    }
    lane.estimate_us = estimate_us(stopwatch, lane.graph, budget_us);
    fastest_us = std::min(fastest_us, lane.estimate_us);
    lanes.push_back(std::move(lane));
  }

  for (Lane& lane : lanes) {
    if (lane.estimate_us > std::max(budget_us, hopeless_ratio * fastest_us)) {
      lane.times_us = {lane.estimate_us};  // it has had its time, and more would not change its place
      continue;
    }
    lane.calls = calls_in_lap(budget_us / rounds, lane.estimate_us, static_cast<int>(calls.size()));
    lane.laps =
        lane.calls > 1 ? rounds : static_cast<int>(std::clamp<double>(budget_us / lane.estimate_us, min_laps, rounds));
    if (lane.calls > 1) lane.graph = capture(stopwatch, contenders[lane.contender], calls, lane.calls);
  }

  run_rounds(stopwatch, lanes, rounds);
  for (const Lane& lane : lanes) timings[lane.contender].time_us = median(lane.times_us);
  return timings;
}

}  // namespace gemmsmith::harness
