// Single nodes with seeded random attributes, against ONNX Runtime.
import { afterAll, beforeAll, test } from '@jest/globals';
import { Session, type ElementType, type Tensor } from 'lanewise';

import { Dice } from '../random-graphs/dice.js';
import { makeModel, node, port, type AttributeValue, type ModelSpec } from './make-model.js';
import { expectAsOracle, type Feeds, type Leeway } from './oracle.js';
import { tensorOf } from './protos.js';

/** Raise it for a longer search. */
const SEEDS = Number(process.env.LANEWISE_NODE_SEEDS ?? 6);

export type Attributes = Record<string, AttributeValue | undefined>;
type Weights = NonNullable<ModelSpec['weights']>;

/** Marks an input as an initializer. */
export class Weight {
  constructor(readonly tensor: Weights[string]) {}
}

export interface RandomNode extends Leeway {
  /** In the operator's order; undefined for one that is left out. */
  inputs: (Feeds[string] | Weight | undefined)[];
  attributes?: Attributes;
  /** With commas between them. */
  outputs?: string;
  opset?: number;
  mlOpset?: number;
}

export class Maker extends Dice {
  reals(dims: readonly number[], low = -1, high = 1): Tensor {
    return this.filled('float32', dims, () => this.real(low, high));
  }

  /** Both ends are included. */
  integers(type: ElementType, dims: readonly number[], low: number, high: number): Tensor {
    return this.filled(type, dims, () => this.between(low, high));
  }

  filled(type: ElementType, dims: readonly number[], value: (index: number) => number): Tensor {
    const length = dims.reduce((count, size) => count * size, 1);
    return tensorOf(type, dims, this.list(length, value));
  }

  list<T>(length: number, value: (index: number) => T): T[] {
    return Array.from({ length }, (_, index) => value(index));
  }

  dims(rank: number, most = 4): number[] {
    return this.list(rank, () => this.between(1, most));
  }

  flag(): number {
    return this.between(0, 1);
  }

  /** Undefined half of the time. */
  perhaps<T>(value: T): T | undefined {
    return this.oneIn(2) ? value : undefined;
  }
}

export const weight = (tensor: Weights[string]): Weight => new Weight(tensor);

export function specOf(operator: string, made: RandomNode): [ModelSpec, Feeds] {
  const { inputs, attributes = {}, outputs = 'y', opset, mlOpset } = made;
  const feeds: Feeds = {};
  const weights: Weights = {};
  const names = inputs.map((input, index) => {
    if (!input) return '';
    const name = `input${String(index)}_`;
    if (input instanceof Weight) weights[name] = input.tensor;
    else feeds[name] = input;
    return name;
  });
  const given = Object.entries(attributes).filter(([, value]) => value !== undefined);
  const nodes = [node(operator, names.join().replace(/,+$/, ''), outputs, Object.fromEntries(given) as never)];
  return [{ opset, mlOpset, nodes, weights, outputs: outputs.split(/,+/) }, feeds];
}

/** Lets all the sessions of a test file share one instance, which is much quicker. */
export function keepRuntime(): void {
  let keeper: Session;
  beforeAll(async () => {
    const model = makeModel({ nodes: [], inputs: [port('x', 'float32')], outputs: ['x'] });
    keeper = await Session.load(model, { threads: 1 });
  });
  afterAll(() => {
    keeper.dispose();
  });
}

/** `title` starts with the operator's name. Each seed must give a node that ONNX Runtime runs. */
export function testRandomly(title: string, make: (maker: Maker) => RandomNode, rounds = 1): void {
  test(title, async () => {
    for (let seed = 0; seed < SEEDS * rounds; seed++) {
      const made = make(new Maker(seed));
      await expectAsOracle(...specOf(title.split(' ')[0], made), made).catch((error: unknown) => {
        const dims = made.inputs.map((input) => (input instanceof Weight ? input.tensor : input)?.dims ?? null);
        throw new Error(`Seed ${String(seed)}: ${JSON.stringify([dims, made.attributes])}\n${String(error)}`);
      });
    }
  });
}
