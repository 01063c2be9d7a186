// The ONNX suite checks the casts to these types. It has none of them as weights, nor with scales along an axis.
import { expect, test } from '@jest/globals';
import { Tensor } from 'lanewise';

import { floats, makeModel, node, port } from './make-model.js';
import { NARROW_TYPES } from './narrow-types.js';
import { expectAsOracle, runOnce } from './oracle.js';
import { keepRuntime, Maker } from './random-nodes.js';

keepRuntime();

test.each(Object.keys(NARROW_TYPES).map(Number))(
  'every weight of type %i is read, and a cast keeps it',
  async (dataType) => {
    const [bits, , value] = NARROW_TYPES[dataType];
    const codes = Array.from({ length: 2 ** bits }, (_, code) => code);
    const rawData = new Uint8Array((codes.length * bits) / 8);
    for (const code of codes) {
      const first = Math.floor((code * bits) / 8);
      rawData[first] |= code << ((code * bits) % 8);
      if (bits === 16) rawData[first + 1] = code >> 8;
    }
    const model = makeModel({
      nodes: [
        node('Cast', 'w', 'read', { to: 1 }),
        node('Cast', 'x', 'narrow', { to: dataType, saturate: 0 }),
        node('Cast', 'narrow', 'kept', { to: 1 }),
      ],
      weights: { w: { dataType, dims: [codes.length], rawData } },
      inputs: [port('x', 'float32')],
      outputs: ['read', 'kept'],
    });
    const expected = Float32Array.from(codes, value);
    const { read, kept } = await runOnce(model, { x: new Tensor('float32', expected) });
    for (const { data } of [read, kept]) expect(expected.findIndex((goal, i) => !Object.is(data[i], goal))).toBe(-1);
  },
);

test('an input of bfloat16 takes float32, and rounds it', async () => {
  const inputs = [{ name: 'x', type: { tensorType: { elemType: 16 } } }];
  const model = makeModel({ nodes: [node('Cast', 'x', 'y', { to: 1 })], inputs, outputs: ['y'] });
  expect((await runOnce(model, { x: floats(257, 259, -Infinity) })).y).toEqual(floats(256, 260, -Infinity));
});

test.each([
  ['an axis', { axis: 1 }, [4]],
  ['blocks', { axis: 1, block_size: 3 }, [2, 2, 3]],
])('8-bit floats are quantized along %s', (_, attributes, dims) => {
  const m = new Maker(0);
  const pair = (input: string, scale: string, given: object) => [
    node('QuantizeLinear', `${input}, ${scale}, zeros`, 'stored', given as never),
    node('DequantizeLinear', `stored, ${scale}, zeros`, 'y', given as never),
  ];
  const scales = m.reals(dims, 0.01, 0.1);
  const weights = { scales, zeros: { dataType: 17, dims, rawData: new Uint8Array(scales.data.length) } };
  return expectAsOracle(
    { nodes: pair('x', 'scales', attributes), weights, outputs: ['y'] },
    { x: m.reals([2, 4, 3], -9, 9) },
  );
});
