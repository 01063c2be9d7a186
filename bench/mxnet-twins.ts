// MXNet checkpoints with the architectures of the shared timing models, as Gluon exports them. The weights are
// arbitrary: they are for timing only.

const words = (...values: number[]): Buffer => Buffer.from(Uint32Array.from(values).buffer);
const longs = (...values: number[]): Buffer => Buffer.from(BigInt64Array.from(values, BigInt).buffer);

export interface Checkpoint {
  symbol: Buffer;
  params: Buffer;
}

/** A node, and the channels of its output. */
interface Layer {
  node: number;
  channels: number;
}

class Network {
  private readonly nodes: object[] = [];
  private readonly arrays: Buffer[] = [];
  private readonly names: Buffer[] = [];
  readonly input: Layer = { node: this.node('null', []), channels: 3 };

  apply(op: string, inputs: Layer[], attrs: Record<string, string> = {}): Layer {
    const nodes = inputs.map(({ node }) => node);
    return { node: this.node(op, nodes, attrs), channels: inputs[0].channels };
  }

  /** A convolution and its batch normalisation. */
  convolve(x: Layer, channels: number, kernel: number, stride: number, groups = 1): Layer {
    const pair = (size: number): string => `(${String(size)}, ${String(size)})`;
    const weights = this.weights([channels, x.channels / groups, kernel, kernel]);
    const sums = this.node('Convolution', [x.node, weights], {
      kernel: pair(kernel),
      stride: pair(stride),
      pad: pair((kernel - 1) / 2),
      num_filter: String(channels),
      num_group: String(groups),
      no_bias: 'True',
    });
    const statistics = Array.from({ length: 4 }, () => this.weights([channels]));
    return { node: this.node('BatchNorm', [sums, ...statistics], { fix_gamma: 'False' }), channels };
  }

  classify(x: Layer): Checkpoint {
    const pooled = this.node('Pooling', [x.node], { global_pool: 'True', pool_type: 'avg' });
    const inputs = [pooled, this.weights([1000, x.channels]), this.weights([1000])];
    const heads = [[this.node('FullyConnected', inputs, { num_hidden: '1000' }), 0]];
    const count = this.arrays.length;
    return {
      symbol: Buffer.from(JSON.stringify({ nodes: this.nodes, heads })),
      params: Buffer.concat([longs(0x112, 0, count), ...this.arrays, longs(count), ...this.names]),
    };
  }

  private node(op: string, inputs: number[], attrs: Record<string, string> = {}): number {
    const name = `node${String(this.nodes.length)}`;
    return this.nodes.push({ op, name, attrs, inputs: inputs.map((input) => [input, 0]) }) - 1;
  }

  /** Each row adds up to 1, so that activations neither vanish nor overflow. */
  private weights(dims: number[]): number {
    const count = dims.reduce((product, size) => product * size);
    const elements = Buffer.from(new Float32Array(count).fill(dims[0] / count).buffer);
    const name = Buffer.from(`arg:node${String(this.nodes.length)}`);
    this.arrays.push(Buffer.concat([words(dims.length, ...dims, 1, 0, 0), elements]));
    this.names.push(Buffer.concat([longs(name.length), name]));
    return this.node('null', []);
  }
}

export function resnet18(): Checkpoint {
  const network = new Network();
  const relu = (x: Layer): Layer => network.apply('Activation', [x], { act_type: 'relu' });
  let x = relu(network.convolve(network.input, 64, 7, 2));
  x = network.apply('Pooling', [x], { kernel: '(3, 3)', stride: '(2, 2)', pad: '(1, 1)' });
  for (const channels of [64, 64, 128, 128, 256, 256, 512, 512]) {
    const stride = channels / x.channels;
    const branch = network.convolve(relu(network.convolve(x, channels, 3, stride)), channels, 3, 1);
    x = relu(network.apply('elemwise_add', [branch, stride === 1 ? x : network.convolve(x, channels, 1, stride)]));
  }
  return network.classify(x);
}

export function mobilenetV2(): Checkpoint {
  const network = new Network();
  const relu6 = (x: Layer): Layer => network.apply('clip', [x], { a_min: '0', a_max: '6' });
  let x = relu6(network.convolve(network.input, 32, 3, 2));
  for (const channels of [16, 24, 24, 32, 32, 32, 64, 64, 64, 64, 96, 96, 96, 160, 160, 160, 320]) {
    const stride = channels !== x.channels && [24, 32, 64, 160].includes(channels) ? 2 : 1;
    const wide = channels === 16 ? x : relu6(network.convolve(x, 6 * x.channels, 1, 1));
    const branch = network.convolve(
      relu6(network.convolve(wide, wide.channels, 3, stride, wide.channels)),
      channels,
      1,
      1,
    );
    x = channels === x.channels ? network.apply('elemwise_add', [branch, x]) : branch;
  }
  return network.classify(relu6(network.convolve(x, 1280, 1, 1)));
}
