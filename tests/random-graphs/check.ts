// Everything that is checked of one random graph.
import { listBackends, Session, type LoadOptions } from 'lanewise';

import { loadOracle } from '../onnx/oracle-session.js';
import type { TensorParts } from '../support/npy.js';
import { Bounds, type Arithmetic } from './bounds.js';
import { byteDifference, excess } from './compare.js';
import { Dice } from './dice.js';
import { RUNS } from './dims.js';
import { HeapDirtier } from './dirty-heap.js';
import type { Value } from './draft.js';
import type { Feeds, RandomGraph } from './generate.js';

type Results = Record<string, TensorParts>;
type SimdOptions = Record<string, boolean | string>;

/** A bound above this share of an output's largest magnitude says little. */
const LOOSE = 0.05;

/** The answers for each set of sizes, and last for the inputs that are not finite. */
interface Answers {
  unfused: Feeds[];
  reference: Feeds[];
  /** Empty where ONNX Runtime gave none that can be trusted. */
  oracle: Results[];
}

const firstLine = (error: unknown): string => (error instanceof Error ? error.message : String(error)).split('\n')[0];

function expectWithin(what: string, values: Value[], actual: Results, expected: Results, bounds?: Bounds): void {
  for (const value of values) {
    const [got, wanted] = [actual[value.name], expected[value.name]];
    const found = bounds ? excess(got, wanted, bounds.error(value)) : byteDifference(got, wanted);
    if (found !== undefined) throw new Error(`${what}: ${value.name}: ${found}`);
  }
}

export class Checker {
  /** How often each thing was met. */
  readonly counts: Record<string, number> = {};

  /** Whether to count the kernels too, which is slow. */
  listsKernels = false;

  private constructor(
    readonly dirtier: HeapDirtier,
    readonly choices: Record<string, (boolean | string)[]>,
    readonly mostThreads: number,
    readonly load: typeof Session.load,
  ) {}

  /** `load` makes the sessions that are under test. */
  static async open(mostThreads: number, load: typeof Session.load = Session.load): Promise<Checker> {
    const dirtier = await HeapDirtier.open();
    const choices: Checker['choices'] = {};
    const empty = dirtier.model;
    for (const { name, choices: texts } of (await listBackends()).find(({ id }) => id === 'simd')!.options) {
      choices[name] = [];
      for (const value of texts.length > 0 ? texts : [false, true]) {
        // A CPU model whose instructions behave otherwise here is refused.
        const session = await Session.load(empty, { backendOptions: { simd: { [name]: value } } }).catch(
          () => undefined,
        );
        if (session) choices[name].push(value);
        session?.dispose();
      }
    }
    return new Checker(dirtier, choices, mostThreads, load);
  }

  close(): void {
    this.dirtier.session.dispose();
  }

  /** Throws at the first difference. */
  async check(graph: RandomGraph, seed: number): Promise<void> {
    const dice = new Dice(~seed);
    const answers = await this.#answer(graph);
    const simd = Object.fromEntries(Object.entries(this.choices).map(([name, values]) => [name, dice.pick(values)]));
    const settings: [SimdOptions, LoadOptions['memoryPolicy']][] = [
      [{}, 'normal'],
      [simd, dice.pick(['normal', 'minimize'] as const)],
    ];
    const threaded = dice.between(0, 1);
    for (const [index, [options, memoryPolicy]] of settings.entries()) {
      const loading = { backendOptions: { simd: options }, memoryPolicy, threads: 1 };
      try {
        const clean = await this.#checkSetting(graph, answers, loading, dice);
        if (index === threaded || graph.draft.isLarge || graph.draft.isDeep)
          await this.#checkTwin(graph, clean, loading, dice);
      } catch (error) {
        throw new Error(`${firstLine(error)} (${JSON.stringify({ ...options, memoryPolicy })})`, { cause: error });
      }
    }
  }

