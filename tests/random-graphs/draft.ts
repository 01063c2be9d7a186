// A graph while it is being generated.
import type { ElementType, Tensor } from 'lanewise';
import type { onnx } from 'onnx-proto';

import { node, type AttributeValue } from '../onnx/make-model.js';
import { tensorOf } from '../onnx/protos.js';
import type { ErrorRule } from './bounds.js';
import type { Dice } from './dice.js';
import { eachRun, fixed, isFixed, mostElements, range, type Dim, type Dims } from './dims.js';

export type Attributes = Record<string, AttributeValue>;

export interface Value {
  name: string;
  type: ElementType;
  dims: Dims;
  /** Whether every correct implementation gives the same numbers. Only such values may meet a discontinuity. */
  isExact: boolean;
  /** Whether it may be a quantization step off, so that only operators which cannot enlarge that may read it. */
  isCoarse?: boolean;
  /** Whether it can be worked out at load. */
  isConstant?: boolean;
  error: ErrorRule;
  /** Of an initializer. */
  tensor?: Tensor;
}

export interface Input extends Value {
  /** For each run. */
  feeds: Tensor[];
  /** Whether any numbers are valid in it. */
  isData: boolean;
}

/** What is left out is as for the first input. */
export interface Result {
  type?: ElementType;
  dims?: Dims;
  /** Without one, the operator only moves or chooses elements. */
  error?: ErrorRule;
  /** Whether exact inputs give an exact result in spite of `error`, as in IEEE 754's basic operations. */
  isDetermined?: boolean;
  /** Keeps other patterns from reading it. */
  isFinal?: boolean;
}

/** What a pattern asks of the value that it starts from. */
export interface Need {
  /** By default float32. */
  types?: readonly ElementType[];
  ranks?: readonly number[];
  fits?: (dims: Dims) => boolean;
  exact?: boolean;
  takesCoarse?: boolean;
}

export type Pattern = (g: Draft) => Value | undefined;

const SMALL_SIZES = [1, 1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 11, 13, 16, 17];
const LARGE_SIZES = [1, 2, 3, 8, 12, 15, 16, 19, 24, 31, 32, 33, 40, 47, 64, 67, 130];
const LIMITS: Partial<Record<ElementType, [number, number]>> = { uint8: [0, 255], int8: [-128, 127], bool: [0, 1] };

export class Draft {
  nodes: onnx.INodeProto[] = [];
  /** The same with the nodes of every If's branches before it, so that their values can be outputs. */
  readonly flatNodes: onnx.INodeProto[] = [];
  readonly inputs: Input[] = [];
  readonly constants: Value[] = [];
  /** The results of `flatNodes`. */
  readonly computed: Value[] = [];
  /** What a pattern may start from, oldest first. */
  pool: Value[] = [];
  /** Values that only a subgraph can see. */
  readonly hidden = new Set<Value>();
  readonly read = new Set<Value>();
  /** Cleared where an infinity could meet a number that is zero or not, or of either sign, by rounding. */
  takesInfinity = true;
  /** Cleared where a NaN, also one that infinities make, has no defined result. */
  takesNaN = true;
  /** Faults of ONNX Runtime that this graph may meet, by the value that shows them. */
  readonly oracleFaults = new Map<Value, string>();
  /** What the next pattern starts from, if it can. */
  focus: Value | undefined;
  /** Whether its tensors are large enough for threads to share the work. */
  readonly isLarge: boolean;
  /** Whether its images are small but have many channels, and its windows are dense, as Winograd's algorithm likes. */
  readonly isDeep: boolean;
  readonly isDynamic: boolean;
  readonly mostElements: number;
  readonly #hasEmpties: boolean;
  #names = 0;

  constructor(
    readonly dice: Dice,
    readonly usualRank: number,
  ) {
    this.isLarge = dice.oneIn(16);
    this.isDeep = !this.isLarge && usualRank === 4 && dice.oneIn(10);
    this.isDynamic = dice.oneIn(2);
    this.#hasEmpties = !this.isLarge && dice.oneIn(5);
    this.mostElements = this.isLarge ? 40_000 : this.isDeep ? 5000 : 1500;
  }

  name(): string {
    return `v${this.#names++}`;
  }

  size(): number {
    return this.dice.pick(this.isLarge ? LARGE_SIZES : SMALL_SIZES);
  }

