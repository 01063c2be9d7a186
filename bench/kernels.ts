// Times the float and int8 kernels one layer at a time, with the kernels that this Node runs: relaxed SIMD needs Node 24.
//   npx tsx bench/kernels.ts [PATTERN]
import { cpuInfo, Session, type Tensor } from 'lanewise';

import { main } from '../scripts/process.js';
import { floats, makeModel, node, noise, port, scalar, type AttributeValue } from '../tests/onnx/make-model.js';

const MILLISECONDS_EACH = 400;

interface Layer {
  operator: string;
  inputs: string;
  dims: number[];
  attributes?: Record<string, AttributeValue>;
  weights?: Tensor;
}

const PRODUCT_INPUTS = 'x, scale, zero, w, scale, w_zero, scale, zero';

/** Weights within `reach` of zero. Small ones suit the bounded dot product. */
const weights = (dims: number[], reach: number): Tensor => noise(dims, 'int8', -reach, reach + 1);

function product(rows: number, depth: number, columns: number, reach = 127): Layer {
  const dims = [rows, depth];
  return { operator: 'QLinearMatMul', inputs: PRODUCT_INPUTS, dims, weights: weights([depth, columns], reach) };
}

function convolution(side: number, inputs: number, outputs: number, size: number, stride = 1, group = 1): Layer {
  return {
    operator: 'QLinearConv',
    inputs: PRODUCT_INPUTS,
    dims: [1, inputs, side, side],
    attributes: { auto_pad: 'SAME_UPPER', strides: [stride, stride], group },
    weights: weights([outputs, inputs / group, size, size], 127),
  };
}

const depthwise = (side: number, channels: number, size: number, stride = 1): Layer =>
  convolution(side, channels, channels, size, stride, channels);

const IMAGE = [1, 64, 56, 56];
const LAYERS: Record<string, () => Layer> = {
  'product 128x384x1536': () => product(128, 384, 1536),
  'product 128x384x1536, small weights': () => product(128, 384, 1536, 63),
  'product 12544x16x96': () => product(12544, 16, 96),
  'product 784x58x58': () => product(784, 58, 58),
  'product 1x1280x1000': () => product(1, 1280, 1000),
  'convolution 3x3/2, 224x224, 3 to 32': () => convolution(224, 3, 32, 3, 2),
  'convolution 3x3/2, 56x56, 64 to 128': () => convolution(56, 64, 128, 3, 2),
  'convolution 3x3, 56x56, 64 to 64': () => convolution(56, 64, 64, 3),
  'convolution 3x3, 7x7, 512 to 512': () => convolution(7, 512, 512, 3),
  'convolution 3x3, 28x28, 8 groups of 16': () => convolution(28, 128, 128, 3, 1, 8),
  'depthwise 3x3, 56x56x144': () => depthwise(56, 144, 3),
  'depthwise 3x3/2, 112x112x96': () => depthwise(112, 96, 3, 2),
  'depthwise 5x5, 28x28x240': () => depthwise(28, 240, 5),
  'depthwise 7x7, 28x28x96': () => depthwise(28, 96, 7),
  'add 56x56x64': () => ({
    operator: 'com.microsoft.QLinearAdd',
    inputs: 'x, scale, zero, x, scale, zero, scale, zero',
    dims: IMAGE,
  }),
  'sigmoid 56x56x64': () => ({
    operator: 'com.microsoft.QLinearSigmoid',
    inputs: 'x, scale, zero, scale, zero',
    dims: IMAGE,
  }),
  'max pool 3x3/2, 56x56x64': () => ({
    operator: 'MaxPool',
    inputs: 'x',
    dims: IMAGE,
    attributes: { kernel_shape: [3, 3], strides: [2, 2] },
  }),
};

const FLOAT_TWINS: Partial<Record<string, string>> = { QLinearMatMul: 'MatMul', QLinearConv: 'Conv' };

function floatTwin(layer: Layer): Layer | undefined {
  const operator = FLOAT_TWINS[layer.operator];
  if (!operator || !layer.weights) return undefined;
  return { ...layer, operator, inputs: 'x, w', weights: noise([...layer.weights.dims]) };
}

async function measure(label: string, layer: Layer): Promise<string> {
  const constants = { scale: floats(0.01), zero: scalar('uint8', 128), w_zero: scalar('int8', 0) };
  const type = layer.weights?.type === 'float32' ? 'float32' : 'uint8';
  const model = makeModel({
    nodes: [node(layer.operator, layer.inputs, 'y', layer.attributes)],
    inputs: [port('x', type, layer.dims)],
    weights: { ...constants, ...(layer.weights && { w: layer.weights }) },
    outputs: ['y'],
  });
  const session = await Session.load(model, { threads: 1 });
  const feeds = { x: noise(layer.dims, type, 0, 256) };
  const steps = [];
  for (const start = performance.now(); performance.now() - start < MILLISECONDS_EACH;) {
    // ONNX's windows come between two changes of layout, which a whole network would cancel.
    steps.push(...(await session.profile(feeds)).filter(({ kernel }) => /_i8|_f32/.test(kernel)));
  }
  session.dispose();
  const { kernel, time, gflops } = steps.reduce((best, step) => (step.time < best.time ? step : best));
  return `| ${label} | ${kernel} | ${(time * 1000).toFixed()} | ${gflops.toFixed(1)} |`;
}

await main(async () => {
  const pattern = new RegExp(process.argv.at(2) ?? '');
  console.log('| Layer | Kernel | Best time, µs | GOP/s |\n| --- | --- | --: | --: |');
  for (const [label, layer] of Object.entries(LAYERS)) {
    if (!pattern.test(label)) continue;
    for (const each of [layer(), floatTwin(layer())]) {
      if (each) console.log(await measure(label, each));
    }
  }
  console.log(`\nCpuModel ${(await cpuInfo()).model}, Node ${process.versions.node}, one thread`);
});