  #count(what: string): void {
    this.counts[what] = (this.counts[what] ?? 0) + 1;
  }

  async #answer(graph: RandomGraph): Promise<Answers> {
    const [unfused, reference] = await Promise.all(
      [graph.unfused, graph.model].map(async (model) => {
        using session = await Session.load(model, { backends: ['reference'], threads: 1 });
        return [...graph.feeds, graph.nonFinite].map((feeds) => session.runSync(feeds));
      }),
    );
    const oracle = await this.#askOracle(graph);
    const { computed, oracleFaults } = graph.draft;
    const outputs = graph.outputs.filter((value) => computed.includes(value));
    for (let run = 0; run < RUNS; run++) {
      const bounds = new Bounds({ ...graph.feeds[run], ...unfused[run] });
      for (const value of computed) {
        const [dims, made] = [value.dims.map((dim) => dim[run]).join(), unfused[run][value.name].dims.join()];
        if (dims !== made) throw new Error(`run ${run}: ${value.name} has dims [${made}], not [${dims}]`);
        const found = oracle[run] && excess(unfused[run][value.name], oracle[run][value.name], bounds.error(value));
        if (!found) continue;
        const fault = oracleFaults.get(value);
        if (!fault) throw new Error(`run ${run}, unfused against ONNX Runtime: ${value.name}: ${found}`);
        this.#count(`ONNX Runtime is wrong: ${fault}`);
        oracle.length = 0;
      }
      expectWithin(`run ${run}, reference against unfused`, outputs, reference[run], unfused[run], bounds);
      for (const value of outputs) {
        const [error, peak] = [bounds.error(value), bounds.peak(value)];
        const kind =
          error === 0 ? 'exact' : value.isCoarse ? 'within a step' : error < LOOSE * peak ? 'bounded' : 'loose';
        this.#count(`outputs: ${unfused[run][value.name].data.length === 0 ? 'empty' : kind}`);
      }
    }
    if (oracle.length > 0) this.#count('graphs that ONNX Runtime confirms');
    return { unfused, reference, oracle };
  }

  async #askOracle(graph: RandomGraph): Promise<Results[]> {
    try {
      const oracle = await loadOracle(graph.unfused, 4);
      try {
        const results = [];
        for (const feeds of graph.feeds) results.push(await oracle.run(feeds));
        return results;
      } finally {
        await oracle.release();
      }
    } catch (error) {
      const reason = firstLine(error)
        .replace(/.*ERROR_MESSAGE: /, '')
        .replace(/\d+/g, 'N');
      this.#count(`ONNX Runtime refuses: ${/running (\w+) node/.exec(reason)?.[1] ?? reason.slice(0, 200)}`);
      return [];
    }
  }

  async #checkSetting(graph: RandomGraph, answers: Answers, options: LoadOptions, dice: Dice): Promise<CleanRuns> {
    const simd = options.backendOptions!.simd;
    const arithmetic: Arithmetic = { quantizesWeights: simd.weights === 'int8' };
    using session = await this.load(graph.model, options);
    const all = [...graph.feeds, graph.nonFinite];
    const results = all.map((feeds) => session.runSync(feeds));
    for (const [run, feeds] of all.entries()) {
      // A row that holds an infinity has no 8-bit form, and gives NaN.
      if (run === RUNS && graph.hasInfinities && arithmetic.quantizesWeights) continue;
      const measured = { ...feeds, ...answers.unfused[run] };
      const bounds = new Bounds(measured, { ...arithmetic, requantizeAlike: simd.exactRounding === true });
      const name = run === RUNS ? 'non-finite run' : `run ${run}`;
      expectWithin(`${name}, against the reference`, graph.outputs, results[run], answers.reference[run], bounds);
      if (!answers.oracle[run]) continue;
      const outputs = graph.outputs.filter((value) => value.name in answers.oracle[run]);
      expectWithin(
        `${name}, against ONNX Runtime`,
        outputs,
        results[run],
        answers.oracle[run],
        new Bounds(measured, arithmetic),
      );
    }

    session.runSync(dice.pick(graph.junk));
    const again = dice.between(0, RUNS - 1);
    expectWithin(`run ${again}, after junk`, graph.outputs, session.runSync(all[again]), results[again]);
    for (const entry of Object.entries({ ...simd, memoryPolicy: options.memoryPolicy })) this.#count(entry.join('='));
    return { results, ...session.memory() };
  }

  /** The same setting on several threads and a dirty heap, with its runs in another order and junk between them. */
  async #checkTwin(graph: RandomGraph, clean: CleanRuns, options: LoadOptions, dice: Dice): Promise<void> {
    const threads = dice.between(Math.min(2, this.mostThreads), this.mostThreads);
    this.dirtier.fill(dice.pick([0xff, 0x7e]), clean.peak + 2 ** 16);
    using session = await this.load(graph.model, { ...options, threads });
    const all = [...graph.feeds, graph.nonFinite];
    for (const run of dice.shuffled([...all.keys()])) {
      const what = `run ${run}, on ${threads} threads and a dirty heap`;
      expectWithin(what, graph.outputs, session.runSync(all[run]), clean.results[run]);
      session.runSync(dice.pick(graph.junk));
    }
    this.#count(`threads=${session.threads}`);
    // Scratch is for each thread that takes part, so this counts some of the graphs whose work is shared.
    if (session.memory().scratch > clean.scratch) this.#count('sessions seen to share their work');
    if (!this.listsKernels) return;
    for (const { backend, kernel } of await session.profile(all[0])) this.#count(`kernel: ${backend}/${kernel}`);
  }
}

interface CleanRuns {
  results: Feeds[];
  /** Bytes. */
  peak: number;
  scratch: number;
}
