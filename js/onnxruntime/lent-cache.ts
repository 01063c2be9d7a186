// Clients such as Transformers.js hand a key/value cache from one run to the next without reading it. Those outputs
// stay in the wasm heap until their data are asked for, so that the cache can grow where it lies.
import { ARRAY_OF, type ElementType, type TensorData } from '../element-types.js';
import { LanewiseError, quote, readingError } from '../errors.js';
import { bitsOf, nativeHalves } from '../float16.js';
import { isNode } from '../host.js';
import { FeedReader } from '../session/feeds.js';
import type { Lender, Loan } from '../session/lender.js';
import type { Feed, Feeds, Outputs } from '../session/types.js';
import { copyData, countOf, Tensor } from '../tensor.js';
import { Tensor as OnnxTensor } from './tensor.js';

/** The runs that may leave a cache unused before it moves to JavaScript, where the garbage collector sees its size. */
const PATIENCE = 4;

/** The values that one output has had, each of which begins with those before. Only the latest is kept. */
class Lineage {
  unread = 0;
  usedIn = 0;
  loan: Loan;
  readonly #lender: Lender;
  #axis = 0;
  #moved: Tensor | undefined;

  constructor(lender: Lender, loan: Loan) {
    this.#lender = lender;
    this.loan = loan;
  }

  /** Whether `dims` are those of a value that C++ still has. */
  holds(dims: readonly number[]): boolean {
    return !this.#moved && countOf(dims) === countOf(this.loan.dims);
  }

  extend(loan: Loan): void {
    this.loan.handle.dispose();
    this.loan = loan;
    this.#axis = loan.extendedAxis;
  }

  read(dims: readonly number[]): Tensor['data'] {
    const { type, data, dims: all } = this.#moved ?? this.#lender.read(this.loan);
    if (countOf(dims) === countOf(all)) return this.#moved ? copyData(type, data) : data;
    const lines = countOf(all.slice(0, this.#axis));
    const whole = data.length / lines;
    const part = (whole / all[this.#axis]) * dims[this.#axis];
    const first = copyData(type, data.subarray(0, lines * part)) as Uint8Array;
    for (let line = 1; line < lines; line++) {
      first.set(data.subarray(line * whole, line * whole + part) as Uint8Array, line * part);
    }
    return first;
  }

  leaveHeap(): void {
    if (this.unread > 0) this.#moved ??= this.#lender.read(this.loan);
    this.loan.handle.dispose();
  }
}

/** The tensors whose data nobody has asked for. */
const unread = new WeakMap<object, { lineage: Lineage; dims: readonly number[]; lentAs: string }>();

/** Stands for `read()`, and calls it for anything but a look at its class. */
function standIn(type: ElementType, read: () => object): object {
  return new Proxy(Object.create(ARRAY_OF[type].prototype as object) as object, {
    get(_, key) {
      const value: unknown = Reflect.get(read(), key);
      return typeof value === 'function' && key !== 'constructor' ? (value.bind(read()) as unknown) : value;
    },
    set: (_, key, value) => Reflect.set(read(), key, value),
    has: (_, key) => key in read(),
  });
}

function makeUnread(lineage: Lineage, lentAs: string, present: (tensor: Tensor) => Tensor): Tensor {
  const { type, dims } = lineage.loan;
  const tensor = new OnnxTensor<ElementType>(type, [], [0]);
  let data: unknown;
  const set = (given: unknown): void => {
    if (unread.delete(tensor)) lineage.unread--;
    data = given;
  };
  const get = (): unknown => {
    const source = unread.get(tensor);
    if (source) set(present(new Tensor(type, lineage.read(dims), dims)).data);
    return data;
  };
  // In a Node that has the class, Transformers.js asks of each input whether its `cpuData` is a Float16Array.
  const getCpuData = (): unknown =>
    unread.has(tensor) && isNode() && nativeHalves() ? standIn(type, () => bitsOf(get() as TensorData)) : get();
  lineage.unread++;
  unread.set(tensor, { lineage, dims, lentAs });
  Object.assign(tensor, { dims: [...dims], size: countOf(dims) });
  return Object.defineProperties(tensor, { data: { get, set }, cpuData: { get: getCpuData, set } });
}

/** One session's caches. */
export class LentCache {
  readonly #lender: Lender;
  readonly #readers: FeedReader[];
  readonly #present: (tensor: Tensor) => Tensor;
  readonly #lineages = new Set<Lineage>();
  #run = 0;

  /** `present` gives a tensor the form in which callers get it. */
  constructor(lender: Lender, present: (tensor: Tensor) => Tensor) {
    this.#lender = lender;
    this.#readers = lender.pairs.map(({ input }) => new FeedReader(lender.inputs.filter(({ name }) => name === input)));
    this.#present = present;
  }

  /** Has `run` do a run on the feeds that are no caches, and returns its outputs and the caches apart. */
  exchange(feeds: Feeds, run: (others: Feeds) => Outputs): [others: Outputs, caches: Map<string, Tensor>] {
    const { pairs } = this.#lender;
    this.#release(this.#run - PATIENCE);
    const fed: (Lineage | undefined)[] = [];
    let others: Record<string, Feed>;
    try {
      others = { ...feeds };
    } catch (cause) {
      throw readingError('the inputs', cause);
    }
    const caches = pairs.map(({ input, output }, index) => {
      const given = others[input];
      Reflect.deleteProperty(others, input);
      if (!given) {
        throw new LanewiseError('INPUT_MISSING', `input ${quote(input)} is missing. At first, give an empty cache.`);
      }
      const source = unread.get(given);
      const isUnchanged = source?.lentAs === output && String((given as Tensor).dims) === String(source.dims);
      if (!isUnchanged || !this.#lineages.has(source.lineage) || !source.lineage.holds(source.dims)) {
        return this.#readers[index].read({ [input]: given })[0];
      }
      source.lineage.usedIn = this.#run;
      return (fed[index] = source.lineage).loan.handle;
    });
    this.#lender.borrow(caches);
    const outputs = run(others);
    const lent = this.#lender.lend().map((loan, index): [string, Tensor] => {
      let lineage = loan.extendedAxis >= 0 ? fed[index] : undefined;
      if (lineage) lineage.extend(loan);
      else this.#lineages.add((lineage = new Lineage(this.#lender, loan)));
      lineage.usedIn = this.#run;
      return [pairs[index].output, makeUnread(lineage, pairs[index].output, this.#present)];
    });
    this.#run++;
    return [outputs, new Map(lent)];
  }

  /** Outputs outlive their session. */
  releaseAll(): void {
    this.#release(Infinity);
  }

  #release(unusedSince: number): void {
    for (const lineage of this.#lineages) {
      if (lineage.unread > 0 && lineage.usedIn >= unusedSince) continue;
      lineage.leaveHeap();
      this.#lineages.delete(lineage);
    }
  }
}
