#include <doctest/doctest.h>

#include <cmath>

#include "ops/op_case.h"
#include "ops/quantized/ops.h"
#include "ops/signal/ops.h"
#include "ops/standard/recurrent.h"
#include "ops/transformer/attention.h"
#include "ops/transformer/ops.h"

namespace lanewise::op_test {
namespace {

using enum ElementType;

/// With all scores equal, each query gives the mean of the values that it sees, which are 1, 2, 4 and 8.
std::string attended(const Inputs& optional, const Attributes& attributes) {
  Inputs inputs{f32({1, 1, 2, 1}, {0, 0}), counting({1, 1, 4, 1}), f32({1, 1, 4, 1}, {1, 2, 4, 8})};
  inputs.insert(inputs.end(), optional.begin(), optional.end());
  return shown(run(ops::Reshape, {run(ops::Attention, inputs, attributes), i64({-1})}));
}

TEST_CASE("Attention hides keys by length, order, window and mask") {
  const Attribute causal{attr::causal, 1};
  CHECK(attended({}, {}) == "float32 [2] 3.75 3.75");
  CHECK(attended({}, {causal}) == "float32 [2] 2.3333 3.75");
  CHECK(attended({}, {causal, {attr::window, 2}}) == "float32 [2] 3 6");
  CHECK(attended({{}, i64({3})}, {causal}) == "float32 [2] 1.5 2.3333");
  CHECK(attended({{}, {}, i64({-1})}, {causal}) == "float32 [2] 0 1");
  CHECK(attended({typed(kBool, {4}, {0, 1, 0, 1})}, {}) == "float32 [2] 5 5");
  CHECK(attended({f32({2, 1}, {-INFINITY, 7})}, {}) == "float32 [2] 0 3.75");
  CHECK(attended({{}, {}, {}, f32({0})}, {}) == "float32 [2] 3 3");
  const Tensor x = counting({1, 1, 2, 1});
  CHECK(failure(ops::Attention, {x, x, x, {}, i64({3})}).starts_with("INVALID_VALUE: the key length 3"));
  CHECK(failure(ops::Attention, {x, x, counting({1, 1, 3, 1})}).starts_with("SHAPE_MISMATCH"));
}

TEST_CASE("Attention is the spelt-out formula, in every layout and with shared key heads") {
  const Tensor q = noise({2, 4, 3, 5}, 1);
  const Tensor k = noise({2, 2, 6, 5}, 2);
  const Tensor v = noise({2, 2, 6, 7}, 3);
  const auto for_each_head = [](const Tensor& x) {
    return run(ops::Gather, {x, i64({0, 0, 1, 1})}, {{attr::axis, 1}});
  };
  const Tensor scores =
      run(ops::Div, {run(ops::MatMul, {q, for_each_head(k)}, {{attr::transpose_b, 1}}), f32({std::sqrt(5)})});
  const Tensor weights = run(ops::Softmax, {scores});
  const Tensor expected = run(ops::MatMul, {weights, for_each_head(v)});
  const std::vector<Tensor> outputs = run_all(ops::Attention, {q, k, v}, 2, {{attr::scores, ScoreStage::kSoftmax}});
  CHECK(difference(outputs[0], expected) < 1e-6);
  CHECK(difference(outputs[1], weights) < 1e-6);

  const auto swapped = [](const Tensor& x) { return run(ops::Transpose, {x}, {{attr::perm, Shape{0, 2, 1, 3}}}); };
  const auto joined = [&](const Tensor& x) { return run(ops::Reshape, {swapped(x), i64({0, 0, -1})}); };
  CHECK(difference(run(ops::Attention, {joined(q), k, joined(v)}, {{attr::heads, 4}, {attr::kv_heads, 2}}),
                   joined(expected)) < 1e-6);
  CHECK(
      difference(run(ops::Attention, {q, swapped(k), v}, {{attr::tokens_first, kKeyTokensFirst | kOutputTokensFirst}}),
                 swapped(expected)) < 1e-6);
}

TEST_CASE("RotaryEmbedding turns pairs by their position's angle") {
  // Position 1 is a quarter turn of both pairs.
  Inputs inputs{f32({1, 1, 1, 4}, {1, 2, 3, 4}), f32({2, 2}, {1, 1, 0, 0}), f32({2, 2}, {0, 0, 1, 1}), i64({1})};
  CHECK(shown(run(ops::RotaryEmbedding, inputs)) == "float32 [1, 1, 1, 4] -3 -4 1 2");
  CHECK(shown(run(ops::RotaryEmbedding, inputs, {{attr::interleaved, 1}})) == "float32 [1, 1, 1, 4] -2 1 -4 3");
  CHECK(shown(run(ops::RotaryEmbedding, inputs, {{attr::rotary_embedding_dim, 2}})) == "float32 [1, 1, 1, 4] -2 1 3 4");
  inputs[3] = i64({1, 1}, {2});
  CHECK(failure(ops::RotaryEmbedding, inputs).starts_with("INVALID_VALUE: a token at position 2"));
}

TEST_CASE("WriteCache grows, and wraps only when it is circular") {
  Inputs inputs{f32({2, 2, 1}, {1, 2, 3, 4}), f32({2, 1, 1}, {8, 9}), i64({2, 0}), i64({}, {3})};
  CHECK(shown(run(ops::WriteCache, inputs)) == "float32 [2, 3, 1] 1 2 8 9 4 0");
  inputs.pop_back();
  CHECK(shown(run(ops::WriteCache, inputs, {{attr::circular, 1}})) == "float32 [2, 2, 1] 8 2 9 4");
  CHECK(failure(ops::WriteCache, inputs) == "INVALID_VALUE: it cannot write 1 entries at position 2 of a cache of 2");
}

TEST_CASE("block weights are unpacked low bits first") {
  const Tensor stored = Tensor::filled(kUint8, {1, 2, 8}, 0x9a);
  const Tensor x = Tensor::zeros(kFloat32, {17});
  x.set_real(0, 1);
  x.set_real(1, 10);
  x.set_real(16, 100);
  const Attributes attributes{{attr::depth, 17}, {attr::columns, 1}, {attr::block_size, 16}};
  CHECK(shown(run(ops::MatMulNBits, {x, stored, f32({1, 2})}, attributes)) == "float32 [1] 412");
  CHECK(shown(run(ops::MatMulNBits, {x, stored, f32({1, 2}), typed(kUint8, {1}, {0xb9}), f32({0.5})}, attributes)) ==
        "float32 [1] -198.5");
  CHECK(failure(ops::MatMulNBits, {x, stored, f32({1})}, attributes).starts_with("SHAPE_MISMATCH: the scale tensor"));
  CHECK(shown(run(ops::GatherBlockQuantized,
                  {typed(kUint8, {2, 2}, {0, 0, 0x21, 0xf3}), i64({-1}), f32({2, 2}, {0, 0, 1, 2})},
                  {{attr::table_bits, 4}, {attr::table_block_size, 2}, {attr::zero_point, 8}})) ==
        "float32 [1, 4] -7 -6 -10 14");
}

/// Makes every activation the identity, so that results can be worked out exactly.
Tensor identities(int64_t count) {
  return run(ops::Expand, {f32({static_cast<double>(Activation::kAffine), 1, 0}), i64({count, 3})});
}

TEST_CASE("a recurrent layer runs both ways over each sequence's own length") {
  // The state is the input plus twice the state before.
  const Inputs inputs{
      f32({3, 2, 1}, {1, 1, 10, 10, 100, 100}), f32({2, 1, 1}, {1, 1}), f32({2, 1, 1}, {2, 2}), {}, i64({3, 2})};
  const std::vector<Tensor> outputs =
      run_all(ops::RNN, inputs, 2, {{attr::direction, Direction::kBidirectional}, {attr::activations, identities(2)}});
  CHECK(shown(outputs[0]) == "float32 [3, 2, 2, 1] 1 1 421 21 12 12 210 10 124 0 100 0");
  CHECK(shown(outputs[1]) == "float32 [2, 2, 1] 124 12 421 21");
  CHECK(failure(ops::RNN, {inputs[0], counting({1, 1, 1}), counting({1, 1, 1}), {}, i64({4, 1})})
            .starts_with("INVALID_VALUE"));
}

TEST_CASE("a sequence longer than one chunk keeps its order") {
  const Tensor one = f32({1, 1, 1}, {1});
  const Tensor x = counting({300, 1, 1});
  const Tensor sums =
      run(ops::RNN, {x, one, one}, {{attr::direction, Direction::kReverse}, {attr::activations, identities(1)}});
  CHECK(difference(run(ops::Squeeze, {sums, i64({1})}), run(ops::CumSum, {x, i64({0})}, {{attr::reverse, 1}})) == 0);
}

TEST_CASE("a GRU resets before or after its product") {
  // Update 0.25 and reset 0.5; the state's share of the candidate is 3 * 4, and its bias 2.
  const Inputs inputs{f32({1, 1, 1}, {1}),
                      f32({1, 3, 1}, {0.25, 0.5, 1}),
                      f32({1, 3, 1}, {0, 0, 3}),
                      f32({1, 6}, {0, 0, 0, 0, 0, 2}),
                      {},
                      f32({1, 1, 1}, {4})};
  CHECK(shown(run(ops::GRU, inputs, {{attr::activations, identities(2)}})) == "float32 [1, 1, 1, 1] 7.75");
  CHECK(shown(run(ops::GRU, inputs, {{attr::activations, identities(2)}, {attr::linear_before_reset, 1}})) ==
        "float32 [1, 1, 1, 1] 7");
}

TEST_CASE("an LSTM's output gate peeps at the new, clipped cell") {
  // Input 2 + 1, forget 5 + 3 and candidate 7 make the cell 8 * 1 + 3 * 7.
  const Inputs inputs{f32({1, 1, 1}, {1}), f32({1, 4, 1}, {2, 3, 5, 7}), f32({1, 4, 1}, {0, 0, 0, 0}), {}, {}, {},
                      f32({1, 1, 1}, {1}), f32({1, 3}, {1, 2, 3})};
  const std::vector<Tensor> outputs = run_all(ops::LSTM, inputs, 3, {{attr::activations, identities(3)}});
  CHECK(shown(outputs[1]) == "float32 [1, 1, 1] 1769");
  CHECK(shown(outputs[2]) == "float32 [1, 1, 1] 29");
  CHECK(shown(run(ops::LSTM, inputs, {{attr::activations, identities(3)}, {attr::cell_clip, 10.0}})) ==
        "float32 [1, 1, 1, 1] 230");
}

TEST_CASE("DFT matches its definition at every kind of length, and inverts") {
  for (const int64_t length : {1, 2, 7, 12, 64, 101}) {
    const Tensor x = noise({length, 1}, 4);
    const Tensor expected = Tensor::zeros(kFloat64, {length, 2});
    for (int64_t k = 0; k < length; ++k) {
      for (int64_t n = 0; n < length; ++n) {
        const double angle = -2 * M_PI * static_cast<double>(k * n) / static_cast<double>(length);
        expected.as<double>()[2 * k] += x.as<float>()[n] * std::cos(angle);
        expected.as<double>()[2 * k + 1] += x.as<float>()[n] * std::sin(angle);
      }
    }
    CHECK(difference(run(ops::DFT, {x}), expected) < 1e-6);
    const Tensor half = run(ops::DFT, {x}, {{attr::onesided, 1}});
    CHECK(difference(run(ops::DFT, {half, i64({}, {length})}, {{attr::onesided, 1}, {attr::inverse, 1}}), x) < 1e-6);
  }
  CHECK(failure(ops::DFT, {counting({2, 1}), i64({}, {0})}).starts_with("INVALID_VALUE"));
}

TEST_CASE("STFT windows each whole frame") {
  CHECK(shown(run(ops::STFT, {counting({1, 5, 1}), i64({}, {2}), f32({1, 10})})) ==
        "float32 [1, 2, 2, 2] 10 0 -10 0 32 0 -28 0");
  CHECK(failure(ops::STFT, {counting({1, 5, 1}), i64({}, {0}), f32({1, 1})}).starts_with("SHAPE_MISMATCH"));
}

TEST_CASE("random numbers have their moments, follow their seed, and move on") {
  const auto mean_of = [](const Tensor& x) { return run(ops::ReduceMean, {x}).real_at(0); };
  const Inputs shape{i64({20001})};
  const Attributes seeded{{attr::state, i64({7})}, {attr::mean, 3.0}, {attr::deviation, 2.0}};
  const Tensor normal = run(ops::RandomNormal, shape, seeded);
  CHECK(std::fabs(mean_of(normal) - 3) < 0.06);
  CHECK(std::fabs(mean_of(run(ops::Mul, {normal, normal})) - 13) < 0.4);
  CHECK(difference(run(ops::RandomNormal, shape, seeded), normal) > 0.1);
  CHECK(difference(run(ops::RandomNormal, shape, {{attr::state, i64({7})}, {attr::mean, 3.0}, {attr::deviation, 2.0}}),
                   normal) == 0);
  const Tensor uniform = run(ops::RandomUniform, shape, {{attr::state, i64({7})}, {attr::low, 2.0}, {attr::high, 4.0}});
  CHECK(std::fabs(mean_of(uniform) - 3) < 0.02);
  CHECK(run(ops::ReduceMin, {uniform}).real_at(0) >= 2);
}

}  // namespace
}  // namespace lanewise::op_test
