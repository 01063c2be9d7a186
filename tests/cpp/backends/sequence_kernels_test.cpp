#include <doctest/doctest.h>

#include <cmath>

#include "backends/both_backends.h"
#include "ops/quantized/ops.h"
#include "ops/standard/recurrent.h"
#include "ops/transformer/ops.h"

namespace lanewise::op_test {
namespace {

using enum ElementType;

Comparison compare_node(OpRef op, const Inputs& inputs, uint32_t constant_inputs, const Attributes& attributes,
                        size_t outputs = 1, const char* tile = "narrow") {
  const auto recipe = [&](FedGraph& graph) {
    std::vector<ValueId> ids;
    for (size_t i = 0; i < inputs.size(); ++i) {
      ids.push_back(constant_inputs >> i & 1 ? graph.weights(inputs[i]) : graph.feed(inputs[i]));
    }
    return graph.add_with_outputs(op, ids, outputs, attributes);
  };
  return compare_backends(recipe, false, tile);
}

TEST_CASE("tuned attention matches the reference in every layout and with every way to hide keys") {
  int tiled = 0;
  int by_rows = 0;
  for (int seed = 0; seed < 200; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const int64_t batch = dice.between(1, 2);
    const int64_t key_heads = dice.between(1, 2);
    const int64_t heads = key_heads * dice.between(1, 3);
    const int64_t queries = dice.pick({1, 1, 2, 7, 31, 62});
    const int64_t keys = dice.pick({1, 3, 13, 128, 131, 261});
    const int64_t size = dice.pick({3, 4, 8, 20});
    const int64_t layouts = dice.between(0, 15);
    const auto operand = [&](int bit, int64_t count, int64_t tokens, int64_t width) {
      if (dice.one_in(4)) return dice.reals({batch, tokens, count * width});
      return dice.reals(layouts & bit ? Shape{batch, tokens, count, width} : Shape{batch, count, tokens, width});
    };
    Inputs inputs{operand(1, heads, queries, size),
                  operand(2, key_heads, keys, size),
                  operand(4, key_heads, keys, dice.pick({5, 4, 16, 52})),
                  {},
                  {},
                  {},
                  {}};
    Shape mask{batch, heads, queries, keys};
    for (int64_t& dim : mask) dim = dice.one_in(3) ? 1 : dim;
    if (dice.one_in(2)) inputs[3] = dice.one_in(2) ? dice.reals(mask) : dice.integers(kBool, mask, 0, 2);
    if (inputs[3].type == kFloat32 && seed % 2 == 0) {
      // Each row hides a tail of its keys, or all of them, as a causal or a padding mask does.
      for (float* row = inputs[3].as<float>(); row < inputs[3].as<float>() + inputs[3].count(); row += mask[3]) {
        std::fill(row + dice.between(0, mask[3]) / (1 + seed % 3), row + mask[3], seed % 4 == 0 ? -INFINITY : -3e38F);
      }
    }
    if (dice.one_in(3)) inputs[4] = dice.integers(kInt32, {batch}, 0, keys);
    if (dice.one_in(3)) inputs[5] = dice.integers(kInt64, {batch}, -3, keys + 40);
    if (dice.one_in(4)) inputs[6] = dice.reals({heads});
    const Attributes attributes{{attr::heads, heads},
                                {attr::kv_heads, key_heads},
                                {attr::tokens_first, layouts},
                                {attr::causal, dice.one_in(2)},
                                {attr::window, dice.pick({0, 0, 1, 10, 140})},
                                {attr::softcap, dice.pick({0, 0, 2})},
                                {attr::scale, dice.pick({1, 5})}};
    const Comparison comparison = compare_node(ops::Attention, inputs, 0, attributes, 1, seed % 2 ? "wide" : "narrow");
    CHECK(comparison.difference < 1e-5);
    tiled += comparison.ran("attention_f32_tiled");
    by_rows += comparison.ran("attention_f32_rows");
  }
  CHECK(tiled + by_rows == 200);
  CHECK(std::min(tiled, by_rows) > 20);
}

TEST_CASE("tuned attention never reads the unused part of a cache") {
  for (const int64_t queries : {1, 8}) {
    const Tensor cache = noise({1, 1, 9, 4}, 1);
    std::fill_n(cache.as<float>() + 5 * 4, 4 * 4, NAN);
    CHECK(compare_node(ops::Attention, {noise({1, 1, queries, 4}, 2), cache, cache, {}, i64({5})}, 0, {}).difference <
          1e-5);
  }
}

TEST_CASE("tuned rotation matches the reference") {
  for (int seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const int64_t pairs = dice.pick({4, 12});
    const int64_t size = 2 * pairs + dice.pick({0, 3});
    const Inputs inputs{dice.reals(dice.one_in(2) ? Shape{2, 3, 5, size} : Shape{2, 5, 3 * size}),
                        dice.reals({9, pairs}), dice.reals({9, pairs}),
                        dice.integers(kInt64, dice.one_in(2) ? Shape{2, 5} : Shape{2}, 0, 4)};
    const Comparison comparison = compare_node(
        ops::RotaryEmbedding, inputs, 0b110,
        {{attr::num_heads, 3}, {attr::rotary_embedding_dim, 2 * pairs}, {attr::interleaved, dice.one_in(2)}});
    CHECK(comparison.difference < 1e-6);
    CHECK(comparison.ran("rotate_f32"));
  }
}

TEST_CASE("the tuned cache write matches the reference") {
  for (int seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const int64_t size = dice.between(1, 20);
    const Inputs inputs{dice.reals({2, 3, dice.between(1, 6), size}), dice.reals({2, 3, dice.between(0, 4), size}),
                        dice.integers(kInt64, {2}, 0, 9), i64({4})};
    const Comparison comparison = compare_node(ops::WriteCache, inputs, 0b1000, {{attr::circular, 1}});
    CHECK(comparison.difference == 0);
    CHECK(comparison.ran("write_cache"));
  }
}

TEST_CASE("the tuned block product matches the reference for every width, block size and tail") {
  for (int seed = 0; seed < 120; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const int64_t bits = dice.pick({2, 4, 8});
    const int64_t block_size = dice.pick({16, 32, 128, 256});
    const int64_t depth = dice.between(1, 3 * block_size);
    const int64_t columns = dice.between(1, 35);
    const int64_t blocks = (depth + block_size - 1) / block_size;
    Inputs inputs{dice.reals({dice.pick({1, 1, 2, 3, 7, 100}), depth}),
                  dice.integers(kUint8, {columns, blocks, block_size * bits / 8}, 0, 255),
                  dice.reals({columns, blocks}),
                  {},
                  dice.one_in(2) ? dice.reals({columns}) : Tensor()};
    if (seed % 3 == 1) inputs[3] = dice.integers(kUint8, {columns, (blocks * bits + 7) / 8}, 0, 255);
    if (seed % 3 == 2) inputs[3] = dice.reals({columns, blocks});
    const Comparison comparison = compare_node(
        ops::MatMulNBits, inputs, 0b11110,
        {{attr::depth, depth}, {attr::columns, columns}, {attr::weight_bits, bits}, {attr::block_size, block_size}});
    CHECK(comparison.difference < 1e-4);
    CHECK(comparison.ran("block_product"));
  }
}

TEST_CASE("the tuned block product survives its largest sum, a zero row and an outlier") {
  const Tensor x = Tensor::filled(kFloat32, {3, 512}, -1);
  std::fill_n(x.as<float>() + 512, 512, 0.0F);
  x.as<float>()[1024] = 300;
  const Inputs inputs{x, Tensor::filled(kUint8, {1, 2, 256}, 255), f32({1, 1})};
  CHECK(compare_node(ops::MatMulNBits, inputs, 0b110,
                     {{attr::depth, 512}, {attr::columns, 1}, {attr::weight_bits, 8}, {attr::block_size, 256}})
            .difference < 2e-3);
}

TEST_CASE("outliers whose weights are zero leave the rest of their blocks intact") {
  for (int seed = 0; seed < 36; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const int64_t bits = 2 << seed % 3;
    const int64_t block_size = dice.pick({16, 32, 128});
    const int64_t depth = dice.between(8, 300);
    const int64_t blocks = (depth + block_size - 1) / block_size;
    const int64_t rows = dice.between(1, 7);
    const int64_t columns = dice.between(4, 19);
    const Tensor x = dice.reals({rows, depth});
    const Tensor stored = dice.integers(kUint8, {columns, blocks, block_size * bits / 8}, 0, 255);
    for (int outlier = 0; outlier < 3; ++outlier) {
      const int64_t k = dice.between(0, depth - 1);
      x.as<float>()[dice.between(0, rows - 1) * depth + k] = std::vector{3e3F, -1e6F, 3e38F}[outlier];
      for (int64_t column = 0; column < columns; ++column) {
        uint8_t& byte = stored.as<uint8_t>()[(column * blocks * block_size + k) * bits / 8];
        const int64_t shift = k * bits % 8;
        byte = static_cast<uint8_t>((byte & ~(((1 << bits) - 1) << shift)) | 1 << (bits - 1 + shift));
      }
    }
    const Comparison comparison = compare_node(ops::MatMulNBits, {x, stored, dice.reals({columns, blocks})}, 0b110,
                                               {{attr::depth, depth},
                                                {attr::columns, columns},
                                                {attr::weight_bits, bits},
                                                {attr::block_size, block_size},
                                                {attr::accuracy_level, seed / 3 % 4}});
    CHECK(comparison.difference < 1e-4);
    CHECK(comparison.ran("block_product"));
  }
}

TEST_CASE("tuned recurrent layers match the reference") {
  for (int seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const OpRef layers[] = {ops::RNN, ops::GRU, ops::LSTM};

    const int64_t gates = std::vector{1, 3, 4}[seed % 3];
    const int64_t direction = dice.between(0, 2);
    const int64_t sweeps = direction == 2 ? 2 : 1;
    const int64_t steps = dice.pick({1, 5, 70});
    const int64_t batch = dice.pick({1, 2, 7});
    const int64_t width = dice.between(1, 9);
    const int64_t hidden = dice.pick({1, 5, 8, 19});
    const auto maybe = [&](const Shape& shape) { return dice.one_in(3) ? Tensor() : dice.reals(shape); };
    // Small state weights keep rounding errors from growing over the steps.
    Inputs inputs{dice.reals({steps, batch, width}),
                  dice.reals({sweeps, gates * hidden, width}),
                  run(ops::Mul, {dice.reals({sweeps, gates * hidden, hidden}), f32({0.25})}),
                  maybe({sweeps, 2 * gates * hidden}),
                  dice.one_in(2) ? dice.integers(kInt32, {batch}, 0, steps) : Tensor(),
                  maybe({sweeps, batch, hidden})};
    if (gates == 4) inputs.insert(inputs.end(), {maybe({sweeps, batch, hidden}), maybe({sweeps, 3 * hidden})});
    Attributes attributes{{attr::direction, static_cast<Direction>(direction)},
                          {attr::linear_before_reset, dice.one_in(2)}};
    if (dice.one_in(5)) {
      attributes.set({attr::activations,
                      run(ops::Expand, {f32({static_cast<double>(Activation::kSoftsign), 0, 0}), i64({6, 3})})});
    }
    const Comparison comparison =
        compare_node(layers[seed % 3], inputs, 0b110, attributes, gates == 4 ? 3 : 2, seed % 2 ? "wide" : "narrow");
    CHECK(comparison.difference < 2e-5);
    CHECK(comparison.ran("recurrent_f32"));
  }
}

TEST_CASE("the tuned dynamically quantized LSTM matches the reference") {
  int close = 0;
  constexpr int kCases = 40;
  for (int seed = 0; seed < kCases; ++seed) {
    CAPTURE(seed);
    Dice dice(seed);
    const ElementType type = dice.one_in(2) ? kInt8 : kUint8;
    const int64_t lowest = type == kInt8 ? -128 : 0;
    const int64_t direction = dice.between(0, 2);
    const int64_t sweeps = direction == 2 ? 2 : 1;
    const int64_t steps = dice.pick({1, 5, 23});
    const int64_t batch = dice.pick({1, 2, 7});
    const int64_t hidden = dice.pick({1, 5, 8, 35});
    const int64_t width = dice.pick({1, 6, 33});
    Quantization columns;
    const int64_t spread = dice.pick({0, 3});
    for (int64_t i = 0; i < 8 * sweeps * hidden; ++i) {
      columns.scales.push_back(static_cast<float>(dice.between(5, 15)) / (i < 4 * sweeps * hidden ? 2e3F : 1e4F));
      columns.zero_points.push_back(static_cast<int32_t>(lowest + 128 + dice.between(-spread, spread)));
    }
    const auto maybe = [&](const Shape& shape) { return dice.one_in(3) ? Tensor() : dice.reals(shape); };
    const Inputs inputs{dice.reals({steps, batch, width}),
                        dice.integers(type, {sweeps, 4 * hidden, width}, lowest, lowest + 255),
                        dice.integers(type, {sweeps, 4 * hidden, hidden}, lowest, lowest + 255),
                        maybe({sweeps, 8 * hidden}),
                        dice.one_in(2) ? dice.integers(kInt32, {batch}, 0, steps) : Tensor(),
                        maybe({sweeps, batch, hidden}),
                        maybe({sweeps, batch, hidden})};
    const Attributes attributes{{attr::direction, static_cast<Direction>(direction)},
                                {attr::weights, std::make_shared<Quantization>(columns)}};
    const Comparison comparison = compare_node(ops::DynamicQuantizedLSTM, inputs, 0b110, attributes, 3);
    CHECK(comparison.ran("recurrent_i8"));
    // A state on the edge between two bytes may round either way, by 2/255 times a weight of at most 0.2.
    CHECK(comparison.difference < 3e-3);
    close += comparison.difference < 2e-5 ? 1 : 0;
  }
  CHECK(close >= kCases * 3 / 4);
}

}  // namespace
}  // namespace lanewise::op_test
