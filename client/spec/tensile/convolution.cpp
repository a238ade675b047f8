// A forward convolution is a contraction in which the image's indices overlap: a step along the filter and a
// step along the output both move through the image. This numbers the indices and sets the strides as Tensile does, so
// that the problems are the ones that it would run. Each padded dimension has a zero pad.
#include <algorithm>

#include "client/spec/refusal.hpp"
#include "client/spec/tensile/problem_type.hpp"
#include "client/spec/tensile/section.hpp"

namespace gemmsmith::client::tensile {
namespace {

constexpr std::string_view space_roles = "WHD";
constexpr std::string_view filter_roles = "XYZ";

/// A ConvolutionConfig is a list of maps, mostly of one key each.
class Config {
 public:
  explicit Config(const Field& config) {
    static constexpr auto keys =
        words("TensorAFormat", "TensorBFormat", "TensorDFormat", "Filter", "Stride", "Dilation", "PadStart", "PadEnd",
              "GroupCount", "PackedSpatialDims", "PackedFilterDims", "UnrollOnChannel", "Spatial");
    for (const Field& map : config.node().kind == Node::Kind::list ? config.items() : std::vector{config}) {
      maps_.emplace_back(map);
      for (const Member& member : map.node().members) {
        if (!is_among(member.key->text, keys))
          throw Refusal(member.key->line, "unknown key " + in_quotes(member.key->text) + " in ConvolutionConfig");
      }
    }
  }

  [[nodiscard]] std::optional<Field> find(std::string_view key) const {
    std::optional<Field> last;
    for (const Section& map : maps_) {
      if (map.has(key)) last = map.find(key);
    }
    return last;
  }

  [[nodiscard]] bool is_on(std::string_view key) const { return !find(key) || find(key)->boolean(); }

  [[nodiscard]] std::string_view format(std::string_view key, Words formats, std::string_view otherwise) const {
    return find(key) ? formats[find(key)->choice(formats)] : otherwise;
  }

  /// "3xN" is H by W, where N comes with each problem. The result runs W, H, D.
  [[nodiscard]] std::vector<i64> dimensions(std::string_view key, std::size_t rank, i64 otherwise) const {
    const auto field = find(key);
    std::vector<i64> values(rank, otherwise);
    if (!field || field->text() == "0") return values;
    const std::vector<std::string_view> parts = split(field->text(), "x");
    for (std::size_t i = 0; i < rank; ++i) {
      const auto value = parts.size() != rank ? std::nullopt : parts[i] == "N" ? unset : parse_integer(parts[i]);
      if (!value || *value < unset)
        field->expected(rank == 2 ? "of the form 3x3 or NxN" : "of the form 3x3x3 or NxNxN");
      values[rank - 1 - i] = *value;
    }
    return values;
  }

