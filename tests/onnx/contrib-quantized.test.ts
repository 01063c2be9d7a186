// The integer operators of com.microsoft with seeded random attributes, against ONNX Runtime's CPU kernels.
import type { Tensor } from 'lanewise';

import { node, scalar } from './make-model.js';
import { keepRuntime, testRandomly, weight, type Attributes, type Maker, type RandomNode } from './random-nodes.js';

keepRuntime();

type Byte = 'uint8' | 'int8';

const anyByte = (m: Maker): Byte => m.pick(['uint8', 'int8']);
const middle = (type: Byte): number => (type === 'int8' ? 0 : 128);
const stored = (m: Maker, type: Byte, dims: number[], reach = 127): Tensor =>
  m.integers(type, dims, middle(type) - reach, middle(type) + reach);
const scale = (m: Maker, typical = 0.02, dims: number[] = []) => weight(m.reals(dims, typical / 2, typical * 2));
const zero = (m: Maker, type: Byte, dims: number[] = []) => weight(stored(m, type, dims, 20));
const scaling = (m: Maker, type: Byte, typical?: number) => [scale(m, typical), zero(m, type)];
const operand = (m: Maker, type: Byte, dims: number[]) => [stored(m, type, dims), ...scaling(m, type)];

/** The two runtimes round an integer result in different places. */
function testBytes(name: string, make: (m: Maker, type: Byte) => RandomNode, rounds?: number): void {
  testRandomly(`com.microsoft.${name}`, (m) => ({ steps: 1, ...make(m, anyByte(m)) }), rounds);
}

function unary(m: Maker, type: Byte, dims: number[], attributes: Attributes, typical?: number): RandomNode {
  return { inputs: [...operand(m, type, dims), ...scaling(m, type, typical)], attributes };
}

function window(m: Maker, axes: number): Attributes & { kernel_shape: number[] } {
  const kernel = m.dims(axes, 3);
  const pads = m.list(2 * axes, (index) => m.between(0, kernel[index % axes] - 1));
  const strides = kernel.map((size) => m.between(1, size));
  const padding = m.oneIn(4) ? { auto_pad: m.pick(['VALID', 'SAME_UPPER', 'SAME_LOWER']) } : { pads: m.perhaps(pads) };
  return { kernel_shape: kernel, strides, ...padding };
}

function image(m: Maker, axes: number, channels: number, isLast: number): number[] {
  const sizes = m.list(axes, () => m.between(3, 7));
  return isLast ? [2, ...sizes, channels] : [2, channels, ...sizes];
}

for (const name of ['QLinearAdd', 'QLinearMul']) {
  testBytes(name, (m, type) => {
    const dims = m.dims(3);
    const part = () => dims.slice(m.between(0, 2)).map((size) => m.pick([size, size, 1]));
    return { inputs: [...operand(m, type, part()), ...operand(m, type, part()), ...scaling(m, type, 0.04)] };
  });
}
testBytes('QLinearSigmoid', (m, type) => unary(m, type, m.dims(3), {}, 0.01));
testBytes('QLinearLeakyRelu', (m, type) => unary(m, type, m.dims(3), { alpha: m.perhaps({ f: m.real(-1, 2) }) }));
testBytes(
  'QLinearSoftmax',
  (m, type) => ({
    inputs: [
      ...operand(m, type, m.dims(3)),
      weight(scalar('float32', 1 / 256)),
      weight(scalar(type, middle(type) - 128)),
    ],
    attributes: { opset: m.pick([11, 13]), axis: m.between(-3, 2) },
  }),
  2,
);
testBytes('QLinearGlobalAveragePool', (m, type) => {
  const isLast = m.flag();
  return unary(m, type, image(m, m.between(1, 3), 3, isLast), { channels_last: isLast }, 0.01);
});
testBytes(
  'QLinearAveragePool',
  (m, type) => {
    const [axes, isLast] = [m.between(1, 3), m.flag()];
    const attributes = { ...window(m, axes), ceil_mode: m.flag(), count_include_pad: m.flag(), channels_last: isLast };
    return unary(m, type, image(m, axes, 3, isLast), attributes, 0.01);
  },
  6,
);
testBytes(
  'NhwcMaxPool',
  (m, type) => {
    const axes = m.between(1, 3);
    const attributes = { ...window(m, axes), ceil_mode: m.flag() };
    return { inputs: [stored(m, type, image(m, axes, 3, 1))], attributes, steps: 0 };
  },
  2,
);
// ONNX Runtime has no kernel for it, and so runs its definition.
testBytes(
  'QLinearReduceMean',
  (m, type) => {
    const axes = m.pick([[0], [-1], [1], [0, 2], [-2, -1], [0, 1, 2]]);
    const attributes = { axes, keepdims: m.flag() };
    const oracleNodes = [
      node('DequantizeLinear', 'input0_, input1_, input2_', 'real'),
      node('ReduceMean', 'real', 'mean', attributes),
      node('QuantizeLinear', 'mean, input3_, input4_', 'y'),
    ];
    return { ...unary(m, type, m.dims(3), attributes), opset: 17, oracleNodes };
  },
  2,
);
testBytes('QLinearConcat', (m, type) => {
  const [dims, axis] = [m.dims(3), m.between(-3, 2)];
  const parts = m.list(m.between(1, 3), () => operand(m, type, dims.with(axis, m.between(1, 3))));
  return { inputs: [...scaling(m, type), ...parts.flat()], attributes: { axis } };
});
testBytes('QLinearWhere', (m, type) => {
  const dims = m.dims(2);
  const choices = [...operand(m, type, dims), ...operand(m, type, dims.slice(m.flag()))];
  return { inputs: [m.integers('bool', dims, 0, 1), ...choices, ...scaling(m, type)] };
});

