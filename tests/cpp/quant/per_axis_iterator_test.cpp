#include "quant/per_axis_iterator.h"

#include <doctest/doctest.h>

#include <cmath>

#include "base/error.h"

namespace lanewise {

TEST_CASE("the channel is the position along the axis, for every axis") {
  const Shape shape{2, 3, 1, 5};
  for (int axis = -4; axis < 4; ++axis) {
    PerAxisIterator iterator(shape, axis);
    Shape position = Shape::filled(4, 0);
    do {
      CHECK(iterator.channel() == position[(axis + 4) % 4]);
      ++iterator;
    } while (next_index(position, shape));
  }
}

TEST_CASE("every way of moving keeps the channel in step") {
  PerAxisIterator iterator({2, 3, 4}, 1);
  CHECK(iterator.set_index(7).channel() == 1);
  CHECK((++iterator).channel() == 2);
  CHECK((iterator += 5).channel() == 0);
  CHECK(iterator.index() == 13);
  CHECK((iterator -= 2).channel() == 2);
  CHECK(iterator[17].channel() == 1);
  CHECK(iterator.reset().index() == 0);
  CHECK(iterator.channel() == 0);
  CHECK(PerAxisIterator()[17].channel() == 0);
  CHECK_THROWS_AS(PerAxisIterator({2, 3}, 2), Error);
}

TEST_CASE("a decoder scales by position, not by value") {
  const int8_t stored[] = {2, 2, 2, 0, 0, -128};
  const Tensor tensor = Tensor::copy_of(ElementType::kInt8, {2, 3}, stored);
  const Quantization columns{{0.5F, 2, 4}, {0, 1, -3}, 1};
  Decoder decoder(tensor, columns);
  for (const float expected : {1.0F, 2.0F, 20.0F, 0.0F, -2.0F, -500.0F}) {
    CHECK(decoder.real() == expected);
    ++decoder;
  }
  CHECK(decoder[5].stored() == -128);
  CHECK(decoder[5].centered() == -125);

  const Quantization rows{{0.5F, 2, 4}, {0, 1, -3}, 0};
  CHECK_THROWS_WITH(Decoder(tensor, rows), doctest::Contains("3 scales for axis 0"));
}

TEST_CASE("an encoder rounds by its rule and saturates, in every stored type") {
  using enum ElementType;
  const Quantization rows{{2, 0.5F}, {10, 3}, 0};
  for (const ElementType type : {kInt8, kUint8, kInt16, kUint16}) {
    const Tensor tensor = Tensor::zeros(type, {2, 3});
    const StoredRange range = StoredRange::of(type);
    for (const Rounding rounding : {Rounding::kNearestEven, Rounding::kFixedPoint}) {
      Encoder encoder(tensor, rows, range, rounding);
      for (const float real : {5.0F, -5.0F, NAN, 1.0F, 1e20F, -INFINITY}) {
        encoder.set_real(real);
        ++encoder;
      }
      const int tie = rounding == Rounding::kNearestEven ? 2 : 3;
      CHECK(tensor.to_ints() == std::vector<int64_t>{10 + tie, 10 - tie, 10, 5, range.max, range.min});
    }
  }
}

}  // namespace lanewise