 private:
  std::vector<Section> maps_;
};

bool all_are(std::span<const i64> values, i64 value) { return std::ranges::count(values, value) == std::ssize(values); }

/// The roles of a format such as NCHW or KCYX, fastest first, with `window` in place of its dimensions of space.
std::string roles_of(std::string_view format, std::string_view window) {
  std::string roles;
  for (const char letter : format) {
    if (letter == 'W' || letter == 'X') roles.insert(0, window);
    if (letter == 'N' || letter == 'C' || letter == 'K') roles.insert(0, 1, letter);
  }
  return roles;
}

/// The last of these keys that the entry has, unless the config fixes it. A `Section` would take "p_" for "p".
i64 padding_of(const Field& entry, Words keys, i64 configured) {
  std::optional<Field> given;
  for (const std::string_view key : keys) {
    for (const Member& member : entry.members()) {
      const Field field(member.key->text, member.key->line, *member.value);
      if (field.key() == key && field.integer() != unset) given = field;
    }
  }
  if (!given && configured == unset) entry.refuse("needs " + in_quotes(keys[0]));
  if (!given) return configured;
  if (configured != unset && given->integer() != configured) {
    given->expected(std::to_string(configured) + ", as in ConvolutionConfig");
  }
  return given->integer_from(0);
}

}  // namespace

void lower_convolution(const Field& config_field, ProblemType& type) {
  static constexpr auto image_formats = words("NCHW", "NHWC", "CNHW", "NCDHW", "NDHWC", "CNDHW");
  static constexpr auto filter_formats = words("KCYX", "KYXC", "CKYX", "CYXK", "KCZYX", "KZYXC", "CKZYX", "CZYXK");
  const Config config(config_field);
  const std::string_view format_a = config.format("TensorAFormat", image_formats, "NCHW");
  const std::size_t rank = format_a.size() - 2;
  const std::string_view format_b = config.format("TensorBFormat", filter_formats, rank == 2 ? "KCYX" : "KCZYX");
  const std::string_view format_d = config.format("TensorDFormat", image_formats, format_a);
  if (format_b.size() != format_a.size() || format_d.size() != format_a.size())
    config_field.refuse("mixes formats of two and three dimensions");
  if (const auto groups = config.find("GroupCount"); groups && groups->integer() != 1)
    groups->refuse("other than 1 is not supported");

  Convolution convolution{.image = config.dimensions("Spatial", rank, unset),
                          .filter = config.dimensions("Filter", rank, 1),
                          .stride = config.dimensions("Stride", rank, 1),
                          .dilation = config.dimensions("Dilation", rank, 1),
                          .pad_start = config.dimensions("PadStart", rank, 0),
                          .pad_end = config.dimensions("PadEnd", rank, 0)};
  const bool merges_space = all_are(convolution.pad_start, 0) && all_are(convolution.pad_end, 0) &&
                            config.is_on("PackedSpatialDims") && all_are(std::span(convolution.stride).subspan(1), 1);
  const bool drops_unit_filters =
      config.is_on("PackedFilterDims") &&
      (all_are(std::span(convolution.dilation).subspan(1), 1) || all_are(convolution.filter, 1));
  const std::string space(merges_space ? "S" : space_roles.substr(0, rank));
  std::string filter;
  for (std::size_t i = 0; i < rank; ++i) {
    if (!drops_unit_filters || convolution.filter[i] != 1 || convolution.is_padded(i)) filter += filter_roles[i];
  }

  std::array<std::string, operand_count> roles;
  roles[operand_a] = roles_of(format_a, filter + space);
  roles[operand_b] = roles_of(format_b, filter) + "N";
  roles[operand_d] = roles_of(format_d, space);
  std::ranges::replace(roles[operand_d], 'C', 'K');
  const std::string summed_filter(filter.rbegin(), filter.rend());
  convolution.roles = roles[operand_d] + (config.is_on("UnrollOnChannel") ? summed_filter + "C" : "C" + summed_filter);
  const auto index_of = [&](char role) { return static_cast<int>(convolution.roles.find(role)); };
  for (int operand = 0; operand < operand_count; ++operand) {
    for (const char role : roles[operand]) type.indices[operand].order.push_back(index_of(role));
  }

  const auto set_constant = [&](Operand operand, char role, i64 stride) {
    if (stride != unset) type.indices[operand].constant_strides[index_of(role)] = stride;
  };
  const bool channels_last = format_a.back() == 'C';
  set_constant(operand_a, channels_last ? 'C' : space[0], channels_last ? 1 : convolution.stride[0]);
  if (roles[operand_a][0] == 'X') set_constant(operand_a, 'X', convolution.dilation[0]);
  set_constant(operand_b, 'N', 0);
  for (std::size_t i = 0; i < rank; ++i) {
    if (convolution.is_padded(i))
      type.indices[operand_a].pads.push_back({index_of(space_roles[i]), index_of(filter_roles[i])});
  }
  type.convolution = std::move(convolution);
}

Size size_of_convolution(const Field& entry, const ProblemType& type) {
  // For W, H and D in turn: the image, the filter, the stride, the dilation, the padding, and that at the far end.
  static constexpr std::array<std::array<std::string_view, 6>, 3> window_keys{
      {{"w", "x", "v", "j", "q", "q_"}, {"h", "y", "u", "l", "p", "p_"}, {"d", "z", "#", "^", "$", "$_"}}};
  static constexpr auto keys =
      words("n", "c", "k", "w", "h", "d", "x", "y", "z", "v", "u", "#", "j", "l", "^", "q", "p", "$", "g", "count");
  if (!type.convolution) entry.refuse("needs the OperationType ConvolutionForward");
  const Convolution& convolution = *type.convolution;
  const Section given(entry);
  for (const auto& [key, value, merged] : entry.members()) {
    if (!is_among(key->text, keys)) throw Refusal(key->line, "unknown key " + in_quotes(key->text) + " in Conv");
    const Field field(key->text, key->line, *value);
    if (key->text == "g" && field.integer() != 1) field.refuse("is a GroupCount other than 1, which is not supported");
  }
  const auto value_of = [&](std::string_view key, i64 configured) {
    const auto field = given.find(key);
    if (configured == unset) return given.at(key).integer_from(1);
    if (field && field->integer() != unset && field->integer() != configured) {
      field->expected(std::to_string(configured) + ", as in ConvolutionConfig");
    }
    if (configured == 0) entry.refuse("cannot have a zero from ConvolutionConfig as its " + in_quotes(key));
    return configured;
  };

  const int line = entry.line();
  const i64 channels = given.at("c").integer_from(0);
  std::map<char, i64> extents{
      {'N', given.at("n").integer_from(0)}, {'C', channels}, {'K', given.at("k").integer_from(0)}, {'S', 1}};
  std::map<char, i64> strides;
  const i64 pixel = convolution.roles[type.indices[operand_a].order[0]] == 'C' ? channels : 1;
  i64 pitch = pixel;
  i64 pixels = 1;
  Size size{.line = line};
  for (std::size_t i = 0; i < convolution.filter.size(); ++i) {
    const i64 image = value_of(window_keys[i][0], convolution.image[i]);
    const i64 filter = value_of(window_keys[i][1], convolution.filter[i]);
    const i64 stride = value_of(window_keys[i][2], convolution.stride[i]);
    const i64 dilation = value_of(window_keys[i][3], convolution.dilation[i]);
    const i64 reach = times(filter - 1, dilation, line);
    const Words pad_keys = Words(window_keys[i]).last(2);
    const i64 before = padding_of(entry, pad_keys.first(1), convolution.pad_start[i]);
    const i64 padded = plus(plus(before, image, line), padding_of(entry, pad_keys, convolution.pad_end[i]), line);
    if (reach >= padded) entry.refuse("has a filter that is larger than its image");
    const i64 positions = (padded - reach - 1) / stride + 1;
    if (convolution.is_padded(i)) {
      // A pad's end counts back from one stride past the last tap, which is never short of the image's end.
      const i64 past = plus(times(positions, stride, line), reach, line) - before - image;
      size.pad_starts[operand_a].push_back(times(before, pitch, line));
      size.pad_ends[operand_a].push_back(times(past, pitch, line));
    }
    extents[filter_roles[i]] = filter;
    extents[space_roles[i]] = positions;
    extents['S'] = times(extents['S'], extents[space_roles[i]], line);
    strides[filter_roles[i]] = times(pitch, dilation, line);
    strides[space_roles[i]] = times(pitch, stride, line);
    pitch = times(image, pixel, line);
    pixels = times(pixels, image, line);
  }
  strides['S'] = strides['W'];
  strides['C'] = pixels;
  strides['N'] = times(pixels, channels, line);

  for (const char role : convolution.roles) size.extents.push_back(extents.at(role));
  for (const int index : type.indices[operand_a].order)
    size.strides[operand_a].push_back(strides.at(convolution.roles[index]));
  if (const auto count = given.find("count"); count && count->integer() != unset) size.count = count->integer_from(0);
  return size;
}

}  // namespace gemmsmith::client::tensile