function linear(m: Maker, type: Byte): [dims: number[], scaling: RandomNode['inputs'], Attributes] {
  const [dims, axis] = [m.dims(3), m.between(-3, 2)];
  const listed = m.oneIn(2) ? [dims.at(axis) ?? 0] : [];
  return [dims, [scale(m, 0.01, listed), zero(m, type, listed)], { axis }];
}
testBytes('QuantizeLinear', (m, type) => {
  const [dims, given, attributes] = linear(m, type);
  return { inputs: [m.reals(dims, -2, 2), ...given], attributes };
});
testBytes('DequantizeLinear', (m, type) => {
  const [dims, given, attributes] = linear(m, type);
  return { inputs: [stored(m, type, dims), ...given], attributes };
});

/** A matrix with its scale and zero point, which may be one for each column. */
function matrix(m: Maker, dims: number[], columns: number, type = anyByte(m)) {
  const listed = m.oneIn(2) ? [columns] : [];
  return [weight(stored(m, type, dims)), scale(m, 0.01, listed), zero(m, type, listed)];
}

testBytes(
  'QGemm',
  (m) => {
    const [[rows, depth, columns], transA, transB] = [m.dims(3, 6), m.flag(), m.flag()];
    const bias = m.integers('int32', m.pick([[columns], [rows, 1], [rows, columns], []]), -3000, 3000);
    return {
      inputs: [
        ...operand(m, 'uint8', transA ? [depth, rows] : [rows, depth]),
        ...matrix(m, transB ? [columns, depth] : [depth, columns], columns),
        m.perhaps(weight(bias)),
        ...(m.perhaps(scaling(m, 'uint8', 0.04)) ?? []),
      ],
      attributes: { transA, transB, alpha: m.perhaps({ f: m.real(0.2, 2) }) },
    };
  },
  3,
);
testBytes(
  'QLinearConv',
  (m) => {
    const [axes, group, isLast, inputs, outputs] = [m.between(1, 2), m.between(1, 3), m.flag(), ...m.dims(2, 3)];
    const attributes = { ...window(m, axes), group, channels_last: isLast };
    const listed = m.oneIn(2) ? [group * outputs] : [];
    return {
      inputs: [
        ...operand(m, 'uint8', image(m, axes, group * inputs, isLast)),
        weight(stored(m, 'int8', [group * outputs, inputs, ...attributes.kernel_shape])),
        scale(m, 0.01, listed),
        weight(scalar('int8', m.pick([0, 5]))),
        ...scaling(m, 'uint8', 0.06),
        m.perhaps(weight(m.integers('int32', [group * outputs], -3000, 3000))),
      ],
      attributes,
    };
  },
  2,
);
testBytes('MatMulIntegerToFloat', (m) => {
  const [depth, columns] = m.dims(2, 7);
  const [a, aScale, aZero] = operand(m, 'uint8', [...m.dims(m.between(1, 2)), depth]);
  const [b, bScale, bZero] = matrix(m, [depth, columns], columns);
  return { inputs: [a, b, aScale, bScale, m.perhaps(aZero), m.perhaps(bZero), m.perhaps(weight(m.reals([columns])))] };
});
testBytes('DynamicQuantizeMatMul', (m) => {
  const [depth, columns] = m.dims(2, 7);
  const [b, bScale, bZero] = matrix(m, [depth, columns], columns);
  return {
    inputs: [m.reals([...m.dims(2), depth]), b, bScale, m.perhaps(bZero), m.perhaps(weight(m.reals([columns])))],
  };
});
testBytes(
  'QAttention',
  (m) => {
    const [[batch, tokens, heads, size, width], past] = [m.dims(5, 3), m.pick([0, 2])];
    const [x, xScale, xZero] = operand(m, 'uint8', [batch, tokens, width]);
    const [w, wScale, wZero] = matrix(m, [width, 3 * heads * size], 3 * heads * size, 'int8');
    const mask = m.perhaps(m.integers('int32', [batch], 1, past + tokens));
    const cache = past > 0 ? m.reals([2, batch, heads, past, size]) : undefined;
    return {
      inputs: [x, w, weight(m.reals([3 * heads * size])), xScale, wScale, mask, xZero, m.perhaps(wZero), cache],
      attributes: { num_heads: heads, unidirectional: m.flag(), scale: m.perhaps({ f: m.real(0.1, 1) }) },
      outputs: cache ? 'y,present' : 'y',
    };
  },
  2,
);
testBytes('QEmbedLayerNormalization', (m, type) => {
  const [batch, tokens, width] = [...m.dims(2), m.between(3, 9)];
  const ids = (count: number) => m.integers('int32', [batch, tokens], 0, count - 1);
  const segments = m.perhaps(ids(2));
  const tables = [[9], [6], segments && [2], [], []].map((rows) => rows && weight(stored(m, type, [...rows, width])));
  const scalings = [scale.bind(null, m, 0.02, []), zero.bind(null, m, type, [])].flatMap((make) =>
    tables.map((table) => table && make()),
  );
  return {
    inputs: [ids(9), segments, ...tables, m.perhaps(ids(2)), ...scalings],
    attributes: { epsilon: m.perhaps({ f: m.real(0, 0.1) }) },
    outputs: 'y,lengths',
    steps: 0,
  };
});
testBytes(
  'DynamicQuantizeLSTM',
  (m, type) => {
    const [steps, batch, width, hidden] = m.dims(4);
    const direction = m.pick(['forward', 'reverse', 'bidirectional']);
    const ways = direction === 'bidirectional' ? 2 : 1;
    const listed = m.oneIn(2) ? [ways, 4 * hidden] : [ways];
    // ONNX Runtime wants equal zero points, and 0 for signed weights.
    const point = type === 'int8' ? 0 : m.between(110, 146);
    const given = () => [scale(m, 0.004, listed), weight(m.filled(type, listed, () => point))];
    const state = () => m.perhaps(m.reals([ways, batch, hidden]));
    const inputs = [
      m.reals([steps, batch, width]),
      ...[width, hidden].map((depth) => weight(stored(m, type, [ways, depth, 4 * hidden]))),
      m.perhaps(weight(m.reals([ways, 8 * hidden]))),
      m.perhaps(m.integers('int32', [batch], 1, steps)),
      state(),
      state(),
      m.perhaps(weight(m.reals([ways, 3 * hidden]))),
      ...given(),
      ...given(),
    ];
    return {
      inputs,
      attributes: { hidden_size: hidden, direction, clip: m.perhaps({ f: m.real(0.5, 2) }), input_forget: m.flag() },
      outputs: 'y,hidden,cell',
      // A batch's states share one range. Where lengths differ, ONNX Runtime puts other steps of them together, and so
      // may round a state to another byte, up to 2/255 away. The weights are below 1.2.
      noise: inputs[4] && batch > 1 ? 2 / 255 : 0,
    };
  },
  3,
);