  dim(): Dim {
    const size = (): number => (this.#hasEmpties && this.dice.oneIn(5) ? 0 : this.size());
    return this.isDynamic && this.dice.oneIn(2) ? eachRun(size) : fixed(size());
  }

  /** `axis` as it is or counted from the end. */
  spelt(axis: number, rank: number): number {
    return this.dice.oneIn(3) ? axis - rank : axis;
  }

  noise(type: ElementType, dims: readonly number[], low?: number, high?: number): Tensor {
    const tensor = tensorOf(type, dims, []);
    const { dice } = this;
    const { data } = tensor;
    if (data instanceof Float32Array) {
      // Quarters give ties, zeros and equal elements.
      const isRound = low === undefined && dice.oneIn(4);
      for (let i = 0; i < data.length; i++)
        data[i] = isRound ? dice.between(-8, 8) / 4 : dice.real(low ?? -2, high ?? 2);
    } else {
      const [least, most] = LIMITS[type] ?? [-9, 9];
      for (let i = 0; i < data.length; i++) {
        const number = dice.between(low ?? least, high ?? most);
        data[i] = type === 'int64' ? BigInt(number) : number;
      }
    }
    return tensor;
  }

  /** An input with the given contents in each run. */
  fed(feeds: Tensor[], isData = false): Value {
    const dims = feeds[0].dims.map((_, axis) => feeds.map((feed) => feed.dims[axis]));
    const input = { name: this.name(), type: feeds[0].type, dims, isExact: true, error: () => 0, feeds, isData };
    this.inputs.push(input);
    return input;
  }

  input(type: ElementType, dims: Dims): Value {
    const sizes = (run: number): number[] => dims.map((dim) => dim[run]);
    const input = this.fed(
      eachRun((run) => this.noise(type, sizes(run))),
      true,
    );
    this.pool.unshift(input);
    return input;
  }

  constant(tensor: Tensor): Value {
    const { type, dims } = tensor;
    const value = { name: this.name(), type, dims: dims.map(fixed), isExact: true, isConstant: true, error: () => 0 };
    this.constants.push({ ...value, tensor });
    return this.constants.at(-1)!;
  }

  ints(values: readonly number[]): Value {
    return this.constant(tensorOf('int64', [values.length], values));
  }

  scalar(value: number, type: ElementType = 'float32'): Value {
    return this.constant(tensorOf(type, [], [value]));
  }

  readonly #weights = new Map<string, Value>();

  /** Random numbers, which are often those of an earlier call with the same arguments. */
  weights(type: ElementType, dims: readonly number[], low?: number, high?: number): Value {
    const key = [type, low, high, ...dims].join();
    if (!this.#weights.has(key) || this.dice.oneIn(3)) {
      this.#weights.set(key, this.constant(this.noise(type, dims, low, high)));
    }
    return this.#weights.get(key)!;
  }

  /** Weights where the dims allow it and the dice want it, and otherwise an input. */
  operand(type: ElementType, dims: Dims): Value {
    const sizes = dims.map(([size]) => size);
    return dims.every(isFixed) && !this.dice.oneIn(3) ? this.weights(type, sizes) : this.input(type, dims);
  }

  addMany(operator: string, inputs: (Value | undefined)[], attributes: Attributes, results: Result[]): Value[] {
    const given = inputs.filter((input) => input !== undefined);
    const values = results.map(({ type = given[0].type, dims = given[0].dims, error, isDetermined, isFinal }) => {
      const value: Value = {
        name: this.name(),
        type,
        dims,
        isExact: given.every((input) => input.isExact) && (!error || isDetermined === true),
        isCoarse: given.some((input) => input.isCoarse),
        isConstant: given.every((input) => input.isConstant),
        error: error ?? ((bounds) => Math.max(...given.map((input) => bounds.error(input)))),
      };
      if (!isFinal && mostElements(dims) <= 2 * this.mostElements) this.pool.push(value);
      return value;
    });
    const names = (list: (Value | undefined)[]): string => list.map((value) => value?.name ?? '').join();
    const made = node(operator, names(inputs).replace(/,+$/, ''), names(values), attributes);
    this.nodes.push(made);
    this.flatNodes.push(made);
    this.computed.push(...values);
    for (const input of given) this.read.add(input);
    return values;
  }

  add(operator: string, inputs: (Value | undefined)[], attributes: Attributes = {}, result: Result = {}): Value {
    return this.addMany(operator, inputs, attributes, [result])[0];
  }

  candidates({ types = ['float32'], ranks, fits, exact, takesCoarse }: Need): Value[] {
    return this.pool.filter(
      (value) =>
        types.includes(value.type) &&
        (!ranks || ranks.includes(value.dims.length)) &&
        (!fits || fits(value.dims)) &&
        (value.isExact || (!exact && (takesCoarse || !value.isCoarse))),
    );
  }

  /** Most often the newest value that will do, and a new input if there is none. */
  pick(need: Need = {}): Value {
    const { dice, focus } = this;
    this.focus = undefined;
    const candidates = this.candidates(need);
    if (focus && candidates.includes(focus)) return focus;
    if (candidates.length > 0) return dice.oneIn(4) ? dice.pick(candidates) : candidates.at(-1)!;
    const { types = ['float32'], ranks = range(6), fits = () => true } = need;
    const type = dice.oneIn(3) ? dice.pick(types) : types[0];
    for (let tries = 0; ; tries++) {
      const rank = ranks.includes(this.usualRank) && !dice.oneIn(4) ? this.usualRank : dice.pick(ranks);
      const dims = range(rank).map(() => this.dim());
      if (rank > 2) dims[0] = dims[0].map((size) => (size > 3 ? 1 : size));
      if (rank > 2 && this.isDeep) dims[1] = fixed(dice.pick([12, 16, 20, 23, 32, 36, 68]));
      if (rank === 4 && this.isDeep && tries < 50 && mostElements(dims.slice(2)) < 40) continue;
      const count = mostElements(dims);
      const isTooSmall = (this.isLarge || this.isDeep) && tries < 50 && count < this.mostElements / 5;
      if (fits(dims) && count <= this.mostElements && !isTooSmall) return this.input(type, dims);
    }
  }
}
